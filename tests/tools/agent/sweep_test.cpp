// `decode` and `explain` on a subnet manager's sweeps.
#include <gmock/gmock.h>

#include <chrono>

#include "mad/random.hpp"
#include "mad/smp_catalog.hpp"
#include "support/faulty_agents.hpp"
#include "support/process.hpp"
#include "support/traces.hpp"
#include "tools/explain/explainer.hpp"
#include "tools/trace/json_trace.hpp"

namespace fpgacm::test {
namespace {

using namespace std::chrono_literals;
using mad::LinkState;
using mad::SmpAttribute;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr Lid kBoardLid{7};

trace::Message message_of(const judge::Smp& smp, std::uint64_t frame = 1, Time time = {}) {
  trace::Message message{.frame = frame,
                         .time = time,
                         .link = mad::Link::kInfiniBand,
                         .packet = smp.packet(),
                         .icrc = trace::Icrc::kOk};
  std::swap(message.packet.path.local_lid, message.packet.path.remote_lid);
  return message;
}

// A manager, a switch and a board, as captured on the board's link or on both. The manager takes
// only an answer that is, but for its attribute and status, what a sound board's would be.
struct Sweep {
  explicit Sweep(const AgentFault& fault = {}, bool both = false)
      : board(fault), both_links(both) {}

  judge::Smp request(const Smp& plain) {
    Smp smp = plain;
    smp.header.tid = 0x11'0000'0000 + ++tids;
    if (smp.header.attribute_id == 0x15) smp.header.attribute_modifier = 1;
    judge::Smp made{.mad = smp.bytes(), .slid = smp.slid, .dlid = smp.dlid};
    if (!made.is_directed()) return made;
    made.mad[mad::kInitialPathOffset + 1] = 1;
    made.mad[mad::kInitialPathOffset + 2] = 5;
    made.mad[mad::kReturnPathOffset + 1] = 9;
    return made;
  }

  void see(const judge::Smp& smp) { seen.emplace_back(now += 10us, smp); }

  void see_request(const judge::Smp& smp) {
    judge::Smp earlier = smp;
    if (smp.is_directed()) earlier.mad[6] = 1;
    earlier.mad[mad::kReturnPathOffset + 1] = 0;
    if (both_links) see(earlier);
    see(smp);
  }

  /// False if the manager cannot go on.
  bool ask(const Smp& plain) {
    const judge::Smp asked = request(plain);
    judge::Smp right = *twin.serve(asked);
    for (int tries = 0; tries < 4; ++tries, now += 200ms) {
      see_request(asked);
      auto answer = board.serve(asked);
      if (!answer) continue;
      see(*answer);
      const bool is_right = answer->mad == right.mad;
      judge::Smp taken = *answer;
      taken.mad[5] = right.mad[5];
      std::ranges::copy(right.data(), &taken.mad[mad::kSmpDataOffset]);
      if (infiniband_frame(taken.packet()) != infiniband_frame(right.packet())) continue;
      if (answer->is_directed()) answer->mad[6] = 1;
      if (both_links) see(*answer);
      return is_right;
    }
    return false;
  }

  Sweep& run() {
    Smp by_lid{SmpAttribute::kNodeInfo};
    by_lid.header.mgmt_class = mad::MadClass::kSubnet;
    by_lid.header.class_specific = 0;
    by_lid.slid = Lid{1};
    by_lid.dlid = kBoardLid;
    for (const Smp& each :
         {Smp{SmpAttribute::kNodeInfo}, Smp{SmpAttribute::kPortInfo}, Smp{SmpAttribute{0xff90}},
          Smp{SmpAttribute::kPKeyTable}, Smp::set(port_set_to(LinkState::kNoChange, kBoardLid)),
          Smp::set(port_set_to(LinkState::kArmed, kBoardLid)),
          Smp::set(port_set_to(LinkState::kActive, kBoardLid)), by_lid}) {
      if (!ask(each)) break;
    }
    return *this;
  }

  /// "fault smp_wrong_tid tid", of every port.
  [[nodiscard]] std::vector<std::string> findings() const {
    std::vector<std::string> found;
    trace::Explainer explainer{[&](const trace::Story& story) {
      for (const judge::Finding& each : story.findings) {
        found.push_back(std::string{name_of(each.severity)} + ' ' + std::string{each.code} + ' ' +
                        std::string{each.field});
      }
    }};
    std::uint64_t frame = 0;
    for (const auto& [time, smp] : seen) explainer.feed(message_of(smp, ++frame, time));
    explainer.finish();
    return found;
  }

