// What the commands that reach one board share.
#pragma once

#include <cstdint>
#include <functional>

#include <fpgacm/control.hpp>

#include "cli/options/shared.hpp"

namespace fpgacm::cli {

/// Of one `read` or `write`, which holds them all in memory.
inline constexpr std::uint64_t kMostAccessBytes = std::uint64_t{1} << 30U;

class BoardOptions {
 public:
  void declare_peer(Options& options) { cli::declare_peer(options, peer_); }
  /// The path, --timeout and the port.
  void declare(Options& options);
  [[nodiscard]] bool overwrites() const { return port_.overwrites(); }

  Result<BoardInfo> identify();
  /// Connects, and afterwards gives the board its slot back.
  Result<> with_registers(const std::function<Result<>(Control&)>& use);

 private:
  Result<Host> open_host();

  Peer peer_;
  PathOptions path_;
  Milliseconds timeout_ = kDefaultTimeout;
  PortOptions port_;
};

void declare_address(Options& options, std::uint64_t& address);

}  // namespace fpgacm::cli
