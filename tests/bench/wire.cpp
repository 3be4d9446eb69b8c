#include "bench/wire.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

namespace fpgacm::bench {
namespace {

os::Descriptor new_network() {
  const Inside comes_back{current_network()};
  require(::unshare(CLONE_NEWNET) == 0, "this user may make a network namespace");
  return current_network();
}

void shell_in(const os::Descriptor& network, const std::string& commands) {
  const Inside inside{network};
  must(test::run({{"sh", "-ec", commands}}));
}

// As on a veth pair, TCP and UDP both cross it in pieces of up to 64 KiB.
os::Descriptor make_tun(const os::Descriptor& network) {
  constexpr unsigned kUdpSegmentation = 0x60;  // TUN_F_USO4 and TUN_F_USO6, from Linux 6.2.
  const Inside inside{network};
  os::Descriptor tun{::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  ifreq request{.ifr_ifrn = {"wire"}};
  request.ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR;
  require(::ioctl(tun.get(), TUNSETIFF, &request) == 0, "a tun device can be made");
  require(::ioctl(tun.get(), TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4 | kUdpSegmentation) == 0,
          "a tun device can segment UDP, as from Linux 6.2");
  return tun;
}

/// One direction. It drops nothing: if it is full, packets wait in the tun device's queue.
class DelayLine {
 public:
  DelayLine(int from, int to, Clock::duration delay) : from_(from), to_(to), delay_(delay) {}

  /// Returns when the next packet is due.
  Clock::time_point advance() {
    for (int i = 0; i < kPacketsATurn && take_one();) ++i;
    for (int i = 0; i < kPacketsATurn && next_due() <= Clock::now(); ++i) pass_one();
    return next_due();
  }

 private:
  static constexpr int kPacketsATurn = 8;
  static constexpr std::size_t kLongestPacket = 66'000;
  static constexpr std::size_t kMostPackets = 4096;

  struct Held {
    std::vector<std::uint8_t> buffer;
    std::size_t size;
    Clock::time_point due;
  };

  [[nodiscard]] Clock::time_point next_due() const {
    return held_.empty() ? Clock::time_point::max() : held_.front().due;
  }

  bool take_one() {
    if (held_.size() == kMostPackets) return false;
    if (spare_.empty()) spare_.emplace_back(kLongestPacket);
    const ssize_t size = ::read(from_, spare_.back().data(), kLongestPacket);
    if (size <= 0) return false;
    held_.push_back(
        {std::move(spare_.back()), static_cast<std::size_t>(size), Clock::now() + delay_});
    spare_.pop_back();
    return true;
  }

  void pass_one() {
    Held& packet = held_.front();
    require(::write(to_, packet.buffer.data(), packet.size) > 0, "the relay passes a packet on");
    spare_.push_back(std::move(packet.buffer));
    held_.pop_front();
  }

  int from_;
  int to_;
  Clock::duration delay_;
  std::deque<Held> held_;
  std::vector<std::vector<std::uint8_t>> spare_;
};

void relay(const std::stop_token& stop, const os::Descriptor& a, const os::Descriptor& b,
           Clock::duration delay) {
  constexpr Clock::duration kLongestSleep = std::chrono::milliseconds{50};
  DelayLine there{a.get(), b.get(), delay};
  DelayLine back{b.get(), a.get(), delay};
  std::array<pollfd, 2> tuns{{{a.get(), POLLIN, 0}, {b.get(), POLLIN, 0}}};
  while (!stop.stop_requested()) {
    const Clock::time_point due = std::min(there.advance(), back.advance());
    const std::chrono::nanoseconds left = std::min(due - Clock::now(), kLongestSleep);
    const timespec timeout{.tv_nsec = left.count()};
    if (left.count() > 0) ::ppoll(tuns.data(), tuns.size(), &timeout, nullptr);
  }
}

}  // namespace

os::Descriptor current_network() {
  return os::Descriptor{::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)};
}

Inside::Inside(const os::Descriptor& network) : before_(current_network()) {
  require(::setns(network.get(), CLONE_NEWNET) == 0, "this user may enter a network namespace");
}

Inside::~Inside() { ::setns(before_.get(), CLONE_NEWNET); }

Wire::Wire(int mtu, std::chrono::milliseconds round_trip)
    : host_(new_network()), boards_(new_network()) {
  const bool delays = round_trip.count() > 0;
  os::Descriptor hosts_tun = delays ? make_tun(host_) : os::Descriptor{};
  os::Descriptor boards_tun = delays ? make_tun(boards_) : os::Descriptor{};
  if (!delays) {
    shell_in(host_, fmt::format("ip link add wire type veth peer name wire netns /proc/{}/fd/{}",
                                ::getpid(), boards_.get()));
  }
  const std::string up = fmt::format("ip link set wire mtu {} txqueuelen 10000 up", mtu);
  shell_in(host_, "ip address add 192.0.2.100/24 dev wire; " + up);
  shell_in(boards_,
           fmt::format("for n in $(seq {}); do ip address add 192.0.2.$n/24 dev wire; done; {}",
                       kMostBoards, up));
  if (!delays) return;
  relay_ = std::jthread{relay, std::move(hosts_tun), std::move(boards_tun),
                        Clock::duration{round_trip} / 2};
}

}  // namespace fpgacm::bench
