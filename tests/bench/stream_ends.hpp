// The two ends of a stream on the udp back end, across a wire.
#pragma once

#include <deque>
#include <string>

#include <fpgacm/stream.hpp>

#include "bench/rate.hpp"
#include "bench/wire.hpp"

namespace fpgacm::bench {

/// Each is `fpgacm device`, with these options for what it sends.
inline std::deque<test::Process> start_boards(const Wire& wire, const test::Arguments& source,
                                              int count = 1) {
  const Inside inside{wire.boards_side()};
  std::deque<test::Process> boards;
  for (int i = 0; i < count; ++i) {
    test::Arguments arguments{FPGACM_PROGRAM, "device", "--transport",
                              "udp",          "--bind", to_string(Wire::board(i)),
                              "--json"};
    arguments.insert(arguments.end(), source.begin(), source.end());
    test::Process& board = boards.emplace_back(test::Launch{arguments});
    if (!board.wait_for_line("listening")) {
      throw std::runtime_error("the board did not start: " + board.stop().err);
    }
  }
  return boards;
}

/// This thread must be on the host's side.
inline Host open_host() {
  return must(Host::open({.backend = Backend::kUdp, .bind = Wire::kHost}));
}

/// Of a stream that has no end and no gaps.
inline std::size_t take_chunk(Stream& stream) {
  const Chunk chunk = must(stream.next(kLongestSilence));
  require(!chunk.bytes().empty() && chunk.gaps().empty(), "the stream goes on, with no gap");
  return chunk.bytes().size();
}

/// A reader with default options takes the first board's stream, and does nothing with it.
inline Flow read_first_board() {
  Host host = open_host();
  Stream stream = must(host.receive(Wire::board(0)));
  return measure([&] { return take_chunk(stream); });
}

/// Registers a benchmark that runs on the host's side of a new wire each time. The caller adds its
/// arguments: the wire's MTU, and its round trip in milliseconds.
inline benchmark::internal::Benchmark* add_on_wire(const std::string& name,
                                                   void (*body)(benchmark::State&, const Wire&)) {
  const auto on_wire = [body](benchmark::State& state) {
    while (state.KeepRunning()) {
      const Wire wire{static_cast<int>(state.range(0)), std::chrono::milliseconds{state.range(1)}};
      const Inside inside{wire.hosts_side()};
      body(state, wire);
    }
  };
  return add_benchmark(name, on_wire)->Apply(timed_by_itself)->Repetitions(kRuns);
}

}  // namespace fpgacm::bench
