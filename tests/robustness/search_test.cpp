// Every order of delivery, loss, repeat, time-out and disconnect for one connection between the
// real engine and the real responder.
//
// The network keeps each message that was ever sent, and may deliver it at any time, any number of
// times, or never. So loss and repeats need no bound. What does is the CM retries of a message, and
// how often copies of the REQ make the device open its slot, since each time brings new IDs.
#include <gtest/gtest.h>

#include <algorithm>
#include <bitset>
#include <cstring>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "cm/engine.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "robustness/setting.hpp"

namespace fpgacm::test {
namespace {

constexpr std::array kSearchedServices{kDefaultService};
constexpr Path kSearchedPath{.local_lid = Lid{1}, .remote_lid = Lid{2}};
constexpr std::size_t kMostOpenings = 6;

enum class Stage : std::uint8_t { kNew, kOpening, kOpen, kClosed, kGaveUp };

struct Flight {
  bool to_device = false;
  mad::Mad mad{};

  friend bool operator==(const Flight&, const Flight&) = default;
};

// A bit for each of the messages that any branch of the search has seen.
using Flights = std::bitset<128>;

template <class... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  return bytes;
}

// It owns no memory outside itself, so its bytes, put back at the same address, are the same world.
struct Pair {
  Pair(std::vector<Flight>& flights, std::uint8_t retries) : known(flights) {
    handle = *engine.connect(
        now, {.path = kSearchedPath, .qp = {.qpn = Qpn{7}}, .timers = {.max_retries = retries}});
    drain();
  }

  void deliver(std::size_t index) {
    unheard.reset(index);
    if (known[index].to_device) {
      device.handle({kSearchedPath.reversed(), {}, {}, known[index].mad});
    } else {
      engine.handle_datagram(now, {kSearchedPath, {}, {}, known[index].mad});
    }
  }

  void post(const Flight& flight) {
    const std::size_t index = std::find(known.begin(), known.end(), flight) - known.begin();
    if (index == known.size()) known.push_back(flight);
    sent.set(index);
    unheard.set(index);
  }

  void drain() {
    while (const auto event = engine.poll_event()) note(*event);
    while (const auto event = device.poll_event()) note(*event);
    while (const auto out = engine.poll_transmit()) post({true, out->mad});
    while (const auto out = device.poll_transmit()) post({false, out->mad});
  }

  void note(const cm::Event& event) {
    using Kind = cm::Event::Kind;
    const bool orderly = event.cause == cm::Cause::kLocal || event.cause == cm::Cause::kRemote;
    EXPECT_EQ(host_stage, event.kind == Kind::kDisconnected ? Stage::kOpen : Stage::kOpening);
    if (event.kind == Kind::kReply) {
      host_qp = *engine.attributes(handle);
      partner = std::find(psns.begin(), psns.end(), host_qp.sq_psn) - psns.begin();
      EXPECT_TRUE(engine.confirm(handle));
    }
    if (event.kind == Kind::kEstablished) host_stage = Stage::kOpen;
    if (event.kind == Kind::kFailed) host_stage = Stage::kGaveUp;
    if (event.kind == Kind::kDisconnected) host_stage = orderly ? Stage::kClosed : Stage::kGaveUp;
  }

  void note(const ref::Event& event) {
    const Stage before = device_stages.at(openings);
    if (event.kind == ref::EventKind::kOpened) {
      EXPECT_TRUE(before != Stage::kOpening && before != Stage::kOpen);
      device_stages.at(++openings) = Stage::kOpening;
      psns.at(openings) = event.qp.rq_psn;
    } else if (event.kind == ref::EventKind::kEstablished) {
      EXPECT_EQ(before, Stage::kOpening);
      EXPECT_EQ(std::tie(event.qp.rq_psn, event.qp.sq_psn, event.qp.qp_num, event.qp.dest_qp_num),
                std::tie(host_qp.sq_psn, host_qp.rq_psn, host_qp.dest_qp_num, host_qp.qp_num));
      device_stages.at(openings) = Stage::kOpen;
    } else {
      EXPECT_TRUE(before == Stage::kOpening || before == Stage::kOpen);
      const bool orderly =
          before == Stage::kOpen && (event.cause == ref::Cause::kPeerDisconnected ||
                                     event.cause == ref::Cause::kDisconnected);
      device_stages.at(openings) = orderly ? Stage::kClosed : Stage::kGaveUp;
    }
  }

  [[nodiscard]] bool host_waits() const { return engine.next_deadline() != kNever; }
  [[nodiscard]] bool device_waits() const { return device.ticks_until_due() != ref::kNeverDue; }

  // All that the future depends on, but for `unheard`. Either timer may fire at any point, so the
  // clocks are left out.
  [[nodiscard]] std::string key() const {
    const cm::Slot& ours = storage.slots[0];
    const ref::Slot& theirs = slots[0];
    return bytes_of(ours.state, ours.local_id, ours.closing, host_waits(), host_stage, partner,
                    host_waits() ? ours.retries_left : 0, theirs.state, theirs.timer,
                    device_waits() ? theirs.retries_left : 0, device_stages, sent);
  }

