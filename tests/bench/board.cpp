// What a stream costs the receiver when it comes as a real board sends it, beside a loop that only
// calls recvmmsg. On a veth pair the kernel's receive path runs on the sender's time, for both
// alike.
#include <sched.h>

#include <algorithm>
#include <limits>

#include "bench/child.hpp"
#include "bench/socket_board.hpp"
#include "bench/stream_ends.hpp"

namespace fpgacm::bench {
namespace {

constexpr double kFullSpeed = std::numeric_limits<double>::infinity();

/// A real board takes none of the host's CPUs. So while this lives, one is kept for the board, and
/// this thread and those that it starts have the rest.
class ReservedCpu {
 public:
  ReservedCpu() {
    require(::sched_getaffinity(0, sizeof all_, &all_) == 0 && CPU_COUNT(&all_) >= 2,
            "there is a CPU for the board, and one for the host");
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &all_)) --last;
    CPU_SET(last, &reserved_);
    cpu_set_t rest{};
    CPU_XOR(&rest, &all_, &reserved_);
    move_to(rest);
  }
  ReservedCpu(const ReservedCpu&) = delete;
  ReservedCpu& operator=(const ReservedCpu&) = delete;
  ~ReservedCpu() { ::sched_setaffinity(0, sizeof all_, &all_); }

  void take() const { move_to(reserved_); }

 private:
  static void move_to(const cpu_set_t& cpus) {
    require(::sched_setaffinity(0, sizeof cpus, &cpus) == 0, "a thread can be pinned");
  }

  cpu_set_t all_{};
  cpu_set_t reserved_{};
};

Flow stream_from_board(const Wire& wire, Mtu mtu, double pace) {
  const ReservedCpu cpu;
  SocketBoard board{wire, pace};
  const Child child{[&] {
    cpu.take();
    board.serve();
  }};
  Host host = open_host();
  Stream stream = must(host.receive(Wire::board(0)));
  const auto info = stream.info();
  require(info && info->qp.path.mtu == mtu, "the stream has the bare loop's MTU");
  return measure([&] { return take_chunk(stream); });
}

Flow bare_loop(const Wire& wire, Mtu mtu, double pace) {
  constexpr unsigned kBatch = 32;
  const ReservedCpu cpu;
  const os::Descriptor socket = bound_socket(wire.hosts_side(), SOCK_DGRAM, Wire::kHost);
  set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, 8 << 20);
  SocketBoard board{wire, pace};
  const Child child{[&] {
    cpu.take();
    board.send_unasked(mtu);
  }};
  Messages in{kBatch};
  return measure([&] {
    const int count = ::recvmmsg(socket.get(), in.headers.data(), kBatch, MSG_WAITFORONE, nullptr);
    require(count > 0, "the board's packets reach the bare loop");
    return static_cast<std::size_t>(count) * mtu_bytes(mtu);
  });
}

// The slower that packets come, the more each costs, since fewer share a wake-up. So the two are
// compared at one pace, a little below what the slower of them can have.
void both(benchmark::State& state, const Wire& wire) {
  const Mtu mtu = port::roce_mtu(static_cast<int>(state.range(0)));
  const Flow fastest = stream_from_board(wire, mtu, kFullSpeed);
  const double pace = 0.9 * std::min(fastest.rate(), bare_loop(wire, mtu, kFullSpeed).rate());
  const Flow ours = stream_from_board(wire, mtu, pace);
  const Flow bare = bare_loop(wire, mtu, pace);
  report_rate_and_cpu(state, fastest);
  report_rate_and_cpu(state, ours, "paced_");
  report_rate_and_cpu(state, bare, "bare_");
  state.counters["pace_match"] = std::min(ours.rate() / bare.rate(), bare.rate() / ours.rate());
}

[[maybe_unused]] const auto* const kBoardRows =
    add_on_wire("board/both", both) -> ArgsProduct({{9000, 1500}, {0}});

}  // namespace
}  // namespace fpgacm::bench
