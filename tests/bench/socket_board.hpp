// A board on a UDP socket, whose packets are those of our RTL with its default parameters: each
// goes singly, with IPv4 identification 0, Don't Fragment and UDP checksum 0. A chunk has 16 KiB
// and asks for an ACK, four may wait for theirs, and the stream is packed and has no CRC.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "bench/sockets.hpp"
#include "fpga_ref/data/stream_sender.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "port/routes.hpp"

namespace fpgacm::bench {

class SocketBoard {
 public:
  /// It is the wire's first board. It begins no more than `pace` bytes a second.
  SocketBoard(const Wire& wire, double pace);

  // Neither of these ever sleeps, or ends.

  /// Accepts a connection, and streams as its ACKs and credits allow. Nothing is lost on the wire,
  /// so it repeats nothing, and throws at a NAK.
  [[noreturn]] void serve();
  /// Sends the same packets to a socket that answers nothing.
  [[noreturn]] void send_unasked(Mtu mtu);

 private:
  void open(const QpAttributes& qp, const mad::BufferRecord& ring);
  void receive();
  void take_mad(const mad::Datagram& datagram);
  void take_ack(const mad::Packet& packet);
  void take_request(const mad::Packet& packet);
  bool send_chunk_if_due();
  [[nodiscard]] mad::Packet packet_to_host(mad::Operation operation, std::uint64_t psn) const;
  [[nodiscard]] std::size_t packets_a_chunk() const;
  void queue(const mad::Packet& packet);
  void flush();

  os::Descriptor socket_;
  port::SocketAddress host_;
  Messages in_{1};
  Messages out_;
  unsigned queued_ = 0;

  std::array<ref::Slot, 1> slots_{};
  ref::Responder responder_;
  std::vector<std::uint8_t> announcement_;
  bool is_established_ = false;

  QpAttributes qp_;
  std::optional<ref::StreamSender> sender_;
  std::vector<std::uint8_t> chunk_;
  std::uint64_t sent_ = 0;   ///< Chunks.
  std::uint64_t acked_ = 0;  ///< Chunks.
  std::uint32_t requests_ = 0;
  Clock::duration period_;
  Clock::time_point due_;
};

}  // namespace fpgacm::bench
