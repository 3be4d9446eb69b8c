// The sockets that share port 4791 of one address: for each Host, a first socket and its data
// ports. The kernel gives each datagram to the one that has claimed it (steering.hpp).
//
// One mutex guards this Host's members and their mailboxes. A packet that reaches the right socket
// never takes it. Another is held, before that and the table's lock, while claims change.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "os/descriptor.hpp"
#include "os/waker.hpp"
#include "port/routes.hpp"
#include "port/transport.hpp"
#include "port/udp/datagram.hpp"
#include "port/udp/rendezvous.hpp"

namespace fpgacm::port {

/// What each socket asks for, since a board may have no congestion control and its whole window
/// must fit.
inline constexpr int kSocketBufferSize = 8 << 20;
/// How much of that this process gets: without CAP_NET_ADMIN, at most net.core.rmem_max.
int granted_socket_buffer();

Error port_is_taken(const std::optional<LocalAddress>& local);

/// One port's place in a group. One thread at a time may use it, and any may destroy it.
class GroupSocket {
 public:
  /// The first of a new group. It fails if any other socket has the port.
  static Result<std::unique_ptr<GroupSocket>> open(const std::optional<LocalAddress>& local,
                                                   bool is_shared);
  /// A first socket in another Host's group, which is bound to `local`.
  static Result<std::unique_ptr<GroupSocket>> join(const std::optional<LocalAddress>& local,
                                                   Rendezvous::Joined joined);
  /// Another of this group, for the block of `qpn`.
  [[nodiscard]] Result<std::unique_ptr<GroupSocket>> claim(Qpn qpn) const;
  /// For a first socket.
  Result<> claim_requests();

  GroupSocket(const GroupSocket&) = delete;
  GroupSocket& operator=(const GroupSocket&) = delete;
  ~GroupSocket();

  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] int family() const;
  [[nodiscard]] const std::optional<LocalAddress>& bound() const;
  [[nodiscard]] bool is_first() const { return block_ == kNoBlock; }
  /// Those of a first socket, and how many others there were when it came.
  [[nodiscard]] mad::IdRange ids() const { return ids_; }
  [[nodiscard]] std::size_t sharers() const { return sharers_; }
  /// Readable while the socket is, or the mailbox holds a packet.
  [[nodiscard]] int descriptor() const { return epoll_.get(); }
  [[nodiscard]] std::vector<int> descriptors() const { return {socket_, waker_.descriptor()}; }

  /// At first only the first socket does: data needs none, and it costs a twelfth of a packet's
  /// time.
  void report_traffic_class(bool wanted) const;

  /// The kernel steers a GRO batch by its first datagram, so others may come to the wrong socket.
  /// True if this is one of those: it has then gone to its owner's mailbox, or been relayed.
  bool forward(const UdpDatagram& packet) {
    const Qpn qpn = packet.qpn();
    if (!packet.was_merged) steered_by_ = qpn;
    const bool was_steered =
        !packet.was_merged || (qpn == steered_by_ && qpn != mad::kManagementQp);
    const bool is_ours =
        is_first() ? was_steered && !is_data_port_qpn(qpn) : block_of(qpn) == block_;
    return !is_ours && post_to_owner(packet, was_steered);
  }
  /// For a datagram that is no packet: the one that another Host has relayed in it, if any.
  [[nodiscard]] std::optional<UdpDatagram> unwrap(const UdpDatagram& datagram) const;
  [[nodiscard]] bool has_mail() const { return has_mail_.load(std::memory_order_relaxed); }
  /// Only if `has_mail`.
  StoredDatagram take_mail();
  /// Packets for this port that found its mailbox full.
  [[nodiscard]] std::uint64_t lost_mail() const { return lost_mail_; }

 private:
  struct Group;
  static constexpr std::uint32_t kNoBlock = Claim::kNoBlock;
  static constexpr std::uint32_t block_of(Qpn qpn) { return qpn.value / kQpnsPerDataPort; }

  GroupSocket(std::shared_ptr<Group> group, std::uint32_t block);
  static Result<std::unique_ptr<GroupSocket>> first_of(std::shared_ptr<Group> group);
  Result<> take_socket();
  Result<> choose_rank(std::span<const SocketUse> uses);
  [[nodiscard]] Result<> check_block(std::span<const SocketUse> uses) const;
  bool post_to_owner(const UdpDatagram& packet, bool was_steered);

  std::shared_ptr<Group> group_;
  std::uint32_t block_;
  mad::IdRange ids_;
  std::size_t sharers_ = 0;
  Claim claim_;
  Qpn steered_by_;  ///< Of the first datagram of the last batch.
  std::size_t index_ = 0;
  int socket_ = -1;  ///< The group owns it.
  os::Descriptor epoll_;
  os::Waker waker_;
  std::deque<StoredDatagram> mailbox_;
  std::atomic<bool> has_mail_ = false;
  std::atomic<std::uint64_t> lost_mail_ = 0;
};

}  // namespace fpgacm::port
