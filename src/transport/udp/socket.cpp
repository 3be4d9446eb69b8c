#include "transport/udp/socket.hpp"

#include <netinet/udp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::transport {
namespace {

// RC has no congestion control of its own, so a peer's whole window must fit.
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
void append(msghdr& message, int level, int type, const Value& value) {
  auto* end = static_cast<std::uint8_t*>(message.msg_control) + message.msg_controllen;
  const cmsghdr header{.cmsg_len = CMSG_LEN(sizeof value), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(end, &header, sizeof header);
  std::memcpy(end + CMSG_LEN(0), &value, sizeof value);
  message.msg_controllen += CMSG_SPACE(sizeof value);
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

void UdpSocket::queue(const Path& path, unsigned scope, Bytes datagram) {
  Slot& slot = out_.slots[queued_];
  // An IPv4 socket refuses an IPv6 address, as it should.
  slot.peer = socket_address(path.remote_gid.is_ipv4() ? family_ : AF_INET6, path.remote_gid,
                             mad::kRoceV2Port, scope);
  std::copy(datagram.begin(), datagram.end(), slot.bytes.begin());
  slot.data = {slot.bytes.data(), datagram.size()};
  msghdr& message = out_.messages[queued_++].msg_hdr = {.msg_name = &slot.peer,
                                                        .msg_namelen = sizeof slot.peer,
                                                        .msg_iov = &slot.data,
                                                        .msg_iovlen = 1,
                                                        .msg_control = slot.control.data()};
  const SocketAddress from = socket_address(family_of(path.remote_gid), path.local_gid, 0);
  const int hops = std::max<int>(path.hop_limit, 1);
  if (path.remote_gid.is_ipv4()) {
    append(message, IPPROTO_IP, IP_PKTINFO, in_pktinfo{.ipi_spec_dst = from.v4.sin_addr});
    append(message, IPPROTO_IP, IP_TOS, int{path.traffic_class});
    append(message, IPPROTO_IP, IP_TTL, hops);
  } else {
    append(message, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{from.v6.sin6_addr, scope});
    append(message, IPPROTO_IPV6, IPV6_TCLASS, int{path.traffic_class});
    append(message, IPPROTO_IPV6, IPV6_HOPLIMIT, hops);
  }
}

std::vector<int> UdpSocket::flush() {
  std::vector<int> errors;
  for (std::size_t done = 0; done < queued_;) {
    // It stops ahead of a datagram that fails, and says why only if that is the first.
    const int sent =
        ::sendmmsg(socket_.get(), &out_.messages[done], static_cast<unsigned>(queued_ - done), 0);
    if (sent <= 0) errors.push_back(errno);
    done += std::max(sent, 1);
  }
  queued_ = 0;
  return errors;
}

void UdpSocket::read_batch() {
  for (std::size_t i = 0; i < kBatch; ++i) {
    Slot& slot = in_.slots[i];
    slot.data = {&slot.bytes[kHeadroom], mad::kMaxFrameSize};
    in_.messages[i].msg_hdr = {.msg_name = &slot.peer,
                               .msg_namelen = sizeof slot.peer,
                               .msg_iov = &slot.data,
                               .msg_iovlen = 1,
                               .msg_control = slot.control.data(),
                               .msg_controllen = slot.control.size()};
  }
  next_ = 0;
  filled_ = std::max(::recvmmsg(socket_.get(), in_.messages.data(), kBatch, 0, nullptr), 0);
}

std::optional<UdpSocket::Arrival> UdpSocket::receive() {
  if (!has_backlog()) read_batch();
  if (!has_backlog()) return std::nullopt;
  Slot& slot = in_.slots[next_];
  auto& [message, size] = in_.messages[next_++];
  Arrival arrival{.path = {.remote_gid = gid_of(slot.peer.any)},
                  .source_port = port_of(slot.peer),
                  .bytes = MutableBytes{slot.bytes}.first(kHeadroom + size),
                  .usable = (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) == 0};
  for (cmsghdr* control = CMSG_FIRSTHDR(&message); control != nullptr;
       control = CMSG_NXTHDR(&message, control)) {
    take_control(*control, arrival);
  }
  return arrival;
}

void UdpSocket::take_control(const cmsghdr& control, Arrival& arrival) {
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
  } else if (is(SOL_SOCKET, SO_RXQ_OVFL)) {
    overflows_ = value_of<std::uint32_t>(control);
  }
}

}  // namespace fpgacm::transport
