#include "transport/udp/socket.hpp"

#include <netinet/udp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::transport {
namespace {

// A board may have no congestion control, so its whole window must fit.
constexpr int kBufferSize = 8 << 20;

bool set(const os::Descriptor& socket, int level, int name, int value) {
  return ::setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

bool configure(const os::Descriptor& socket, int family) {
  // Only root may pass net.core.rmem_max; for others the kernel grants what it can.
  if (!set(socket, SOL_SOCKET, SO_RCVBUFFORCE, kBufferSize)) {
    set(socket, SOL_SOCKET, SO_RCVBUF, kBufferSize);
  }
  if (!set(socket, SOL_SOCKET, SO_SNDBUFFORCE, kBufferSize)) {
    set(socket, SOL_SOCKET, SO_SNDBUF, kBufferSize);
  }
  set(socket, SOL_SOCKET, SO_RXQ_OVFL, 1);
  set(socket, IPPROTO_UDP, UDP_GRO, 1);
  // With Don't Fragment, an unconnected socket sends identification 0, which the ICRC counts on.
  const bool ipv4 = set(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO) &&
                    set(socket, IPPROTO_IP, IP_PKTINFO, 1) &&
                    set(socket, IPPROTO_IP, IP_RECVTOS, 1);
  if (!ipv4 || family == AF_INET) return ipv4;
  return set(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0) &&
         set(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO) &&
         set(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1) &&
         set(socket, IPPROTO_IPV6, IPV6_RECVTCLASS, 1) &&
         set(socket, IPPROTO_UDP, UDP_NO_CHECK6_RX, 1);  // RoCE peers send no UDP checksum.
}

Error bind_error(const std::optional<LocalAddress>& local, int error_number) {
  const std::string where = local ? fmt::format(" of {}", local->gid) : "";
  if (error_number == EADDRINUSE) {
    return {
        ErrorCode::kCmClassTaken,
        fmt::format("UDP port 4791{} is taken, by Soft-RoCE or another fpgacm", where),
        "Give each fpgacm its own address with HostOptions::bind, such as 127.0.0.1 and 127.0.0.2. "
        "Soft-RoCE (see `rdma link`) takes every address: with it, use Backend::kKernel"};
  }
  return text::system_error(fmt::format("cannot bind to UDP port 4791{}", where), error_number,
                            "Check in `ip address` that the address is no longer tentative");
}

template <class Value>
Value value_of(const cmsghdr& control) {
  Value value{};
  std::memcpy(&value, CMSG_DATA(&control), sizeof value);
  return value;
}

}  // namespace

Result<UdpSocket> UdpSocket::open(const std::optional<LocalAddress>& local) {
  constexpr int kType = SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
  int family = local ? family_of(local->gid) : AF_INET6;
  os::Descriptor socket{::socket(family, kType, 0)};
  if (!socket && !local && errno == EAFNOSUPPORT) {
    family = AF_INET;
    socket = os::Descriptor{::socket(family, kType, 0)};
  }
  if (!socket || !configure(socket, family)) {
    return text::system_error("cannot set up a UDP socket", errno);
  }
  const SocketAddress address = socket_address(family, local ? local->gid : Gid{}, mad::kRoceV2Port,
                                               local ? local->index : 0);
  if (::bind(socket.get(), &address.any, sizeof address) != 0) return bind_error(local, errno);
  return UdpSocket{std::move(socket), family};
}

UdpSocket::UdpSocket(os::Descriptor socket, int family)
    : socket_(std::move(socket)), family_(family) {}

void UdpSocket::read_batch() {
  for (std::size_t i = 0; i < kBatch; ++i) {
    Slot& slot = (*slots_)[i];
    slot.data = {&slot.bytes[kHeadroom], slot.bytes.size() - kHeadroom};
    messages_[i].msg_hdr = {.msg_name = &slot.peer,
                            .msg_namelen = sizeof slot.peer,
                            .msg_iov = &slot.data,
                            .msg_iovlen = 1,
                            .msg_control = slot.control.data(),
                            .msg_controllen = slot.control.size()};
  }
  next_ = 0;
  filled_ = std::max(::recvmmsg(socket_.get(), messages_.data(), kBatch, 0, nullptr), 0);
}

void UdpSocket::open_message() {
  Slot& slot = (*slots_)[next_];
  auto& [message, size] = messages_[next_++];
  arrival_ = {.path = {.remote_gid = gid_of(slot.peer.any)},
              .source_port = port_of(slot.peer),
              .usable = (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) == 0};
  unread_ = MutableBytes{slot.bytes}.first(kHeadroom + size);
  datagram_size_ = size;
  for (cmsghdr* control = CMSG_FIRSTHDR(&message); control != nullptr;
       control = CMSG_NXTHDR(&message, control)) {
    take_control(*control);
  }
}

const UdpSocket::Arrival* UdpSocket::receive() {
  if (!has_backlog()) read_batch();
  if (!has_backlog()) return nullptr;
  if (is_inside_train()) {
    ++arrival_.place;
  } else {
    open_message();
  }
  // The end of one datagram is the headroom of the next.
  arrival_.bytes = unread_.first(std::min(unread_.size(), kHeadroom + datagram_size_));
  unread_ = unread_.subspan(arrival_.bytes.size() - kHeadroom);
  return &arrival_;
}

void UdpSocket::take_control(const cmsghdr& control) {
  Arrival& arrival = arrival_;
  const auto is = [&](int level, int type) {
    return control.cmsg_level == level && control.cmsg_type == type;
  };
  Path& path = arrival.path;
  if (is(IPPROTO_IP, IP_PKTINFO)) {
    const auto info = value_of<in_pktinfo>(control);
    path.local_gid = gid_of(info.ipi_addr);
    if (path.local_gid != gid_of(info.ipi_spec_dst)) arrival.usable = false;
  } else if (is(IPPROTO_IPV6, IPV6_PKTINFO)) {
    const auto info = value_of<in6_pktinfo>(control);
    path.local_gid = gid_of(info.ipi6_addr);
    arrival.interface = info.ipi6_ifindex;
    if (IN6_IS_ADDR_MULTICAST(&info.ipi6_addr)) arrival.usable = false;
  } else if (is(IPPROTO_IP, IP_TOS)) {
    path.traffic_class = value_of<std::uint8_t>(control);
  } else if (is(IPPROTO_IPV6, IPV6_TCLASS)) {
    path.traffic_class = static_cast<std::uint8_t>(value_of<int>(control));
  } else if (is(IPPROTO_UDP, UDP_GRO)) {
    datagram_size_ = std::max(value_of<int>(control), 1);
  } else if (is(SOL_SOCKET, SO_RXQ_OVFL)) {
    overflows_ = value_of<std::uint32_t>(control);
  }
}

}  // namespace fpgacm::transport
