#include "port/udp/socket_group.hpp"

#include <netinet/udp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <mutex>
#include <utility>
#include <vector>

#include "os/fork.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

constexpr int kSocketType = SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
// Two GRO batches.
constexpr std::size_t kMailboxSize = 128;
// A forwarded packet can be overtaken. After this many, merging costs more than it saves.
constexpr std::uint64_t kMostForwardedWithGro = 256;
// Short, since a worker that has other streams may be the one to close a data port.
constexpr std::chrono::milliseconds kTimeoutWhenClosing{5};

bool set(int socket, int level, int name, int value) {
  return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

void enlarge_buffers(int socket) {
  if (!set(socket, SOL_SOCKET, SO_RCVBUFFORCE, kSocketBufferSize)) {
    set(socket, SOL_SOCKET, SO_RCVBUF, kSocketBufferSize);
  }
  if (!set(socket, SOL_SOCKET, SO_SNDBUFFORCE, kSocketBufferSize)) {
    set(socket, SOL_SOCKET, SO_SNDBUF, kSocketBufferSize);
  }
}

bool configure(int socket, int family, bool is_bound) {
  enlarge_buffers(socket);
  set(socket, SOL_SOCKET, SO_RXQ_OVFL, 1);
  set(socket, IPPROTO_UDP, UDP_GRO, 1);
  // With Don't Fragment, an unconnected socket sends identification 0, which the ICRC counts on.
  const bool ipv4 = set(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO) &&
                    set(socket, IPPROTO_IP, IP_PKTINFO, is_bound ? 0 : 1);
  if (!ipv4 || family == AF_INET) return ipv4;
  return set(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0) &&
         set(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO) &&
         set(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1) &&
         set(socket, IPPROTO_UDP, UDP_NO_CHECK6_RX, 1);  // RoCE peers send no UDP checksum.
}

std::string of_address(const std::optional<LocalAddress>& local) {
  return local ? fmt::format(" of {}", local->gid) : "";
}

Error bind_error(const std::optional<LocalAddress>& local, int error_number) {
  if (error_number == EADDRINUSE) return port_is_taken(local);
  return text::system_error(fmt::format("cannot bind to UDP port 4791{}", of_address(local)),
                            error_number,
                            "Check in `ip address` that the address is no longer tentative");
}

// Holds a group's claims still, against this Host's threads and other Hosts.
class ClaimsLock {
 public:
  ClaimsLock(std::mutex& mutex, const SocketTable* table, Duration timeout)
      : threads_(mutex), table_(table), is_held_(table == nullptr || table->lock(timeout)) {}
  ClaimsLock(const ClaimsLock&) = delete;
  ClaimsLock& operator=(const ClaimsLock&) = delete;
  ~ClaimsLock() {
    if (table_ != nullptr && is_held_) table_->unlock();
  }

  explicit operator bool() const { return is_held_; }

 private:
  std::lock_guard<std::mutex> threads_;
  const SocketTable* table_;
  bool is_held_;
};

void drain(int socket) {
  // What is there was for its last user. No datagram takes less of its buffer than this.
  constexpr int kLeastCost = 256;
  for (int left = 2 * kSocketBufferSize / kLeastCost; left > 0; --left) {
    if (::recv(socket, nullptr, 0, 0) < 0) return;
  }
}

}  // namespace

int granted_socket_buffer() {
  const os::Descriptor socket{::socket(AF_INET, kSocketType, 0)};
  enlarge_buffers(socket.get());
  int doubled = 0;  // Linux adds as much again for its own use.
  socklen_t size = sizeof doubled;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &doubled, &size);
  return doubled / 2;
}

Error port_is_taken(const std::optional<LocalAddress>& local) {
  return text::error(
      ErrorCode::kCmClassTaken,
      fmt::format("UDP port 4791{} is taken, by Soft-RoCE, another user, or an fpgacm that does "
                  "not share it: a device, a check, a replay or an older release",
                  of_address(local)),
      text::advice(
          "Give each its own address with {}, such as 127.0.0.1 and 127.0.0.2{}", OptionId::kBind,
          text::advice(". Soft-RoCE (see `rdma link`) takes every address: with it, use {}",
                       OptionId::kTransportKernel)
              .needing(OptionId::kTransportKernel)));
}

struct GroupSocket::Group {
  struct Member {
    os::UninheritedDescriptor socket;
    GroupSocket* user = nullptr;  // Of this Host.
  };

