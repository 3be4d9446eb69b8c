// How soon an inlet on udp acknowledges a SEND that finds it idle. The peer is a bare answer, from
// a thread that blocks in recv(2).
#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <vector>

#include <fpgacm/inlet.hpp>

#include "bench/sockets.hpp"
#include "bench/stream_ends.hpp"
#include "mad/syndrome.hpp"
#include "port/routes.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::uint32_t kSends = 5000;
constexpr std::chrono::microseconds kIdleBetween{200};

/// The board spins while it waits, as gateware would.
void time_answers(benchmark::State& state, const Wire& wire, Qpn qpn) {
  const Path path{.local_gid = Wire::board(0), .remote_gid = Wire::kHost, .hop_limit = 64};
  const os::Descriptor socket = bound_socket(wire.boards_side(), SOCK_DGRAM, path.local_gid);
  set_option(socket, IPPROTO_IP, IP_MTU_DISCOVER, int{IP_PMTUDISC_DO});
  const port::SocketAddress host = port::socket_address(AF_INET, Wire::kHost, mad::kRoceV2Port);
  const std::vector<std::uint8_t> payload(1024, 1);
  mad::Octets<mad::kMaxFrameSize> buffer;
  std::vector<double> waits;
  for (std::uint32_t i = 0; i < kSends; ++i) {
    const mad::Packet send{
        .path = path,
        .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kSendOnly),
                .destination_qp = qpn,
                .psn = Psn{i}},
        .payload = payload};
    const Bytes datagram =
        Bytes{*mad::encode_frame({mad::Link::kRoceV2, mad::kRoceV2Port}, send, buffer)}.subspan(
            mad::link_headers_size(mad::Link::kRoceV2, path));
    const auto start = Clock::now();
    ::sendto(socket.get(), datagram.data(), datagram.size(), 0, &host.any, sizeof host);
    while (::recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT) < 0)
      require(Clock::now() < start + kLongestSilence, "each SEND is answered");
    waits.push_back(seconds_since(start) * 1e6);
    require(mad::syndrome::is_ack(buffer[mad::Bth::kSize]), "the answer is an ACK");
    for (const auto next = Clock::now() + kIdleBetween; Clock::now() < next;) {
    }
  }
  std::ranges::sort(waits);
  state.SetIterationTime(waits[kSends / 2] / 1e6);
  state.counters["median_us"] = waits[kSends / 2];
  state.counters["p999_us"] = waits[kSends - kSends / 1000];
}

// The chunks wait in the queue, so that no reader competes for the two CPUs.
void by_inlet(benchmark::State& state, const Wire& wire, bool spins) {
  Host host =
      must(Host::open({.backend = Backend::kUdp, .bind = Wire::kHost, .workers_spin = spins}));
  Inlet inlet = must(host.inlet(Wire::board(0), {.peer_qpn = Qpn{0x100}}));
  const Stream stream = must(inlet.start());
  time_answers(state, wire, inlet.qpn());
  require(stream.status().ring_fill == std::uint64_t{kSends} * 1024, "all has arrived");
}

void by_sleeping_worker(benchmark::State& state, const Wire& wire) { by_inlet(state, wire, false); }
void by_spinning_worker(benchmark::State& state, const Wire& wire) { by_inlet(state, wire, true); }

void by_bare_socket(benchmark::State& state, const Wire& wire) {
  const os::Descriptor socket = bound_socket(wire.hosts_side(), SOCK_DGRAM, Wire::kHost);
  const port::SocketAddress board = port::socket_address(AF_INET, Wire::board(0), mad::kRoceV2Port);
  const std::jthread answerer{[&] {
    mad::Octets<mad::kMaxFrameSize> buffer;
    const mad::Octets<20> ack{};
    for (std::uint32_t i = 0; i<kSends&& ::recv(socket.get(), buffer.data(), buffer.size(), 0)> 0;
         ++i)
      ::sendto(socket.get(), ack.data(), ack.size(), 0, &board.any, sizeof board);
  }};
  time_answers(state, wire, Qpn{2});
}

[[maybe_unused]] const bool kAckRows = [] {
  add_on_wire("acks/sleeping", by_sleeping_worker)->Args({1500, 0});
  add_on_wire("acks/spinning", by_spinning_worker)->Args({1500, 0});
  add_on_wire("acks/bare", by_bare_socket)->Args({1500, 0});
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
