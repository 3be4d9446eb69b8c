// A slow reader is offered twice what it can take, by a board that runs free or obeys credits.
#include <cstdint>
#include <vector>

#include "bench/stream_ends.hpp"

namespace fpgacm::bench {
namespace {

// Each byte's work waits for that of the last, so it takes the same cycles whatever the caches
// hold. It is slow enough that one more core carries both the sender and the worker.
[[gnu::noinline]] void digest(Bytes bytes) {
  constexpr std::uint64_t kOdd = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t hash = 0;
  for (const std::uint8_t byte : bytes) {
    hash = (hash ^ byte) * kOdd;
    hash = (hash ^ hash >> 29U) * kOdd;
    hash = (hash ^ hash >> 32U) * kOdd;
  }
  benchmark::DoNotOptimize(hash);
}

/// In bytes a second, with a core to itself.
double readers_capacity() {
  const std::vector<std::uint8_t> bytes(std::size_t{16} << 20U, 1);
  const double start = cpu_seconds();
  digest(bytes);
  return static_cast<double>(bytes.size()) / (cpu_seconds() - start);
}

template <bool kRunsFree>
void slow_reader(benchmark::State& state, const Wire& wire) {
  const double capacity = readers_capacity();
  const auto offer = std::to_string(static_cast<std::uint64_t>(2 * capacity));
  const auto boards = start_boards(wire, {"--send-pattern", "--rate", offer});
  Host host = open_host();
  Stream stream =
      must(host.receive(Wire::board(0), {.free_running = kRunsFree, .allow_gaps = true}));
  require(stream.status().free_running == kRunsFree, "the board runs as it was asked to");
  const auto start = Clock::now();
  std::uint64_t reached = 0;
  const Flow intact = measure([&] {
    Chunk chunk = must(stream.next(kLongestSilence));
    require(!stream.ended(), "the stream goes on");
    const std::size_t size = chunk.bytes().size();
    reached = chunk.offset() + size;
    digest(chunk.bytes());
    return chunk.give_back() ? size : 0;
  });
  report_rate(state, intact);
  if (kRunsFree) {
    state.counters["offered"] = static_cast<double>(reached) / seconds_since(start) / capacity;
  }
}

[[maybe_unused]] const bool kOverrunRows = [] {
  add_on_wire("overrun/free", slow_reader<true>)->Args({9000, 0});
  add_on_wire("overrun/credits", slow_reader<false>)->Args({9000, 0});
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