  // It closes last, so whoever finds it gone also finds the port free.
  std::unique_ptr<Rendezvous> rendezvous;
  std::unique_ptr<SocketTable> table;  // Null if the port is not shared.
  int family = AF_INET6;
  std::optional<LocalAddress> bound;
  os::Origin origin;
  std::mutex claims_mutex;
  std::mutex mutex;
  // In the kernel's order, which closing one would change: so an unused one waits for a new user.
  // To change it takes both mutexes.
  std::vector<Member> members;
  std::uint64_t forwarded = 0;

  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() {
    if (rendezvous) rendezvous->stop();
    if (forwarded >= kMostForwardedWithGro && !origin.is_inherited()) set_gro(true);
  }

  [[nodiscard]] bool bind(int socket) const {
    const SocketAddress address = socket_address(family, bound ? bound->gid : Gid{},
                                                 mad::kRoceV2Port, bound ? bound->index : 0);
    return ::bind(socket, &address.any, sizeof address) == 0;
  }

  void set_gro(bool on) const {
    for (const Member& each : members) set(each.socket.get(), IPPROTO_UDP, UDP_GRO, on ? 1 : 0);
  }

  void count_forwarded() {
    if (++forwarded % kMostForwardedWithGro == 0) set_gro(false);
  }

  GroupSocket* user_of(std::uint32_t block) {
    const auto found = std::ranges::find_if(members, [&](const Member& member) {
      return member.user != nullptr && member.user->block_ == block;
    });
    return found == members.end() ? nullptr : found->user;
  }

  // The rest need a ClaimsLock, and leave errno if they fail.

  // Takes in the sockets that other Hosts have added.
  [[nodiscard]] bool catch_up() {
    while (table) {
      auto batch = table->fetch(members.size());
      if (batch.empty()) return errno == EAGAIN;
      socklen_t size = sizeof family;
      if (members.empty()) ::getsockopt(batch[0].get(), SOL_SOCKET, SO_DOMAIN, &family, &size);
      const std::scoped_lock lock{mutex};
      for (os::UninheritedDescriptor& socket : batch) members.push_back({std::move(socket)});
    }
    return true;
  }

  [[nodiscard]] std::vector<SocketUse> uses() const {
    std::vector<SocketUse> all(members.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (const GroupSocket* user = members[index].user) {
        all[index] = {user->claim_, true};
      } else if (table) {
        all[index] = table->use_of(index);
      }
    }
    return all;
  }

  [[nodiscard]] bool add_socket() {
    // The first was bound without SO_REUSEPORT, so that any other group finds the port taken.
    os::UninheritedDescriptor socket{os::Descriptor{::socket(family, kSocketType, 0)}};
    if (!socket || !configure(socket.get(), family, bound.has_value()) ||
        !set(members.front().socket.get(), SOL_SOCKET, SO_REUSEPORT, 1) ||
        !set(socket.get(), SOL_SOCKET, SO_REUSEPORT, 1) || !bind(socket.get())) {
      return false;
    }
    const std::scoped_lock lock{mutex};
    if (forwarded >= kMostForwardedWithGro) set(socket.get(), IPPROTO_UDP, UDP_GRO, 0);
    members.push_back({std::move(socket)});
    return true;
  }

  // Adds a socket, or as many as make a batch for the table.
  [[nodiscard]] bool grow() {
    if (!table) return add_socket();
    const std::size_t before = members.size();
    const std::size_t start = before - before % SocketTable::kBatch;
    std::array<int, SocketTable::kBatch> batch{};
    std::size_t count = 0;
    for (; count < batch.size() && (start + count < members.size() || add_socket()); ++count) {
      batch[count] = members[start + count].socket.get();
    }
    if (count == batch.size() && table->store(batch)) return true;
    const std::scoped_lock lock{mutex};
    while (members.size() > before) members.pop_back();
    return false;
  }

  [[nodiscard]] bool steer() const {
    std::vector<sock_filter> code = steering_program(uses());
    const sock_fprog program{static_cast<std::uint16_t>(code.size()), code.data()};
    return members.size() == 1 ||
           ::setsockopt(members.front().socket.get(), SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF,
                        &program, sizeof program) == 0;
  }
};

GroupSocket::GroupSocket(std::shared_ptr<Group> group, std::uint32_t block)
    : group_(std::move(group)),
      block_(block),
      claim_{.block = static_cast<std::uint16_t>(block)},
      epoll_(::epoll_create1(EPOLL_CLOEXEC)) {}

