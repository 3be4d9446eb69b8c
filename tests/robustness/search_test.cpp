// Every order of delivery, loss, repeat, time-out and disconnect for one connection between the
// real engine and the real responder. The bound: one CM retry a message, and FPGACM_SEARCH_REPEATS
// copies.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <unordered_set>
#include <vector>

#include "cm/engine.hpp"
#include "fpga_ref/responder.hpp"

namespace fpgacm::test {
namespace {

constexpr std::array kSearchedServices{kDefaultService};
constexpr Path kSearchedPath{.local_lid = Lid{1}, .remote_lid = Lid{2}};

enum class Stage : std::uint8_t { kNew, kOpening, kOpen, kClosed, kGaveUp };

struct Flight {
  bool to_device = false;
  mad::Mad mad{};

  friend auto operator<=>(const Flight&, const Flight&) = default;
};

// It owns no memory outside itself, so its bytes, put back at the same address, are the same world.
struct Pair {
  Pair() {
    handle = *engine.connect(
        now, {.path = kSearchedPath, .qp = {.qpn = Qpn{7}}, .timers = {.max_retries = 1}});
    drain();
  }

  void deliver(Flight flight) {
    if (flight.to_device) {
      device.handle({kSearchedPath.reversed(), {}, {}, flight.mad});
    } else {
      engine.handle_datagram(now, {kSearchedPath, {}, {}, flight.mad});
    }
  }

  Flight take(std::size_t index) {
    const Flight flight = flights[index];
    flights[index] = flights[--in_flight];
    return flight;
  }

  void drain() {
    while (const auto event = engine.poll_event()) note(*event);
    while (const auto event = device.poll_event()) note(*event);
    while (const auto out = engine.poll_transmit()) flights.at(in_flight++) = {true, out->mad};
    while (const auto out = device.poll_transmit()) flights.at(in_flight++) = {false, out->mad};
    std::sort(flights.begin(), flights.begin() + in_flight);
  }

  void note(const cm::Event& event) {
    using Kind = cm::Event::Kind;
    const bool orderly = event.cause == cm::Cause::kLocal || event.cause == cm::Cause::kRemote;
    EXPECT_EQ(host_stage, event.kind == Kind::kDisconnected ? Stage::kOpen : Stage::kOpening);
    if (event.kind == Kind::kReply) {
      host_qp = *engine.attributes(handle);
      EXPECT_TRUE(engine.confirm(handle));
    }
    if (event.kind == Kind::kEstablished) host_stage = Stage::kOpen;
    if (event.kind == Kind::kFailed) host_stage = Stage::kGaveUp;
    if (event.kind == Kind::kDisconnected) host_stage = orderly ? Stage::kClosed : Stage::kGaveUp;
  }

  void note(const ref::Event& event) {
    if (event.kind == ref::EventKind::kOpened) {
      EXPECT_TRUE(device_stage != Stage::kOpening && device_stage != Stage::kOpen);
      device_stage = Stage::kOpening;
    } else if (event.kind == ref::EventKind::kEstablished) {
      EXPECT_EQ(std::exchange(device_stage, Stage::kOpen), Stage::kOpening);
      EXPECT_EQ(std::tie(event.qp.rq_psn, event.qp.sq_psn, event.qp.qp_num, event.qp.dest_qp_num),
                std::tie(host_qp.sq_psn, host_qp.rq_psn, host_qp.dest_qp_num, host_qp.qp_num));
    } else {
      const bool orderly =
          device_stage == Stage::kOpen && (event.cause == ref::Cause::kPeerDisconnected ||
                                           event.cause == ref::Cause::kDisconnected);
      device_stage = orderly ? Stage::kClosed : Stage::kGaveUp;
      device_gave_up = device_gave_up || !orderly;
    }
  }

