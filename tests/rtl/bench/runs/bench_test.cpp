// Short runs of the bench. `run` itself throws unless each one's account balances.
#include "rtl/bench/bench.hpp"

#include <gmock/gmock.h>

#include <filesystem>

#include "rtl/bench/rates.hpp"
#include "support/skip.hpp"

namespace fpgacm::board::bench {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

// Frames on a clock of 200 MHz, with a limit of 8 Gb/s; and bytes.
const Board k10G{.library = CIRCUITS "/bench_10g.so",
                 .period = kPeriod10G,
                 .byte_time = kByte10G,
                 .source_period = 5ns,
                 .never_waits = true,
                 .has_frames = true,
                 .vlan = 5};
const Board k100G{.library = CIRCUITS "/bench_100g.so",
                  .period = kPeriod100G,
                  .byte_time = kByte100G,
                  .never_waits = true};
constexpr Ps kFlushTime = 16 * kTimeUnit;

class Bench : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(k10G.library), "Verilator is not installed");
  }
};

struct Kind {
  const char* name;
  const Board* board;
  double gbps;  // What the stream can carry.
  QpType type;
  bool runs_free;
};

void PrintTo(const Kind& kind, std::ostream* out) { *out << kind.name; }

class EachKind : public Bench, public testing::WithParamInterface<Kind> {
 protected:
  static double share(double part) { return GetParam().gbps * part; }
  // The source's time is the same number of cycles on either board.
  static Ps scaled(Ps time) { return GetParam().board == &k10G ? 2 * time : time; }

  static Outcome run_with(Scenario scenario) {
    scenario.type = GetParam().type;
    scenario.runs_free = GetParam().runs_free;
    scenario.duration = scaled(scenario.duration);
    const Outcome outcome = run(*GetParam().board, scenario);
    EXPECT_GT(outcome.arrived, 0U);
    if (scenario.type == QpType::kRc || scenario.loss == 0) {
      EXPECT_EQ(outcome.reported, outcome.dropped);
    }
    if (scenario.loss == 0) {
      EXPECT_EQ(outcome.resent, 0U);
    }
    return outcome;
  }
};

INSTANTIATE_TEST_SUITE_P(, EachKind,
                         testing::Values(Kind{"FramesOnRc", &k10G, 7, QpType::kRc, false},
                                         Kind{"FramesOnUc", &k10G, 7, QpType::kUc, false},
                                         Kind{"BytesOnRc", &k100G, 92, QpType::kRc, false},
                                         Kind{"BytesFreeOnRc", &k100G, 92, QpType::kRc, true},
                                         Kind{"BytesOnUc", &k100G, 92, QpType::kUc, false}),
                         testing::PrintToStringParamName());

TEST_P(EachKind, ASteadySourceLosesNothingAmongOthersFrames) {
  const Outcome outcome = run_with(
      {.duration = 150us, .load = {.gbps = share(0.8)}, .foreign_every = 4us, .coalesces = 2});
  EXPECT_EQ(outcome.arrived, outcome.made);
}

TEST_P(EachKind, ABurstsTailLeavesInTime) {
  const Outcome outcome =
      run_with({.duration = 100us, .load = {.burst_bytes = 8200, .burst_every = 45us}});
  EXPECT_EQ(outcome.arrived, outcome.made);
  // The rest is for one chunk at 8 Gb/s, and the cable.
  EXPECT_LT(outcome.tail, kFlushTime + 25us);
}