Result<std::unique_ptr<GroupSocket>> GroupSocket::open(const std::optional<LocalAddress>& local,
                                                       bool is_shared) {
  auto group = std::make_shared<Group>();
  group->bound = local;
  // Before the port, so whoever finds that taken also finds this.
  if (is_shared) group->rendezvous = Rendezvous::open(local ? local->gid : Gid{});
  if (local) group->family = family_of(local->gid);
  os::Descriptor socket{::socket(group->family, kSocketType, 0)};
  if (!socket && !local && errno == EAFNOSUPPORT) {
    group->family = AF_INET;
    socket = os::Descriptor{::socket(AF_INET, kSocketType, 0)};
  }
  if (!socket || !configure(socket.get(), group->family, local.has_value())) {
    return text::system_error("cannot set up a UDP socket", errno);
  }
  group->members.push_back({os::UninheritedDescriptor{std::move(socket)}});
  if (!group->bind(group->members.front().socket.get())) return bind_error(local, errno);
  if (group->rendezvous) group->table = SocketTable::create();
  if (!group->table || !group->grow()) {  // It still works alone.
    group->table.reset();
    group->rendezvous.reset();
  }
  return first_of(std::move(group));
}

Result<std::unique_ptr<GroupSocket>> GroupSocket::join(const std::optional<LocalAddress>& local,
                                                       Rendezvous::Joined joined) {
  auto group = std::make_shared<Group>();
  group->bound = local;
  group->rendezvous = std::move(joined.rendezvous);
  group->table = std::move(joined.table);
  return first_of(std::move(group));
}

Result<std::unique_ptr<GroupSocket>> GroupSocket::first_of(std::shared_ptr<Group> group) {
  std::unique_ptr<GroupSocket> first{new GroupSocket{std::move(group), kNoBlock}};
  if (const Result<> taken = first->take_socket(); !taken) return taken.error();
  const Group& ours = *first->group_;
  if (ours.table) ours.rendezvous->serve(*ours.table);
  return first;
}

Result<std::unique_ptr<GroupSocket>> GroupSocket::claim(Qpn qpn) const {
  if (!is_data_port_qpn(qpn)) {
    return text::invalid_argument(fmt::format("QPN {} is not one for a data port", qpn));
  }
  std::unique_ptr<GroupSocket> other{new GroupSocket{group_, block_of(qpn)}};
  if (const Result<> taken = other->take_socket(); !taken) return taken.error();
  return other;
}

Result<> GroupSocket::choose_rank(std::span<const SocketUse> uses) {
  std::bitset<256> taken;
  for (const SocketUse& use : uses) {
    if (use.is_first()) taken.set(use.claim.rank);
  }
  sharers_ = taken.count();
  if (sharers_ >= kMostSharers) {
    return text::error(ErrorCode::kExhausted,
                       fmt::format("{} programs already share UDP port 4791{}, which is the most",
                                   sharers_, of_address(group_->bound)),
                       text::advice("End one, or have one program talk to several boards"));
  }
  while (taken[claim_.rank]) ++claim_.rank;
  if (group_->table) ids_ = ids_of_rank(claim_.rank);
  return {};
}

Result<> GroupSocket::check_block(std::span<const SocketUse> uses) const {
  std::size_t data_ports = 0;
  for (const SocketUse& use : uses) {
    if (!use.is_held || use.is_first()) continue;
    ++data_ports;
    if (use.claim.block != block_) continue;
    return text::invalid_argument(
        fmt::format("the QPNs from {} already have a data port", Qpn{block_ * kQpnsPerDataPort}));
  }
  if (data_ports < kMostDataPorts) return {};
  return Error{ErrorCode::kExhausted, fmt::format("all {} data sockets are in use", kMostDataPorts),
               "Close some streams"};
}

Result<> GroupSocket::take_socket() {
  if (!epoll_ || waker_.descriptor() < 0) {
    return text::system_error("cannot watch a UDP socket", errno);
  }
  Group& group = *group_;
  {
    const ClaimsLock claims{group.claims_mutex, group.table.get(), kSharerTimeout};
    if (!claims) return sharer_is_stuck();
    if (!group.catch_up()) return text::system_error("cannot share UDP port 4791", errno);
    const std::vector<SocketUse> uses = group.uses();
    if (auto free = is_first() ? choose_rank(uses) : check_block(uses); !free) return free;
    index_ = std::ranges::find(uses, false, &SocketUse::is_held) - uses.begin();
    if ((index_ == uses.size() && !group.grow()) ||
        (group.table && !group.table->claim(index_, claim_))) {
      return text::system_error("cannot open another socket on UDP port 4791", errno);
    }
    socket_ = group.members[index_].socket.get();
    std::unique_lock lock{group.mutex};
    group.members[index_].user = this;
    lock.unlock();
    if (!group.steer()) return text::system_error("cannot steer packets to a UDP socket", errno);
  }
  report_traffic_class(is_first());
  drain(socket_);
  epoll_event readable{.events = EPOLLIN};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket_, &readable) != 0 ||
      ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, waker_.descriptor(), &readable) != 0) {
    return text::system_error("cannot watch a UDP socket", errno);
  }
  return {};
}

