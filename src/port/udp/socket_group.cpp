#include "port/udp/socket_group.hpp"

#include <linux/filter.h>
#include <netinet/udp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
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
// Of the top 16 bits of the destination QPN.
constexpr std::uint32_t kBlockOffsetInBth = 5;

bool set(const os::Descriptor& socket, int level, int name, int value) {
  return ::setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

void enlarge_buffers(const os::Descriptor& socket) {
  if (!set(socket, SOL_SOCKET, SO_RCVBUFFORCE, kSocketBufferSize)) {
    set(socket, SOL_SOCKET, SO_RCVBUF, kSocketBufferSize);
  }
  if (!set(socket, SOL_SOCKET, SO_SNDBUFFORCE, kSocketBufferSize)) {
    set(socket, SOL_SOCKET, SO_SNDBUF, kSocketBufferSize);
  }
}

bool configure(const os::Descriptor& socket, int family, bool is_bound) {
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

Error bind_error(const std::optional<LocalAddress>& local, int error_number) {
  const std::string where = local ? fmt::format(" of {}", local->gid) : "";
  if (error_number == EADDRINUSE) {
    return text::error(
        ErrorCode::kCmClassTaken,
        fmt::format("UDP port 4791{} is taken, by Soft-RoCE or another fpgacm", where),
        text::advice(
            "Give each fpgacm its own address with {}, such as 127.0.0.1 and 127.0.0.2{}",
            OptionId::kBind,
            text::advice(". Soft-RoCE (see `rdma link`) takes every address: with it, use {}",
                         OptionId::kTransportKernel)
                .needing(OptionId::kTransportKernel)));
  }
  return text::system_error(fmt::format("cannot bind to UDP port 4791{}", where), error_number,
                            "Check in `ip address` that the address is no longer tentative");
}

void drain(int socket) {
  // Nothing more is steered to it, and no datagram takes less of its buffer than this.
  constexpr int kLeastCost = 256;
  for (int left = 2 * kSocketBufferSize / kLeastCost; left > 0; --left) {
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the socket never blocks.
    if (::recv(socket, nullptr, 0, 0) < 0) return;
  }
}

}  // namespace

int granted_socket_buffer() {
  const os::Descriptor socket{::socket(AF_INET, kSocketType, 0)};
  enlarge_buffers(socket);
  int doubled = 0;  // Linux adds as much again for its own use.
  socklen_t size = sizeof doubled;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &doubled, &size);
  return doubled / 2;
}

struct GroupSocket::Group {
  struct Member {
    os::Descriptor socket;
    GroupSocket* user = nullptr;
    std::unique_ptr<os::NotForChildren> ours = std::make_unique<os::NotForChildren>(socket.get());
  };

  int family = AF_INET6;
  std::optional<LocalAddress> bound;
  SocketAddress address{};
  pid_t process = ::getpid();
  std::mutex mutex;
  // In the kernel's order, which closing one would change: so an unused one waits for a new user.
  std::vector<Member> members;
  std::uint64_t forwarded = 0;

  Member* member_for(std::uint32_t block) {
    const auto found = std::ranges::find_if(members, [&](const Member& member) {
      return member.user != nullptr && member.user->block_ == block;
    });
    return found == members.end() ? nullptr : &*found;
  }

  Result<Member*> unused_member() {
    for (Member& member : std::span{members}.subspan(1)) {
      if (member.user != nullptr) continue;
      drain(member.socket.get());
      return &member;
    }
    if (members.size() > kMostDataPorts) {
      return Error{ErrorCode::kExhausted,
                   fmt::format("all {} data sockets are in use", kMostDataPorts),
                   "Close some streams"};
    }
    // The first was bound without SO_REUSEPORT, so that another fpgacm finds the port taken.
    os::Descriptor socket{::socket(family, kSocketType, 0)};
    if (!socket || !configure(socket, family, bound.has_value()) ||
        !set(members.front().socket, SOL_SOCKET, SO_REUSEPORT, 1) ||
        !set(socket, SOL_SOCKET, SO_REUSEPORT, 1) ||
        ::bind(socket.get(), &address.any, sizeof address) != 0) {
      return text::system_error("cannot open a data socket on UDP port 4791", errno);
    }
    if (forwarded >= kMostForwardedWithGro) set(socket, IPPROTO_UDP, UDP_GRO, 0);
    return &members.emplace_back(Member{std::move(socket)});
  }

  // The program sees the UDP payload and returns a member's index: 0 if the payload is too short.
  [[nodiscard]] bool steer() const {
    std::vector<sock_filter> code{{BPF_LD | BPF_H | BPF_ABS, 0, 0, kBlockOffsetInBth}};
    for (std::uint32_t index = 1; index < members.size(); ++index) {
      if (members[index].user == nullptr) continue;
      code.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, members[index].user->block_});
      code.push_back({BPF_RET | BPF_K, 0, 0, index});
    }
    code.push_back({BPF_RET | BPF_K, 0, 0, 0});
    const sock_fprog program{static_cast<std::uint16_t>(code.size()), code.data()};
    return members.size() == 1 ||
           ::setsockopt(members.front().socket.get(), SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF,
                        &program, sizeof program) == 0;
  }
};

