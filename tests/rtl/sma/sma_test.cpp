// fpgacm_sma in lockstep with the C++ port, and proof that the lockstep can tell them apart.
#include <cstdlib>

#include "mad/performance.hpp"
#include "rtl/sma/lockstep.hpp"
#include "rtl/sma/requests.hpp"
#include "support/contents.hpp"
#include "support/smps.hpp"
#include "support/traces.hpp"

namespace fpgacm::board {
namespace {

TEST_F(Sma, IsTheModelBitForBit) {
  for (const Design* design : {&kDefaultDesign, &kMutantDesign}) {
    PortLockstep lockstep{*design, design == &kDefaultDesign ? 2U : 1U};
    ASSERT_EQ(lockstep.run(3000), "") << design->circuit;
    for (const char* thing :
         {"SMP status 0x0", "SMP status 0x4", "SMP status 0x8", "SMP status 0xc", "SMP status 0x1c",
          "general status 0x0", "general status 0x4", "general status 0xc", "general status 0x1c",
          "retraining", "the end of a lease", "data while Armed"}) {
      EXPECT_GT(lockstep.seen[thing], 2) << thing;
    }
  }
}

// What OpenSM 3.3.23, ibnetdiscover and smpquery sent to a board on the native rig.
TEST_F(Sma, AnswersOpenSmAsTheModelDoes) {
  const auto frames = test::read_frames(test::source_root() / "tests/rtl/sma/opensm.pcap");
  PortLockstep lockstep{kDefaultDesign, 1};
  for (const test::CapturedFrame& frame : frames)
    ASSERT_EQ(lockstep.send(without_vcrc(frame.bytes)), "") << "frame " << frame.number;
  EXPECT_EQ(lockstep.seen["SMP status 0x0"], std::ssize(frames));
  EXPECT_EQ(lockstep.settings().info.state, mad::LinkState::kActive);
}

// The same run as the first test's, which has shown that this design is sound without them.
TEST_F(Sma, EachFaultInItsLogicIsCaught) {
  const int faults = std::stoi(test::contents_of(MUTANTS "/count"));
  ASSERT_GT(faults, 30);
  for (int mutant = 1; mutant <= faults; ++mutant) {
    setenv("MUTANT", std::to_string(mutant).c_str(), 1);
    EXPECT_NE(PortLockstep(kMutantDesign, 1).run(3000), "") << mutant;
  }
}

// A port that is Armed, as LID 8.
class SmaCounters : public Sma {
 protected:
  void SetUp() override {
    Sma::SetUp();
    if (IsSkipped()) return;
    rtl.emplace(kDefaultDesign, 1);
    rtl->ask(
        without_vcrc(test::Smp::set(test::port_set_to(mad::LinkState::kArmed, Lid{8})).frame()));
  }

  template <class Counters>
  Counters read() {
    const mad::Datagram datagram{.path = {.local_lid = Lid{1}, .remote_lid = Lid{8}},
                                 .mad = counters_query(Counters::kAttribute)};
    const Buffer answer = rtl->ask(without_vcrc(test::infiniband_frame(mad::packet_of(datagram))));
    const auto frame = mad::decode_frame(mad::Link::kInfiniBand, answer);
    if (!frame) throw std::runtime_error("no answer");
    return mad::decode_at<Counters>(frame->packet.payload, mad::kPerformanceDataOffset);
  }

  std::optional<Agent> rtl;
};

TEST_F(SmaCounters, StopAtTheirTopsAndAreReadWholeWhileTheyRun) {
  constexpr std::uint64_t kWords = 2047;
  rtl->hold_high("receive_error", 70'000);
  rtl->count("sent", 4 * kWords, static_cast<int>((1ULL << 32U) / kWords) - 20'000);
  EXPECT_LT(read<mad::PortCounters>().transmit_words, ~0U);

  // A frame in each cycle, across the carry into the high half.
  rtl->circuit["sent"].set(1);
  mad::ExtendedCounters counted;
  for (int reads = 0; reads < 12; ++reads) {
    counted = read<mad::ExtendedCounters>();
    EXPECT_EQ(counted.transmit_words, kWords * counted.transmit_packets);
  }
  EXPECT_GT(counted.transmit_words, 1ULL << 32U);
  const auto narrow = read<mad::PortCounters>();
  EXPECT_EQ(narrow.transmit_words, ~0U);
  EXPECT_LT(narrow.transmit_packets, 3'000'000U);
  EXPECT_EQ(narrow.receive_words, 0U);
  EXPECT_EQ(narrow.receive_errors, 0xffff);
}

}  // namespace
}  // namespace fpgacm::board
