// Two engines, back to back in memory, with many connections open. Each turn closes a few at random
// and makes as many new ones. A time covers both ends.
#include "cm/engine.hpp"

#include <cstdlib>
#include <new>
#include <vector>

#include "bench/bench.hpp"

namespace fpgacm::bench {
namespace {

std::size_t allocations = 0;

struct End {
  End(Guid guid, std::size_t size)
      : slots(size),
        links(size),
        engine({guid, guid.value}, {slots, links, outbox, events, services}) {}

  std::vector<cm::Slot> slots;
  std::vector<cm::Links> links;
  std::array<mad::Datagram, 8> outbox;
  std::array<cm::Event, 8> events;
  std::array<ServiceId, 1> services;
  cm::Engine engine;
};

class Pair {
 public:
  static constexpr std::size_t kTurn = 50;

  explicit Pair(std::size_t open) : active_(Guid{1}, open), passive_(Guid{2}, open) {
    require(static_cast<bool>(passive_.engine.listen(kDefaultService)), "the engine listens");
    while (open_.size() < open) open_.push_back(connect());
  }

  void close_some() {
    for (std::size_t i = 0; i < kTurn; ++i) {
      std::swap(open_[random_.next() % open_.size()], open_.back());
      require(static_cast<bool>(active_.engine.close(now_, open_.back())), "a connection closes");
      open_.pop_back();
      settle();
    }
    now_ += std::chrono::seconds{10};
    for (cm::Engine* engine : {&active_.engine, &passive_.engine}) {
      engine->handle_timeout(now_);
      require(engine->slots_in_use() == open_.size(), "TimeWait has passed");
    }
  }

  void connect_some() {
    for (std::size_t i = 0; i < kTurn; ++i) open_.push_back(connect());
  }

  [[nodiscard]] std::size_t bytes() const {
    return sizeof active_ + active_.slots.size() * (sizeof(cm::Slot) + sizeof(cm::Links));
  }

 private:
  cm::Handle connect() {
    qpn_.value = qpn_.value % (Qpn::kMax - 2) + 1;
    const Path path{.local_lid = Lid{1}, .remote_lid = Lid{2}, .packet_lifetime = 16};
    const auto handle = active_.engine.connect(now_, {.path = path, .qp = local_qp()});
    require(static_cast<bool>(handle), "a slot is free");
    settle();
    require(active_.engine.state(*handle) == cm::State::kEstablished, "the handshake completes");
    return *handle;
  }

  void settle() {
    while (turn(active_.engine, passive_.engine) && turn(passive_.engine, active_.engine)) {
    }
  }

  // Whether anything was sent.
  bool turn(cm::Engine& from, cm::Engine& to) {
    while (const auto event = from.poll_event()) {
      if (event->kind == cm::Event::Kind::kRequest) {
        require(static_cast<bool>(from.accept(now_, event->connection, local_qp())), "it accepts");
      } else if (event->kind == cm::Event::Kind::kReply) {
        require(static_cast<bool>(from.confirm(event->connection)), "it confirms");
      }
    }
    auto datagram = from.poll_transmit();
    if (!datagram) return false;
    datagram->path = datagram->path.reversed();
    to.handle_datagram(now_, *datagram);
    return true;
  }

  [[nodiscard]] cm::LocalQp local_qp() const { return {.qpn = Qpn{qpn_.value + 1}}; }

  End active_;
  End passive_;
  std::vector<cm::Handle> open_;
  mad::Random random_{1};
  Qpn qpn_;
  Time now_{};
};

void with_many_open(benchmark::State& state) {
  const auto open = static_cast<std::size_t>(state.range(0));
  const std::size_t at_start = allocations;
  Pair pair{open};
  const std::size_t once_built = allocations;
  require(once_built > at_start, "allocations are counted");
  std::size_t while_running = 0;
  double closing = 0;
  while (state.KeepRunningBatch(Pair::kTurn)) {
    const std::size_t before = allocations;
    auto start = Clock::now();
    pair.close_some();
    closing += seconds_since(start);
    start = Clock::now();
    pair.connect_some();
    state.SetIterationTime(seconds_since(start));
    while_running += allocations - before;
  }
  state.counters["teardown_ns"] = closing * 1e9 / static_cast<double>(state.iterations());
  state.counters["allocations"] = static_cast<double>(while_running);
  state.counters["bytes"] = static_cast<double>(pair.bytes()) / static_cast<double>(open);
}

[[maybe_unused]] const auto* const kEngineRows =
    add_benchmark("engine/open", with_many_open) -> Arg(1'000) -> Arg(100'000) -> UseManualTime()
        -> Iterations(500'000) -> Repetitions(kRuns);

}  // namespace
}  // namespace fpgacm::bench

// Not inlined, or GCC takes the free for a mismatch with the new.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++fpgacm::bench::allocations;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}
