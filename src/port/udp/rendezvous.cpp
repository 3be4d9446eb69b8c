#include "port/udp/rendezvous.hpp"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <set>

#include "os/sleep.hpp"
#include "os/threads.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

// The number is that of the table's layout and of the steering: change it with either.
std::string name_prefix() { return fmt::format("fpgacm-udp-1/{}/", ::geteuid()); }

os::UninheritedDescriptor unix_socket() {
  return os::UninheritedDescriptor{
      os::Descriptor{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)}};
}

// `call` is bind or connect.
bool call_with_name(auto call, int socket, const std::string& name) {
  union {
    sockaddr_un local{.sun_family = AF_UNIX};
    sockaddr any;
  } address;
  const std::size_t size = name.copy(&address.local.sun_path[1], sizeof(sockaddr_un::sun_path) - 1);
  return call(socket, &address.any,
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size)) == 0;
}

bool peer_is(uid_t user, int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == user;
}

// In a user namespace, every user that it does not map has one and the same number.
bool can_tell_users_apart() {
  uid_t unmapped = 65534;
  std::ifstream{"/proc/sys/kernel/overflowuid"} >> unmapped;
  if (::geteuid() != unmapped) return true;
  std::array<std::uint64_t, 3> range{};
  std::ifstream{"/proc/self/uid_map"} >> range[0] >> range[1] >> range[2];
  return range[2] == std::uint32_t{0xffff'ffff};
}

}  // namespace

Error sharer_is_stuck() {
  return {ErrorCode::kCmClassTaken, "UDP port 4791 is held by an fpgacm that does not answer",
          "If it is stopped, resume it or end it: `ss -uap 'sport = 4791'` shows which it is"};
}

std::unique_ptr<Rendezvous> Rendezvous::open(const Gid& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(AF_INET6, address.bytes.data(), text.data(), text.size());
  std::random_device entropy;
  const std::string name =
      fmt::format("{}{}/{:08x}{:08x}", name_prefix(), text.data(), entropy(), entropy());
  auto rendezvous = std::make_unique<Rendezvous>(unix_socket());
  const int socket = rendezvous->listener_.get();
  const bool is_open = can_tell_users_apart() && rendezvous->stop_.descriptor() >= 0 &&
                       call_with_name(::bind, socket, name) && ::listen(socket, SOMAXCONN) == 0;
  return is_open ? std::move(rendezvous) : nullptr;
}

std::vector<Rendezvous::Name> Rendezvous::list() {
  if (!can_tell_users_apart()) return {};
  const std::string prefix = name_prefix();
  const std::string marker = " @" + prefix;
  std::set<Name> names;
  std::ifstream sockets{"/proc/thread-self/net/unix"};
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t start = line.find(marker);
    if (start == std::string::npos) continue;
    const std::string rest = line.substr(start + marker.size());
    Name name{.text = prefix + rest};
    const std::string address = rest.substr(0, rest.find('/'));
    if (::inet_pton(AF_INET6, address.c_str(), name.address.bytes.data()) == 1) names.insert(name);
  }
  return {names.begin(), names.end()};
}

Result<Rendezvous::Joined> Rendezvous::join(const Name& name, int tries) {
  const os::UninheritedDescriptor connection = unix_socket();
  while (!call_with_name(::connect, connection.get(), name.text)) {
    if (errno != EAGAIN || --tries <= 0) return Joined{};
    std::this_thread::yield();
  }
  if (!peer_is(::geteuid(), connection.get())) return Joined{};
  const Time deadline = os::steady_now() + kSharerTimeout;
  os::Woken woken = os::Woken::kSignal;
  while (woken == os::Woken::kSignal) {
    woken = os::wait_readable(std::array{connection.get()}, deadline);
  }
  if (woken == os::Woken::kDeadline) return sharer_is_stuck();
  auto descriptors = os::receive_descriptors(connection.get());
  if (descriptors.empty() && errno == ECONNRESET) return Joined{};
  Joined joined;
  if (!descriptors.empty()) {
    joined.rendezvous = std::make_unique<Rendezvous>(std::move(descriptors.back()));
    descriptors.pop_back();
    if (joined.rendezvous->stop_.descriptor() >= 0) {
      joined.table = SocketTable::adopt(std::move(descriptors));
    }
  }
  if (!joined.table) return text::system_error("cannot share UDP port 4791", errno);
  return joined;
}

void Rendezvous::serve(const SocketTable& table) {
  thread_ = os::start_thread([this, &table, user = ::geteuid()] {
    ::pthread_setname_np(::pthread_self(), "fpgacm-share");
    accept_until_stopped(table, user);
  });
}

void Rendezvous::accept_until_stopped(const SocketTable& table, uid_t user) const {
  constexpr int kRestMilliseconds = 20;
  std::array<pollfd, 2> watched{{{stop_.descriptor(), POLLIN, 0}, {listener_.get(), POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), -1) <= 0 || watched[0].revents == 0) {
    const os::Descriptor connection{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (connection && peer_is(user, connection.get())) {
      table.send_to(connection.get(), listener_.get());
    } else if (!connection && errno != EAGAIN) {
      ::poll(watched.data(), 1, kRestMilliseconds);  // Out of descriptors: do not spin.
    }
  }
}

void Rendezvous::stop() {
  if (!thread_.joinable()) return;
  if (origin_.is_inherited()) return os::leak(std::move(thread_));
  stop_.wake();
  thread_.join();
}

}  // namespace fpgacm::port
