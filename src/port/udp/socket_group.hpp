// The sockets that share port 4791 of one address. The kernel gives each datagram to the socket
// that has claimed the block of its destination QPN, or else to the first.
//
// One mutex guards the members and their mailboxes. A packet that reaches the right socket never
// takes it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "os/descriptor.hpp"
#include "os/waker.hpp"
#include "port/routes.hpp"
#include "port/transport.hpp"
#include "port/udp/datagram.hpp"

namespace fpgacm::port {

/// What each socket asks for, since a board may have no congestion control and its whole window
/// must fit.
inline constexpr int kSocketBufferSize = 8 << 20;
/// How much of that this process gets: without CAP_NET_ADMIN, at most net.core.rmem_max.
int granted_socket_buffer();

/// One port's place in a group. One thread at a time may use it, and any may destroy it.
class GroupSocket {
 public:
  /// The first of a new group. It fails if any other socket has the port.
  static Result<std::unique_ptr<GroupSocket>> open(const std::optional<LocalAddress>& local);
  /// Another of this group, for the block of `qpn`.
  [[nodiscard]] Result<std::unique_ptr<GroupSocket>> claim(Qpn qpn) const;

  GroupSocket(const GroupSocket&) = delete;
  GroupSocket& operator=(const GroupSocket&) = delete;
  ~GroupSocket();

  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] int family() const;
  [[nodiscard]] const std::optional<LocalAddress>& bound() const;
  [[nodiscard]] bool is_first() const { return block_ == kNoBlock; }
  /// Readable while the socket is, or the mailbox holds a packet.
  [[nodiscard]] int descriptor() const { return epoll_.get(); }
  [[nodiscard]] std::vector<int> descriptors() const { return {socket_, waker_.descriptor()}; }

  /// At first only the first socket does: data needs none, and it costs a twelfth of a packet's
  /// time.
  void report_traffic_class(bool wanted) const;

  /// The kernel steers a GRO batch by its first datagram, so others may come to the wrong socket.
  /// True if this is one of those: it has then gone to its owner's mailbox.
  bool forward(const UdpDatagram& packet) {
    const Qpn qpn = packet.qpn();
    return (is_data_port_qpn(qpn) ? block_of(qpn) : kNoBlock) != block_ && post_to_owner(packet);
  }
  [[nodiscard]] bool has_mail() const { return has_mail_.load(std::memory_order_relaxed); }
  /// Only if `has_mail`.
  StoredDatagram take_mail();
  /// Packets for this port that found its mailbox full.
  [[nodiscard]] std::uint64_t lost_mail() const { return lost_mail_; }

 private:
  struct Group;
  static constexpr std::uint32_t kNoBlock = 0;
  static constexpr std::uint32_t block_of(Qpn qpn) { return qpn.value / kQpnsPerDataPort; }

  GroupSocket(std::shared_ptr<Group> group, std::uint32_t block);
  Result<> join();
  bool post_to_owner(const UdpDatagram& packet);

  std::shared_ptr<Group> group_;
  std::uint32_t block_;
  int socket_ = -1;  ///< The group owns it.
  os::Descriptor epoll_;
  os::Waker waker_;
  std::deque<StoredDatagram> mailbox_;
  std::atomic<bool> has_mail_ = false;
  std::atomic<std::uint64_t> lost_mail_ = 0;
};

}  // namespace fpgacm::port