  FaultyAgent board;
  FaultyAgent twin;
  bool both_links;
  std::uint64_t tids = 0;
  Time now{};
  std::vector<std::pair<Time, judge::Smp>> seen;
};

auto has_no_fault() { return Each(Not(StartsWith("fault"))); }

class SweepFault : public testing::TestWithParam<AgentFault> {};

TEST_P(SweepFault, IsNamedOnOneLinkOrBoth) {
  const AgentFault& fault = GetParam();
  for (const bool both_links : {false, true}) {
    std::vector found = Sweep{fault, both_links}.run().findings();
    if (fault.name == "qp_1") std::erase(found, "fault wrong_qkey deth.qkey");
    EXPECT_THAT(found, ElementsAre("fault " + fault.code + ' ' + fault.field)) << both_links;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, SweepFault, testing::ValuesIn(agent_faults()),
                         testing::PrintToStringParamName());

TEST(Sweeps, AHealthyOneHasNoFaultWhereverItIsCutOrWhateverIsMissed) {
  for (const bool both_links : {false, true}) {
    const Sweep whole = Sweep{{}, both_links}.run();
    ASSERT_EQ(whole.board.info().state, LinkState::kActive);
    EXPECT_THAT(whole.findings(), IsEmpty());
    for (std::size_t at = 0; at < whole.seen.size(); ++at) {
      Sweep early = whole;
      Sweep late = whole;
      Sweep holed = whole;
      Sweep doubled = whole;
      early.seen.resize(at);
      late.seen.erase(late.seen.begin(), late.seen.begin() + at);
      holed.seen.erase(holed.seen.begin() + at);
      doubled.seen.insert(doubled.seen.begin() + at, 2, whole.seen[at]);
      for (const Sweep* each : {&early, &late, &holed, &doubled})
        EXPECT_THAT(each->findings(), has_no_fault()) << at;
      for (int more = 0; more < 3 && at < holed.seen.size(); ++more) {
        holed.seen.erase(holed.seen.begin() + at);
        EXPECT_THAT(holed.findings(), has_no_fault()) << at << " and " << more;
      }
    }
  }
}

TEST(Sweeps, OneDirectionAloneProvesNoSilence) {
  Sweep sweep = Sweep{}.run();
  std::erase_if(sweep.seen,
                [](const auto& each) { return mad::is_response(each.second.header().method); });
  EXPECT_THAT(sweep.findings(), Each("note smp_answer_unseen tid"));
  EXPECT_THAT(sweep.findings(), Not(IsEmpty()));
}

TEST(Sweeps, APortThatNoManagerSetsUpIsANote) {
  Sweep sweep;
  sweep.ask(Smp{SmpAttribute::kPortInfo});
  EXPECT_THAT(sweep.findings(), ElementsAre("note port_not_active state"));
}

TEST(Sweeps, WhatTheManagerIsSeenToTakeIsANote) {
  Sweep sweep = Sweep{}.run();
  sweep.seen[1].second.lane = 0;
  EXPECT_THAT(sweep.findings(), ElementsAre("note smp_wrong_lane lrh.virtual_lane"));
}

TEST(Sweeps, ABoardThatWakesLateIsANote) {
  Sweep sweep{agent_fault("silent")};
  sweep.run().board = FaultyAgent{};
  EXPECT_THAT(sweep.run().findings(), ElementsAre("note smp_missed tid"));
}

TEST(Sweeps, AnAnswerThatIsLateOrLostIsNamed) {
  const auto answered_after = [](std::initializer_list<int> tries) {
    Sweep sweep;
    const judge::Smp asked = sweep.request(Smp{SmpAttribute::kNodeInfo});
    for (int each = 1; each <= 4; ++each) {
      sweep.see(asked);
      if (std::ranges::count(tries, each) != 0) sweep.see(*sweep.board.serve(asked));
      sweep.now += 300ms;
    }
    return sweep.findings();
  };
  EXPECT_THAT(answered_after({4}), ElementsAre("fault smp_late time"));
  EXPECT_THAT(answered_after({3, 4}), ElementsAre("note smp_late time"));
  EXPECT_THAT(answered_after({1, 2, 3, 4}), ElementsAre("fault smp_answer_lost tid"));
}

TEST(Sweeps, SilenceForAWrongMKeyIsNamed) {
  Sweep sweep;
  mad::PortInfo keyed = port_set_to(LinkState::kNoChange, kBoardLid);
  keyed.m_key = 0x1234;
  ASSERT_TRUE(sweep.ask(Smp::set(keyed)));
  const judge::Smp stranger = sweep.request(Smp::set(port_set_to(LinkState::kArmed, kBoardLid)));
  ASSERT_FALSE(sweep.board.serve(stranger));
  for (int tries = 0; tries < 4; ++tries, sweep.now += 200ms) sweep.see(stranger);
  EXPECT_THAT(sweep.findings(), ElementsAre("fault smp_unanswered m_key"));
}

TEST(Sweeps, TwoBoardsWithOneGuidAreNotOneThatWasMoved) {
  const auto with_gap = [](Duration gap) {
    Sweep sweep;
    for (const std::uint8_t exit : mad::Octets<2>{5, 6}) {
      judge::Smp asked = sweep.request(Smp{SmpAttribute::kNodeInfo});
      asked.mad[mad::kInitialPathOffset + 2] = exit;
      sweep.see(asked);
      sweep.see(*sweep.board.serve(asked));
      sweep.now += gap;
    }
    return sweep.findings();
  };
  EXPECT_THAT(with_gap(1ms), ElementsAre("fault duplicate_guid port_guid"));
  EXPECT_THAT(with_gap(5s), IsEmpty());
}

TEST(Sweeps, PortsAndRequestsAreBounded) {
  Sweep sweep;
  for (unsigned each = 0; each < trace::Sweeps::kMaxPorts + 10; ++each) {
    judge::Smp asked = sweep.request(Smp{SmpAttribute::kNodeInfo});
    mad::write_bits(asked.mad.data(), mad::at(mad::kInitialPathOffset + 1), 16, each);
    sweep.see(asked);
  }
  EXPECT_THAT(sweep.findings(), AllOf(Contains("note too_many_open initial_path"), has_no_fault()));
}

TEST(SmpJson, KeepsEveryByte) {
  mad::Random random{7};
  std::vector<std::uint16_t> attributes{0xff90};
  for (const mad::SmpFormat& each : mad::smp_formats()) attributes.push_back(each.attribute_id);
  for (const std::uint16_t attribute : attributes) {
    for (const std::uint8_t method : mad::Octets<5>{0x01, 0x02, 0x05, 0x81, 0x33}) {
      judge::Smp smp{.slid = Lid{3}, .lane = 2};
      for (std::uint8_t& byte : smp.mad) byte = static_cast<std::uint8_t>(random.next());
      smp.mad[1] = random.next() % 2 == 0 ? 0x01 : 0x81;
      smp.mad[3] = method;
      mad::write_bits(smp.mad.data(), mad::at(16), 16, attribute);
      const std::string json = trace::json_of(message_of(smp)).str();
      mad::Mad storage{};
      const auto read = trace::parse_message(json, storage);
      ASSERT_TRUE(read && *read) << json;
      EXPECT_EQ(infiniband_frame(judge::smp_of((*read)->packet).packet()),
                infiniband_frame(smp.packet()))
          << json;
    }
  }
}

Outcome on_sample(const std::string& command, const std::string& name, Arguments more = {}) {
  more.insert(more.begin(),
              {FPGACM_PROGRAM, command, source_root() / "tests/samples/links" / name});
  return run({more});
}

TEST(SmpSamples, AChangedReturnPathIsNamed) {
  const Outcome outcome = on_sample("explain", "smp-return-path.pcap");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("fault smp_return_path: frame 2"),
                                 HasSubstr("only the entry at the hop pointer")));
}

TEST(SmpSamples, AHealthySweepIsFollowedAndDecoded) {
  const Outcome outcome = on_sample("explain", "healthy-smp-discovery.pcap");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("at route 0,1,5, LID 2, Active"), Not(HasSubstr("note "))));
  EXPECT_THAT(
      on_sample("decode", "healthy-smp-discovery.pcap", {"-v"}).out,
      AllOf(HasSubstr("DR_SMP_GET_RESP PortInfo lid=2 sm_lid=1 state=Armed modifier=0x1 back "
                      "hop=2/2 path=0,1,5 return=0,7,1 tid=0xee0e"),
            HasSubstr("partition_capacity")));
}

}  // namespace
}  // namespace fpgacm::test