GroupSocket::GroupSocket(std::shared_ptr<Group> group, std::uint32_t block)
    : group_(std::move(group)), block_(block), epoll_(::epoll_create1(EPOLL_CLOEXEC)) {}

Result<std::unique_ptr<GroupSocket>> GroupSocket::open(const std::optional<LocalAddress>& local) {
  auto group = std::make_shared<Group>();
  group->bound = local;
  if (local) group->family = family_of(local->gid);
  os::Descriptor socket{::socket(group->family, kSocketType, 0)};
  if (!socket && !local && errno == EAFNOSUPPORT) {
    group->family = AF_INET;
    socket = os::Descriptor{::socket(AF_INET, kSocketType, 0)};
  }
  if (!socket || !configure(socket, group->family, local.has_value())) {
    return text::system_error("cannot set up a UDP socket", errno);
  }
  group->address = socket_address(group->family, local ? local->gid : Gid{}, mad::kRoceV2Port,
                                  local ? local->index : 0);
  if (::bind(socket.get(), &group->address.any, sizeof group->address) != 0) {
    return bind_error(local, errno);
  }
  group->members.push_back({std::move(socket)});
  std::unique_ptr<GroupSocket> first{new GroupSocket{std::move(group), kNoBlock}};
  if (const Result<> joined = first->join(); !joined) return joined.error();
  return first;
}

Result<std::unique_ptr<GroupSocket>> GroupSocket::claim(Qpn qpn) const {
  if (!is_data_port_qpn(qpn)) {
    return text::invalid_argument(fmt::format("QPN {} is not one for a data port", qpn));
  }
  std::unique_ptr<GroupSocket> other{new GroupSocket{group_, block_of(qpn)}};
  if (const Result<> joined = other->join(); !joined) return joined.error();
  return other;
}

Result<> GroupSocket::join() {
  if (!epoll_ || waker_.descriptor() < 0) {
    return text::system_error("cannot watch a UDP socket", errno);
  }
  const std::scoped_lock lock{group_->mutex};
  if (group_->member_for(block_) != nullptr) {
    return text::invalid_argument(
        fmt::format("the QPNs from {} already have a data port", Qpn{block_ * kQpnsPerDataPort}));
  }
  const Result<Group::Member*> member =
      is_first() ? Result<Group::Member*>{&group_->members.front()} : group_->unused_member();
  if (!member) return member.error();
  (*member)->user = this;
  socket_ = (*member)->socket.get();
  report_traffic_class(is_first());
  epoll_event readable{.events = EPOLLIN};
  if (!group_->steer() || ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket_, &readable) != 0 ||
      ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, waker_.descriptor(), &readable) != 0) {
    return text::system_error("cannot steer packets to a UDP socket", errno);
  }
  return {};
}

GroupSocket::~GroupSocket() {
  // A forked child shares the sockets, and must leave its parent's steering alone.
  if (socket_ < 0 || ::getpid() != group_->process) return;
  const std::scoped_lock lock{group_->mutex};
  group_->member_for(block_)->user = nullptr;
  // If this fails, the block's packets wait in an unused socket, and nobody wants them.
  if (!is_first()) static_cast<void>(group_->steer());
}

void GroupSocket::report_traffic_class(bool wanted) const {
  const int on = wanted ? 1 : 0;
  ::setsockopt(socket_, IPPROTO_IP, IP_RECVTOS, &on, sizeof on);
  if (family() == AF_INET6) ::setsockopt(socket_, IPPROTO_IPV6, IPV6_RECVTCLASS, &on, sizeof on);
}

int GroupSocket::family() const { return group_->family; }

const std::optional<LocalAddress>& GroupSocket::bound() const { return group_->bound; }

bool GroupSocket::post_to_owner(const UdpDatagram& packet) {
  const std::scoped_lock lock{group_->mutex};
  const Group::Member* member = group_->member_for(block_of(packet.qpn()));
  GroupSocket* owner = (member != nullptr ? *member : group_->members.front()).user;
  if (owner == this) return false;
  if (owner == nullptr) return true;
  if (packet.qpn() != mad::kManagementQp && ++group_->forwarded == kMostForwardedWithGro) {
    for (const Group::Member& each : group_->members) set(each.socket, IPPROTO_UDP, UDP_GRO, 0);
  }
  if (owner->mailbox_.size() == kMailboxSize) {
    ++owner->lost_mail_;
    return true;
  }
  owner->mailbox_.emplace_back(packet);
  if (!owner->has_mail_.exchange(true)) owner->waker_.wake();
  return true;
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
