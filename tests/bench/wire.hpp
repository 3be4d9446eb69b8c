// Two network namespaces, the host's and the boards', and a link between them.
#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "bench/bench.hpp"
#include "os/descriptor.hpp"

namespace fpgacm::bench {

/// This thread's network namespace.
os::Descriptor current_network();

/// While it lives, the sockets and processes that this thread makes are in that namespace.
class Inside {
 public:
  explicit Inside(const os::Descriptor& network);
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside();

 private:
  os::Descriptor before_;
};

/// The namespaces have no names, and end with it. It needs root.
class Wire {
 public:
  static constexpr int kMostBoards = 16;
  static constexpr Gid kHost = Gid::from_ipv4(0xc000'0264);  // 192.0.2.100
  /// From 0.
  static constexpr Gid board(int number) { return Gid::from_ipv4(0xc000'0201 + number); }

  /// With no round trip it is a veth pair. With one it is two tun devices, and a thread that holds
  /// each packet back on its way between them, whatever its protocol.
  Wire(int mtu, std::chrono::milliseconds round_trip);

  [[nodiscard]] const os::Descriptor& hosts_side() const { return host_; }
  [[nodiscard]] const os::Descriptor& boards_side() const { return boards_; }

 private:
  os::Descriptor host_;
  os::Descriptor boards_;
  std::jthread relay_;
};

}  // namespace fpgacm::bench