Result<> GroupSocket::claim_requests() {
  Group& group = *group_;
  if (!group.table || claim_.listens != 0) return {};
  const ClaimsLock claims{group.claims_mutex, group.table.get(), kSharerTimeout};
  if (!claims) return sharer_is_stuck();
  if (!group.catch_up()) return text::system_error("cannot share UDP port 4791", errno);
  const auto listens = [](const SocketUse& use) { return use.is_held && use.claim.listens != 0; };
  if (std::ranges::any_of(group.uses(), listens)) {
    return text::error(
        ErrorCode::kCmClassTaken,
        fmt::format("another fpgacm already listens on UDP port 4791{}", of_address(group.bound)),
        text::advice("Give each listener its own address with {}, such as 127.0.0.1 and 127.0.0.2",
                     OptionId::kBind));
  }
  claim_.listens = 1;
  if (group.table->claim(index_, claim_) && group.steer()) return {};
  const Error error = text::system_error("cannot steer packets to a UDP socket", errno);
  claim_.listens = 0;
  static_cast<void>(group.table->claim(index_, claim_));
  return error;
}

GroupSocket::~GroupSocket() {
  Group& group = *group_;
  // A forked child must leave its parent's steering alone.
  if (socket_ < 0 || group.origin.is_inherited()) return;
  const ClaimsLock claims{group.claims_mutex, group.table.get(), kTimeoutWhenClosing};
  std::unique_lock lock{group.mutex};
  group.members[index_].user = nullptr;
  lock.unlock();
  if (group.table) group.table->release(index_);
  // If this fails, our packets wait in an unused socket, as if we had been killed.
  if (claims && group.catch_up()) static_cast<void>(group.steer());
}

void GroupSocket::report_traffic_class(bool wanted) const {
  const int on = wanted ? 1 : 0;
  ::setsockopt(socket_, IPPROTO_IP, IP_RECVTOS, &on, sizeof on);
  if (family() == AF_INET6) ::setsockopt(socket_, IPPROTO_IPV6, IPV6_RECVTCLASS, &on, sizeof on);
}

int GroupSocket::family() const { return group_->family; }

const std::optional<LocalAddress>& GroupSocket::bound() const { return group_->bound; }

bool GroupSocket::post_to_owner(const UdpDatagram& packet, bool was_steered) {
  const std::scoped_lock lock{group_->mutex};
  const Qpn qpn = packet.qpn();
  const bool is_mad = qpn == mad::kManagementQp;
  GroupSocket* const first = group_->user_of(kNoBlock);
  GroupSocket* owner = is_data_port_qpn(qpn) ? group_->user_of(block_of(qpn)) : nullptr;
  const bool is_this_hosts =
      owner != nullptr || (first != nullptr && !is_mad && first->ids_.contains(qpn));
  if (!is_this_hosts && !was_steered && group_->table &&
      relay(socket_, family(), packet, group_->table->relay_key())) {
    // A stream does not lose GRO for the sake of another program's registers.
    if (is_data_port_qpn(qpn)) group_->count_forwarded();
    return true;
  }
  if (owner == nullptr) owner = first;
  if (owner == this) return false;
  if (owner == nullptr) return true;
  if (!is_mad) group_->count_forwarded();
  if (owner->mailbox_.size() == kMailboxSize) {
    ++owner->lost_mail_;
    return true;
  }
  owner->mailbox_.emplace_back(packet);
  if (!owner->has_mail_.exchange(true)) owner->waker_.wake();
  return true;
}

std::optional<UdpDatagram> GroupSocket::unwrap(const UdpDatagram& datagram) const {
  return group_->table ? relayed_packet(datagram, group_->table->relay_key()) : std::nullopt;
}

StoredDatagram GroupSocket::take_mail() {
  const std::scoped_lock lock{group_->mutex};
  StoredDatagram first = std::move(mailbox_.front());
  mailbox_.pop_front();
  if (mailbox_.empty()) {
    has_mail_ = false;
    waker_.clear();
  }
  return first;
}

}  // namespace fpgacm::port
