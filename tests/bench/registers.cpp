// One register is read again and again from `fpgacm device` over loopback. The peer is a bare
// exchange of datagrams of the same sizes, between two processes that block in recv(2).
#include <sys/socket.h>

#include <array>

#include <fpgacm/control.hpp>

#include "bench/child.hpp"
#include "os/descriptor.hpp"
#include "port/routes.hpp"
#include "support/events.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::uint32_t kRoundTrips = 50'000;
constexpr Gid kReader = Gid::from_ipv4(0x7f2f'5c01);  // 127.47.92.1
constexpr Gid kAnswerer = Gid::from_ipv4(0x7f2f'5c02);
constexpr std::size_t kRequestSize = 32;
constexpr std::size_t kResponseSize = 24;

void time_round_trips(benchmark::State& state, const std::function<void()>& round_trip) {
  while (state.KeepRunning()) {
    const auto start = Clock::now();
    for (std::uint32_t i = 0; i < kRoundTrips; ++i) round_trip();
    const double seconds = seconds_since(start);
    state.SetIterationTime(seconds);
    state.counters["us"] = seconds * 1e6 / kRoundTrips;
  }
}

void read_a_register(benchmark::State& state) {
  const auto device = test::listening({{FPGACM_PROGRAM, "device", "--registers", "4K",
                                        "--transport", "udp", "--bind", to_string(kAnswerer)}});
  Host host = must(Host::open({.backend = Backend::kUdp, .bind = kReader}));
  Control board = must(host.control(kAnswerer));
  must(board.write_word(0x10, 0xc0ffee));
  time_round_trips(
      state, [&] { require(must(board.read_word(0x10)) == 0xc0ffee, "the register is read"); });
}

os::Descriptor socket_between(const Gid& own, const Gid& peer) {
  os::Descriptor socket{::socket(AF_INET, SOCK_DGRAM, 0)};
  const port::SocketAddress from = port::socket_address(AF_INET, own, 4792);
  const port::SocketAddress to = port::socket_address(AF_INET, peer, 4792);
  require(::bind(socket.get(), &from.any, sizeof from) == 0 &&
              ::connect(socket.get(), &to.any, sizeof to) == 0,
          "a socket opens");
  return socket;
}

void exchange_datagrams(benchmark::State& state) {
  const os::Descriptor ours = socket_between(kReader, kAnswerer);
  const os::Descriptor theirs = socket_between(kAnswerer, kReader);
  std::array<char, kRequestSize> bytes{};
  const Child answerer{[&] {
    while (::recv(theirs.get(), bytes.data(), bytes.size(), 0) > 0)
      ::send(theirs.get(), bytes.data(), kResponseSize, 0);
  }};
  time_round_trips(state, [&] {
    require(::send(ours.get(), bytes.data(), kRequestSize, 0) > 0 &&
                ::recv(ours.get(), bytes.data(), bytes.size(), 0) > 0,
            "a datagram is answered");
  });
}

[[maybe_unused]] const bool kRegisterRows = [] {
  add_benchmark("registers/ours", read_a_register)->Apply(timed_by_itself)->Repetitions(kRuns);
  add_benchmark("registers/bare", exchange_datagrams)->Apply(timed_by_itself)->Repetitions(kRuns);
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
