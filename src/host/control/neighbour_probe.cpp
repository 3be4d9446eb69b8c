#include "host/control/neighbour_probe.hpp"

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "host/rdmacm/channel.hpp"
#include "port/routes.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

constexpr std::uint16_t kDiscardPort = 9;

// Linux stamps a datagram as it hands it to the interface, which is once it has the MAC. The ICMP
// error for a silent address would prove nothing by its absence, since their rate is limited.
constexpr int kStampWhenSent = SOF_TIMESTAMPING_TX_SCHED | SOF_TIMESTAMPING_OPT_TSONLY;

bool has_stamp(const os::Descriptor& socket) {
  alignas(cmsghdr) std::array<char, 256> control{};
  msghdr message{.msg_control = control.data(), .msg_controllen = control.size()};
  if (::recvmsg(socket.get(), &message, MSG_ERRQUEUE) < 0) return false;
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr) return false;
  sock_extended_err error{};
  std::memcpy(&error, CMSG_DATA(header), sizeof error);
  return error.ee_origin == SO_EE_ORIGIN_TIMESTAMPING;
}

}  // namespace

Result<NeighbourProbe> NeighbourProbe::send(const Path& path) {
  const int family = port::family_of(path.remote_gid);
  const bool ipv4 = family == AF_INET;
  const unsigned scope = kernel::scope_of(path);
  const port::SocketAddress from = port::socket_address(family, path.local_gid, 0, scope);
  const port::SocketAddress to = port::socket_address(family, path.remote_gid, kDiscardPort, scope);
  os::Descriptor socket{::socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const int on = 1;  // Without RECVERR, UDP hides the ENOBUFS of a full neighbour table.
  if (!socket ||
      ::setsockopt(socket.get(), ipv4 ? IPPROTO_IP : IPPROTO_IPV6, ipv4 ? IP_RECVERR : IPV6_RECVERR,
                   &on, sizeof on) != 0 ||
      ::setsockopt(socket.get(), SOL_SOCKET, SO_TIMESTAMPING, &kStampWhenSent,
                   sizeof kStampWhenSent) != 0 ||
      ::bind(socket.get(), &from.any, sizeof from) != 0) {
    return text::system_error("cannot open a socket", errno);
  }
  if (::sendto(socket.get(), "", 0, 0, &to.any, sizeof to) == 0)
    return NeighbourProbe{std::move(socket)};
  const int error = errno;
  // A firewall may stop this datagram, and yet let the MAD through.
  if (error == EPERM) return NeighbourProbe{os::Descriptor{}};
  Error unsent = text::system_error(fmt::format("cannot send to {}", path.remote_gid), error);
  // A broadcast address gives EACCES, and a full neighbour table one of the others.
  if (error != ENOBUFS && error != EINVAL) unsent.code = ErrorCode::kNoPath;
  return unsent;
}

NeighbourProbe::State NeighbourProbe::state() const {
  if (!socket_) return State::kKnown;
  int queued = 0;
  if (::ioctl(socket_.get(), SIOCOUTQ, &queued) == 0 && queued > 0) return State::kWaiting;
  return has_stamp(socket_) ? State::kKnown : State::kAbsent;
}

}  // namespace fpgacm::host