  // All that the future depends on. Either timer may fire at any point, so the clocks are left out.
  [[nodiscard]] std::string key() const {
    const cm::Slot& ours = storage.slots[0];
    const ref::Slot& theirs = slots[0];
    std::string key;
    const auto add = [&](const auto&... values) {
      (key.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
    };
    add(ours.state, ours.retries_left, ours.remote_id, ours.closing, theirs.state,
        theirs.retries_left, theirs.comm_id, host_stage, device_stage, device_gave_up, repeats_left,
        lost_any);
    for (std::size_t i = 0; i < in_flight; ++i) {
      add(flights[i].to_device, flights[i].mad[17]);
      key.append(reinterpret_cast<const char*>(&flights[i].mad[mad::Header::kSize]), 12);
    }
    return key;
  }

  void check_if_quiet() const {
    if (in_flight > 0 || engine.next_deadline() != kNever ||
        device.ticks_until_due() != ref::kNeverDue)
      return;
    const bool host_open = host_stage == Stage::kOpen;
    const bool device_open = device_stage == Stage::kOpen;
    EXPECT_TRUE(host_stage != Stage::kOpening && device_stage != Stage::kOpening);
    EXPECT_EQ(engine.slots_in_use(), host_open ? 1U : 0U);
    EXPECT_EQ(device.idle(), !device_open);
    // They may differ only if a side gave up, and its last word was lost.
    EXPECT_TRUE(host_open == device_open ||
                (lost_any && (host_open ? device_gave_up : host_stage == Stage::kGaveUp)));
  }

  cm::FixedStorage<1, 4, 1> storage;
  cm::Engine engine{{.ca_guid = Guid{1}, .patience = kNever}, storage.view()};
  std::array<ref::Slot, 1> slots;
  ref::Responder device{{.ca_guid = Guid{2}, .services = kSearchedServices}, slots};
  cm::Handle handle;
  Time now{};
  std::array<Flight, 24> flights;
  std::size_t in_flight = 0;
  int repeats_left = 0;
  bool lost_any = false;
  Stage host_stage = Stage::kOpening;
  Stage device_stage = Stage::kNew;
  bool device_gave_up = false;
  QpAttributes host_qp;
};

// False if the move is not possible here.
bool make_move(Pair& pair, std::size_t move) {
  if (move == 0 && pair.engine.next_deadline() == kNever) return false;
  if (move == 0) pair.engine.handle_timeout(pair.now = pair.engine.next_deadline());
  if (move == 1) pair.device.tick(pair.device.ticks_until_due());
  if (move == 2) return static_cast<bool>(pair.engine.close(pair.now, pair.handle));
  if (move == 3) return pair.device.disconnect(0);
  if (move < 4) return true;
  const std::size_t index = (move - 4) / 3;
  if ((move - 4) % 3 == 0) pair.deliver(pair.take(index));
  if ((move - 4) % 3 == 1) pair.take(index), pair.lost_any = true;
  if ((move - 4) % 3 == 2 && pair.repeats_left-- == 0) return false;
  if ((move - 4) % 3 == 2) pair.deliver(pair.flights[index]);
  return true;
}

void explore(Pair& pair, std::unordered_set<std::string>& seen) {
  if (testing::Test::HasFailure() || !seen.insert(pair.key()).second) return;
  pair.check_if_quiet();
  std::vector<char> saved(sizeof(Pair));
  std::memcpy(saved.data(), static_cast<void*>(&pair), sizeof(Pair));
  const std::size_t moves = 4 + 3 * pair.in_flight;
  for (std::size_t move = 0; move < moves && !testing::Test::HasFailure(); ++move) {
    if (make_move(pair, move)) {
      pair.drain();
      explore(pair, seen);
    }
    if (testing::Test::HasFailure()) std::printf("reached by move %zu\n", move);
    std::memcpy(static_cast<void*>(&pair), saved.data(), sizeof(Pair));
  }
}

TEST(Search, OneConnectionHoldsInEveryOrderOfEvents) {
  Pair pair;
  if (const char* repeats = std::getenv("FPGACM_SEARCH_REPEATS"))
    pair.repeats_left = std::stoi(repeats);
  std::unordered_set<std::string> seen;
  explore(pair, seen);
  std::printf("%zu states\n", seen.size());
  EXPECT_GT(seen.size(), 1000U);
}

}  // namespace
}  // namespace fpgacm::test
