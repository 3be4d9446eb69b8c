// --receive, and the options that say how much to take and how.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <fpgacm/stream.hpp>

#include "cli/options/options.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cli {

struct ReceiveFlags {
  void declare(Options& options);
  [[nodiscard]] bool wanted() const { return !file.empty() || verify_pattern; }
  [[nodiscard]] Result<> check(std::size_t peers, const ConnectOptions& connect) const;
  [[nodiscard]] ReceiveOptions options_for(ServiceId service, ConnectOptions connect) const;
  /// Empty if the data is only verified.
  [[nodiscard]] std::string file_for(const Peer& peer) const;

  std::string file;
  std::optional<std::uint64_t> bytes;
  std::optional<Duration> duration;
  std::optional<std::uint64_t> buffer;
  std::optional<Milliseconds> liveness;
  bool reconnect = false;
  bool free_running = false;
  bool verify_pattern = false;
};

}  // namespace fpgacm::cli
