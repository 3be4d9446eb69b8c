// What C's opaque handles are.
#pragma once

#include <atomic>
#include <optional>

#include <fpgacm/host.h>
#include <fpgacm/embedded.hpp>
#include <fpgacm/stream.hpp>

struct fpgacm_host {
  fpgacm::Host host;
  std::optional<fpgacm::EmbeddedFabric> fabric{};
};

struct fpgacm_connection {
  fpgacm::Connection connection;
};

struct fpgacm_stream {
  fpgacm::Stream stream;
  std::atomic<bool> lost_a_chunk = false;  ///< For want of memory to lend it. That is final.
};

struct fpgacm_writer {
  fpgacm::StreamWriter writer;
};
