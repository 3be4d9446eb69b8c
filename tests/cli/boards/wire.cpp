#include "cli/boards/wire.hpp"

#include <arpa/inet.h>
#include <poll.h>

#include <stdexcept>
#include <vector>

#include "mad/crc.hpp"
#include "port/routes.hpp"

namespace fpgacm::test {
namespace {

port::SocketAddress place(std::uint32_t address, std::uint16_t number) {
  return port::socket_address(AF_INET, Gid::from_ipv4(address), number);
}

}  // namespace

std::string big_endian(std::uint64_t value, std::size_t size) {
  std::string bytes(size, '\0');
  for (; size > 0; value >>= 8U) bytes[--size] = static_cast<char>(value);
  return bytes;
}

std::uint32_t number_at(const std::string& bytes, std::size_t at, std::size_t size) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(at, size))
    value = value << 8U | static_cast<std::uint8_t>(byte);
  return value;
}

std::uint32_t ipv4(const std::string& address) { return ntohl(inet_addr(address.c_str())); }

std::string bth(unsigned opcode, std::uint32_t qpn, std::uint32_t psn, bool asks_for_ack,
                unsigned flags) {
  return big_endian(opcode, 1) + big_endian(flags, 1) + "\xff\xff" + big_endian(qpn, 4) +
         big_endian(asks_for_ack ? 0x80 : 0, 1) + big_endian(psn, 3);
}

std::string reth(std::uint64_t address, std::uint32_t rkey, std::size_t length) {
  return big_endian(address, 8) + big_endian(rkey, 4) + big_endian(length, 4);
}

Udp with_icrc(Udp packet, std::uint16_t identification) {
  const std::size_t udp_size = 8 + packet.payload.size() + 4;
  const std::string frame = big_endian(0x4500, 2) + big_endian(20 + udp_size, 2) +
                            big_endian(identification, 2) + big_endian(0x4000'4011'0000, 6) +
                            big_endian(packet.from, 4) + big_endian(packet.to, 4) +
                            big_endian(packet.from_port, 2) + big_endian(packet.to_port, 2) +
                            big_endian(udp_size << 16U, 4) + packet.payload;
  const std::string crc = big_endian(
      mad::icrc(mad::Link::kRoceV2, std::vector<std::uint8_t>{frame.begin(), frame.end()}), 4);
  packet.payload.append(crc.rbegin(), crc.rend());
  return packet;
}

UdpSocket::UdpSocket(std::uint32_t address, std::uint16_t port)
    : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)), address_(address), port_(port) {
  const auto local = place(address, port);
  if (bind(socket_.get(), &local.any, sizeof local) != 0)
    throw std::runtime_error("cannot bind UDP port " + std::to_string(port));
}

void UdpSocket::send(const Udp& datagram) const {
  const auto to = place(datagram.to, datagram.to_port);
  sendto(socket_.get(), datagram.payload.data(), datagram.payload.size(), 0, &to.any, sizeof to);
}

bool UdpSocket::has_input(std::chrono::milliseconds patience) const {
  pollfd readable{.fd = socket_.get(), .events = POLLIN};
  return poll(&readable, 1, static_cast<int>(patience.count())) > 0;
}

std::optional<Udp> UdpSocket::receive(std::chrono::milliseconds patience) const {
  if (!has_input(patience)) return std::nullopt;
  std::string bytes(8192, '\0');
  port::SocketAddress from{};
  socklen_t size = sizeof from;
  const ssize_t length = recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, &from.any, &size);
  if (length < 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(length));
  return Udp{ntohl(from.v4.sin_addr.s_addr), port::port_of(from), address_, port_, bytes};
}

}  // namespace fpgacm::test
