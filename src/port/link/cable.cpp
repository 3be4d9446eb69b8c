#include "port/link/cable.hpp"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <utility>

#include "port/routes.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::port {
namespace {

using Kind = CableName::Kind;

// Long enough for a busy switch to get its turn, and short beside the CM's timers.
constexpr int kWaitForRoomMs = 250;

bool poll_for(int fd, short event, int timeout_ms) {
  pollfd watched{.fd = fd, .events = event};
  return ::poll(&watched, 1, timeout_ms) > 0;
}

Result<os::Descriptor> plug_socket(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  os::Descriptor fd{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (fd && ::connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
    return fd;
  }
  const int error = errno;
  return text::system_error(fmt::format("cannot plug into {}", text::escape(path)), error,
                            "A switch must listen there, on a SOCK_SEQPACKET socket");
}

ifreq request_for(const std::string& interface) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  return request;
}

// Asked first, because attaching to a mistyped name would make a new interface that leads nowhere.
Result<Mtu> tap_mtu(const std::string& name) {
  const os::Descriptor any_socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request = request_for(name);
  if (::ioctl(any_socket.get(), SIOCGIFMTU, &request) == 0) return roce_mtu(request.ifr_mtu);
  const int error = errno;
  return text::system_error(
      fmt::format("cannot find the interface {}", text::quote(name)), error,
      fmt::format("Make it with 'ip tuntap add {} mode tap user $USER'", text::escape(name)));
}

Result<os::Descriptor> plug_tap(const std::string& name) {
  os::Descriptor fd{::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  if (!fd) return text::system_error("cannot open /dev/net/tun", errno);
  ifreq request = request_for(name);
  request.ifr_flags = IFF_TAP | IFF_NO_PI;
  if (::ioctl(fd.get(), TUNSETIFF, &request) == 0) return fd;
  const int error = errno;
  return text::system_error(fmt::format("cannot plug into {}", text::quote(name)), error,
                            "It must be a tap of yours that no other program has open");
}

}  // namespace

Result<CableName> parse_cable(std::string_view text) {
  const std::string_view whole = text::trim(text);
  const bool socket = whole.starts_with("unix:");
  if (!socket && !whole.starts_with("tap:")) {
    return text::invalid_argument(
        fmt::format("the link {} is neither unix:PATH nor tap:NAME", text::quote(text)));
  }
  const std::string_view place = whole.substr(whole.find(':') + 1);
  const std::size_t longest = (socket ? sizeof(sockaddr_un::sun_path) : IFNAMSIZ) - 1;
  if (place.empty() || place.size() > longest) {
    return text::invalid_argument(fmt::format("{} must have 1 to {} bytes, and {} has {}",
                                              socket ? "a socket's path" : "an interface's name",
                                              longest, text::quote(place), place.size()));
  }
  return CableName{socket ? Kind::kUnix : Kind::kTap, std::string{place}};
}

Cable::Cable(Kind kind, std::string name, os::Descriptor fd, Mtu mtu)
    : kind_(kind), name_(std::move(name)), fd_(std::move(fd)), mtu_(mtu) {}

Result<Cable> Cable::plug(const CableName& name) {
  const bool socket = name.kind == Kind::kUnix;
  const Result<Mtu> mtu = socket ? Mtu::k4096 : tap_mtu(name.place);
  if (!mtu) return mtu.error();
  auto fd = socket ? plug_socket(name.place) : plug_tap(name.place);
  if (!fd) return fd.error();
  return Cable{name.kind, (socket ? "unix:" : "tap:") + text::escape(name.place), std::move(*fd),
               *mtu};
}

Cable::Sent Cable::send(Bytes frame) {
  Sent sent = try_to_send(frame);
  // Only once for a far end that has stopped reading, or each frame of a burst would wait in turn.
  if (sent == Sent::kFull && !stalled_ && poll_for(fd_.get(), POLLOUT, kWaitForRoomMs)) {
    sent = try_to_send(frame);
  }
  stalled_ = sent == Sent::kFull;
  return sent;
}

// A pulled cable is left for `receive` to find, after the frames that came before.
Cable::Sent Cable::try_to_send(Bytes frame) {
  const ssize_t size = is_socket() ? ::send(fd_.get(), frame.data(), frame.size(), MSG_NOSIGNAL)
                                   : ::write(fd_.get(), frame.data(), frame.size());
  if (size >= 0) return Sent::kYes;
  return errno == EAGAIN || errno == ENOBUFS ? Sent::kFull : Sent::kLost;
}

Bytes Cable::receive(MutableBytes buffer) {
  if (!fd_) return {};
  const ssize_t size = ::read(fd_.get(), buffer.data(), buffer.size());
  if (size > 0) return buffer.first(static_cast<std::size_t>(size));
  // An empty message reads just as the end does.
  if (size == 0 ? poll_for(fd_.get(), POLLRDHUP, 0) : errno != EAGAIN) fd_.reset();
  return {};
}

Result<> Cable::health() const {
  if (fd_) return {};
  return Error{ErrorCode::kPortDown,
               fmt::format("the cable {} was pulled: {}", name_,
                           is_socket() ? "its other end closed" : "the interface is gone")};
}

}  // namespace fpgacm::port
