// What the stand-ins for other people's boards share. They lay out their bytes by hand, and not
// with the tables that the product reads them by.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "os/descriptor.hpp"

namespace fpgacm::test {

inline constexpr std::uint16_t kRoceUdpPort = 4791;

std::string big_endian(std::uint64_t value, std::size_t size);
std::uint32_t number_at(const std::string& bytes, std::size_t at, std::size_t size);
std::uint32_t ipv4(const std::string& address);

struct Udp {
  std::uint32_t from = 0;
  std::uint16_t from_port = 0;
  std::uint32_t to = 0;
  std::uint16_t to_port = 0;
  std::string payload;
};

std::string bth(unsigned opcode, std::uint32_t qpn, std::uint32_t psn, bool asks_for_ack = false,
                unsigned flags = 0);
std::string reth(std::uint64_t address, std::uint32_t rkey, std::size_t length);
/// Appends the ICRC that goes with this IP identification, and Don't Fragment.
Udp with_icrc(Udp packet, std::uint16_t identification);

class UdpSocket {
 public:
  /// Throws if the port is taken.
  UdpSocket(std::uint32_t address, std::uint16_t port);

  void send(const Udp& datagram) const;
  [[nodiscard]] bool has_input(std::chrono::milliseconds patience = {}) const;
  [[nodiscard]] std::optional<Udp> receive(std::chrono::milliseconds patience = {}) const;

 private:
  os::Descriptor socket_;
  std::uint32_t address_;
  std::uint16_t port_;
};

}  // namespace fpgacm::test
