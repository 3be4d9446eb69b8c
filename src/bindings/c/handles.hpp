// What C's opaque handles are.
#pragma once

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
};

struct fpgacm_writer {
  fpgacm::StreamWriter writer;
};