  // With no timer left, this is the end if all that is unheard was lost.
  void check_at_rest() const {
    const bool host_open = host_stage == Stage::kOpen;
    const bool device_open = device_stages.at(openings) == Stage::kOpen;
    EXPECT_TRUE(host_stage != Stage::kOpening && device_stages.at(openings) != Stage::kOpening);
    EXPECT_EQ(engine.slots_in_use(), host_open ? 1U : 0U);
    EXPECT_EQ(device.idle(), !device_open);
    // They may differ only if a side gave up, and its last word was lost.
    const Stage other = host_open ? device_stages.at(partner) : host_stage;
    EXPECT_TRUE(host_open == device_open || (unheard.any() && other == Stage::kGaveUp));
  }

  std::vector<Flight>& known;
  cm::FixedStorage<1, 4, 1> storage;
  cm::Engine engine{{.ca_guid = Guid{1}, .patience = kNever}, storage.view()};
  std::array<ref::Slot, 1> slots;
  ref::Responder device{{.ca_guid = Guid{2}, .services = kSearchedServices}, slots};
  cm::Handle handle;
  Time now{};
  Flights sent;
  Flights unheard;  ///< Not delivered since they were last sent.
  Stage host_stage = Stage::kOpening;
  QpAttributes host_qp;
  std::size_t partner = 0;  ///< The opening whose REP the host took.
  std::size_t openings = 0;
  std::array<Stage, kMostOpenings + 2> device_stages{};  ///< Of each opening, from 1.
  std::array<Psn, kMostOpenings + 2> psns{};
};

class Explorer {
 public:
  Explorer(std::uint8_t retries, std::size_t most_openings)
      : most_openings_(most_openings), pair_(known_, retries) {}

  void explore() {
    const std::string key = pair_.key();
    if (!seen.insert(key + bytes_of(pair_.unheard)).second) return;
    std::vector<char> saved(sizeof(Pair));
    std::memcpy(saved.data(), static_cast<void*>(&pair_), sizeof(Pair));
    const auto restore = [&] {
      std::memcpy(static_cast<void*>(&pair_), saved.data(), sizeof(Pair));
    };
    // A message that would change nothing may as well be heard now: it can still come again, and
    // with less unheard, the sides have less excuse to differ.
    for (std::size_t index = 0; index < known_.size(); ++index) {
      if (!pair_.unheard[index]) continue;
      const Flights others = Flights{pair_.unheard}.reset(index);
      make(kFirstDelivery + index);
      if (pair_.unheard == others && pair_.key() == key) return follow(kFirstDelivery + index);
      restore();
    }
    if (!pair_.host_waits() && !pair_.device_waits()) {
      pair_.check_at_rest();
      endings.emplace(pair_.host_stage, pair_.device_stages.at(pair_.partner));
    }
    for (std::size_t move = 0; move < kFirstDelivery + known_.size() && !failed(); ++move) {
      if (!make(move)) continue;
      EXPECT_TRUE(move > kDeviceTimer || pair_.key() != key) << "a timer runs for ever";
      if (pair_.openings <= most_openings_) follow(move);
      restore();
    }
  }

  std::unordered_set<std::string> seen;
  std::set<std::pair<Stage, Stage>> endings;

 private:
  enum : std::uint8_t { kHostTimer, kDeviceTimer, kHostCloses, kDeviceCloses, kFirstDelivery };

  static bool failed() { return testing::Test::HasFailure(); }

  // False if the move is not possible here, and then nothing has changed.
  bool make(std::size_t move) {
    if (move == kHostTimer && pair_.host_waits()) {
      pair_.engine.handle_timeout(pair_.now = pair_.engine.next_deadline());
    } else if (move == kDeviceTimer && pair_.device_waits()) {
      pair_.device.tick(pair_.device.ticks_until_due());
    } else if (move >= kFirstDelivery && pair_.sent[move - kFirstDelivery]) {
      pair_.deliver(move - kFirstDelivery);
    } else if (!(move == kHostCloses && pair_.engine.close(pair_.now, pair_.handle)) &&
               !(move == kDeviceCloses && pair_.device.disconnect(0))) {
      return false;
    }
    pair_.drain();
    return true;
  }

  // As a failure unwinds, this tells the way to it, last move first.
  void follow(std::size_t move) {
    if (!failed()) explore();
    if (!failed()) return;
    constexpr std::array kNames{"host's timer", "device's timer", "host's disconnect",
                                "device's disconnect"};
    if (move < kFirstDelivery) {
      std::printf("after the %s\n", kNames.at(move));
      return;
    }
    const Flight& flight = known_[move - kFirstDelivery];
    std::printf("after the %s got attribute %#x\n", flight.to_device ? "device" : "host",
                mad::header_of(flight.mad).attribute_id);
  }

  std::size_t most_openings_;
  std::vector<Flight> known_;
  Pair pair_;
};

TEST(Search, OneConnectionHoldsInEveryOrderOfEvents) {
  const std::uint64_t retries = setting("FPGACM_SEARCH_RETRIES", 2);
  const std::uint64_t openings = setting("FPGACM_SEARCH_OPENINGS", 3);
  ASSERT_TRUE(retries <= 15 && openings >= 1 && openings <= kMostOpenings);
  Explorer explorer{static_cast<std::uint8_t>(retries), openings};
  explorer.explore();
  std::printf("%zu states\n", explorer.seen.size());
  for (const auto& ending : {std::pair{Stage::kOpen, Stage::kOpen},
                             {Stage::kClosed, Stage::kClosed},
                             {Stage::kOpen, Stage::kGaveUp},
                             {Stage::kGaveUp, Stage::kOpen}}) {
    EXPECT_TRUE(explorer.endings.contains(ending));
  }
}

}  // namespace
}  // namespace fpgacm::test