TEST_P(EachKind, ASourceThatIsTooFastHasEachDropReported) {
  EXPECT_GT(run_with({.duration = 150us, .load = {.longest_frame = 40'000}}).dropped, 0U);
}

TEST_P(EachKind, TriggersAreAccountedForUnderLoss) {
  const Load load{.burst_bytes = static_cast<std::uint64_t>(share(2000)),
                  .burst_every = 20us,
                  .is_triggered = true};
  const Outcome outcome = run_with({.duration = 400us,
                                    .load = load,
                                    .loss = 0.01,
                                    .foreign_every = 10us,
                                    .mtu = Mtu::k1024,
                                    .ring_bytes = 512U << 10U,
                                    .acks_each_packet = true,
                                    .credit_timeout = 100us});
  EXPECT_GT(outcome.lost_on_cable, 0U);
  EXPECT_GT(GetParam().type == QpType::kRc ? outcome.resent : outcome.reported - outcome.dropped,
            0U);
}

TEST_F(Bench, AReaderThatStallsCostsOnlyWhatIsReported) {
  for (const auto& [board, gbps] : {std::pair{k10G, 6.0}, {k100G, 20.0}}) {
    Scenario scenario{.duration = 500us, .load = {.gbps = gbps}, .ring_bytes = 128U << 10U};
    scenario.reader_stall = {20us, 400us};
    const Outcome outcome = run(board, scenario);
    EXPECT_GT(outcome.dropped, 0U);
    EXPECT_EQ(outcome.reported, outcome.dropped);
    EXPECT_EQ(outcome.resent, 0U);
    EXPECT_EQ(Outcome::gbps(outcome.wire, {300us, 400us}), 0);
    EXPECT_GT(Outcome::gbps(outcome.payload, {450us, 500us}), 0.8 * gbps);
  }
}

TEST_F(Bench, TheAnswerToAStopTellsOfDropsThatWaitBehindStalledData) {
  for (const auto& [board, gbps] : {std::pair{k10G, 6.0}, {k100G, 20.0}}) {
    const Outcome outcome = run(board, {.duration = 400us,
                                        .load = {.gbps = gbps},
                                        .ring_bytes = 128U << 10U,
                                        .reader_stall = {0us, 450us},
                                        .stop = 420us});
    EXPECT_LT(outcome.reported_at_stop, outcome.dropped);
    EXPECT_EQ(outcome.dropped_at_stop, outcome.dropped);
  }
}

TEST_F(Bench, WhatASourceMakesOnceItIsArmedWaitsForTheRtuOrIsReported) {
  for (const QpType type : {QpType::kRc, QpType::kUc}) {
    for (const double gbps : {1.0, 6.0}) {
      const Outcome outcome =
          run(k10G, {.load = {.gbps = gbps}, .type = type, .rtu_delay = 100us, .arms = true});
      EXPECT_EQ(outcome.dropped > 0, gbps > 1);
      EXPECT_EQ(outcome.reported, outcome.dropped);
    }
  }
}

TEST_F(Bench, ALateRtuCostsNothingIfNoRegisterIsWritten) {
  const Outcome outcome = run(k10G, {.load = {.gbps = 5}, .rtu_delay = 100us});
  EXPECT_EQ(outcome.arrived, outcome.made);
}

TEST_F(Bench, TheRateLimitHoldsWithNoResend) {
  for (const QpType type : {QpType::kRc, QpType::kUc}) {
    const Outcome outcome = run(k10G, {.duration = 550us, .type = type, .coalesces = 4});
    EXPECT_THAT(Outcome::gbps(outcome.wire, {50us, 550us}), AllOf(Ge(7.8), Le(8.1)));
    EXPECT_EQ(outcome.resent, 0U);
  }
}

TEST_F(Bench, CnpsSlowTheStreamUntilTheyStop) {
  const Outcome outcome = run(k10G, {.duration = 2500us, .congestion = {150us, 300us}});
  EXPECT_GT(Outcome::gbps(outcome.wire, {50us, 150us}), 7);
  EXPECT_LT(Outcome::gbps(outcome.wire, {300us, 350us}), 3);
  EXPECT_GT(Outcome::gbps(outcome.wire, {2300us, 2500us}), 6);
  EXPECT_EQ(outcome.resent, 0U);
}

TEST_F(Bench, ItFillsTheLinkHoweverTheHostAcknowledges) {
  for (const Rate& rate : {kRates[0], kRates[2]}) {
    Scenario scenario = rate.scenario;
    scenario.duration = 250us;
    EXPECT_GE(payload_rate(scenario, run(k100G, scenario)), rate.target) << rate.name;
  }
}

TEST_F(Bench, ItNoticesDataThatIsNotTheSources) {
  Board misread = k10G;
  misread.has_frames = false;
  EXPECT_THAT([&] { run(misread, {}); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("not those")));
}

}  // namespace
}  // namespace fpgacm::board::bench
