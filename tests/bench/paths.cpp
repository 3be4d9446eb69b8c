// How often the SA is asked when a host makes 1,000 connections to one board.
#include <vector>

#include <fpgacm/embedded.hpp>

#include "bench/bench.hpp"

namespace fpgacm::bench {
namespace {

void connect_to_one_guid(benchmark::State& state) {
  constexpr std::size_t kConnections = 1000;
  constexpr Guid kBoard{0x0002c90300a1b2c3};
  while (state.KeepRunning()) {
    EmbeddedFabric fabric;
    must(fabric.add_device(kBoard, {.slots = kConnections}));
    Host host = must(fabric.add_host(Guid{0x10}));
    std::vector<Connection> open;
    while (open.size() < kConnections) open.push_back(must(host.connect(kBoard)));
    for (const Counter& counter : host.counters()) {
      if (counter.name == "sa.requests")
        state.counters["queries"] = static_cast<double>(counter.value);
    }
    require(state.counters["queries"] > 0, "the queries are counted");
  }
}

[[maybe_unused]] const auto* const kPathRows = add_benchmark("paths/ours", connect_to_one_guid)
                                                   -> Iterations(1)
                                                       -> Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fpgacm::bench
