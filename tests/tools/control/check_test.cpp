// The scenarios of identity, registers and frames, against the reference device and against that
// with one mistake each.
#include <set>

#include "mad/syndrome.hpp"
#include "sim/device/device.hpp"
#include "text/format.hpp"
#include "tools/check/distorted.hpp"
#include "tools/check/rig.hpp"

namespace fpgacm::check {
namespace {

using mad::Operation;

constexpr std::uint64_t kRightKey = 0x0123'4567'89ab'cdef;
constexpr std::uint64_t kScratch = 0x40;
constexpr std::size_t kWindowSize = 3000;

device::Options instrument() {
  device::Options options{.registers = kWindowSize, .key = kRightKey};
  options.run(App::send_frames());
  return options;
}

bool has_operation(const mad::Packet& packet, Operation operation) {
  return packet.bth.opcode == mad::opcode(mad::Service::kRc, operation);
}

// The reference device has words of one byte, and hardware mostly of four.
void claim_words(Wire& seen) {
  if (seen.req.service_id != kControlService) return;
  seen.on<mad::Rep>([](mad::Rep& rep) { rep.private_data[29] = 2; });
}
void keep_to_words(Wire& seen) {
  claim_words(seen);
  if (seen.inbound && seen.packet.reth.virtual_address % 4 != 0)
    seen.packet.bth.opcode = mad::opcode(mad::Service::kRc, Operation::kWriteMiddle);  // Invalid.
}

class Examined : public test::CheckRig, public testing::Test {
 protected:
  void plug(device::Options options = instrument(), void (*distort)(Wire&) = keep_to_words) {
    board = std::make_unique<Distorted>(std::move(board), distort);
    device = test::must(device::SoftDevice::create(*board, std::move(options)));
  }
  void service() override {
    if (device) test::must(device->service());
  }
  [[nodiscard]] Time next_deadline() const override {
    return device ? device->next_deadline() : kNever;
  }

  [[nodiscard]] std::vector<std::string_view> graded(Grade grade) const {
    std::vector<std::string_view> names;
    for (const Report& each : reports) {
      if (each.verdict.grade == grade) names.push_back(each.scenario.name);
    }
    return names;
  }
  [[nodiscard]] std::string details() const {
    std::string words;
    for (const Report& each : reports) {
      if (each.verdict.grade != Grade::kPass)
        words += fmt::format("{}\n{}\n", each.scenario.name, details_of(each, "  "));
    }
    return words;
  }
  /// Of our packets that name any byte inside the window.
  [[nodiscard]] std::set<std::uint64_t> addresses_touched() const {
    std::set<std::uint64_t> all;
    for (const Report& report : reports) {
      for (const Logged& each : report.packets) {
        const mad::Reth& reth = each.packet.reth;
        if (reth.dma_length > 0 && reth.virtual_address < kWindowSize)
          all.insert({reth.virtual_address, reth.virtual_address + reth.dma_length - 1});
      }
    }
    return all;
  }

  std::unique_ptr<device::SoftDevice> device;
};

TEST_F(Examined, AnInstrumentPassesAllAndOnlyTheScratchWordIsTouched) {
  plug();
  key = kRightKey;
  scratch = kScratch;
  test::must(run(control_scenarios()));
  EXPECT_EQ(graded(Grade::kPass).size(), control_scenarios().size()) << details();
  EXPECT_THAT(addresses_touched(),
              testing::Each(testing::AllOf(testing::Ge(kScratch), testing::Lt(kScratch + 4))));
  const auto is_write = [](const Logged& each) {
    return has_operation(each.packet, Operation::kWriteOnly);
  };
  for (const Report& report : reports) {
    const auto last = std::find_if(report.packets.rbegin(), report.packets.rend(), is_write);
    if (last != report.packets.rend() && last->packet.reth.virtual_address == kScratch) {
      EXPECT_THAT(last->payload, testing::Each(0)) << report.scenario.name << " must put it back";
    }
  }
  wire->run_for(std::chrono::milliseconds{1});
  EXPECT_TRUE(device->idle());
}

TEST_F(Examined, SoDoesASlowOne) {
  plug();
  key = kRightKey;
  scratch = kScratch;
  wire->set_hook([](fabric::Transit& frame) { frame.delays = {std::chrono::milliseconds{300}}; });
  test::must(run(control_scenarios()));
  EXPECT_EQ(details(), "");
}

TEST_F(Examined, ByDefaultNoRegisterIsTouched) {
  plug();
  key = kRightKey;
  test::must(run(all_scenarios()));
  EXPECT_THAT(graded(Grade::kFail), testing::IsEmpty()) << details();
  EXPECT_THAT(graded(Grade::kPass), testing::Contains("registers-outside"));
  EXPECT_THAT(addresses_touched(), testing::IsEmpty());
}

TEST_F(Examined, NorWhenTheRegistersAreTheServiceThatIsNamed) {
  plug();
  service_id = kControlService;
  key = kRightKey;
  test::must(run(all_scenarios()));
  EXPECT_THAT(graded(Grade::kPass), testing::Contains("connect"));
  EXPECT_THAT(addresses_touched(), testing::IsEmpty());
}

TEST_F(Examined, WhatADeviceLacksIsNoFailure) {
  plug({});
  test::must(run(control_scenarios()));
  EXPECT_THAT(graded(Grade::kPass), testing::ElementsAre("identity", "identity-busy"));
  EXPECT_EQ(graded(Grade::kNotApplicable).size(), reports.size() - 2) << details();
}

TEST_F(Examined, OneThatIgnoresLookupsIsAskedOnce) {
  plug(instrument(), [](Wire& seen) { seen.on<mad::SidrReq>([&](auto&) { seen.drop_if(true); }); });
  test::must(run(control_scenarios()));
  EXPECT_EQ(graded(Grade::kNotApplicable).size(), reports.size()) << details();
  EXPECT_EQ(
      std::ranges::count_if(reports, [](const Report& each) { return !each.packets.empty(); }), 1);
}

TEST_F(Examined, WithNoKeyOnlyTheLockIsTried) {
  plug();
  test::must(run(control_scenarios()));
  EXPECT_THAT(graded(Grade::kPass),
              testing::ElementsAre("identity", "identity-busy", "registers-wrong-key", "frames"));
  EXPECT_THAT(graded(Grade::kFail), testing::IsEmpty());
}

TEST_F(Examined, TheUsersMistakesAreErrorsAndNotTheDevices) {
  plug();
  for (const auto& [given, address, words] : {std::tuple{kRightKey + 1, kScratch, "refuse the key"},
                                              {kRightKey, kWindowSize, "lies outside"},
                                              {kRightKey, kScratch + 1, "not of whole words"}}) {
    key = given;
    scratch = address;
    const Result<> outcome = run_only({"registers-read-back"});
    ASSERT_FALSE(outcome);
    EXPECT_THAT(outcome.error().cause, testing::HasSubstr(words));
  }
  EXPECT_THAT(reports, testing::IsEmpty());
}

template <class Change>
void on_identity(Wire& seen, Change change) {
  seen.on<mad::SidrRep>([&](mad::SidrRep& rep) {
    auto identity = mad::decode_at<mad::Identity>(rep.private_data);
    change(identity);
    static_cast<void>(mad::encode_at(identity, rep.private_data));
  });
}

template <class Change>
void on_control_req(Wire& seen, Change change) {
  seen.on<mad::Req>([&](mad::Req& req) {
    if (req.service_id == kControlService) change(req);
  });
}

template <class Change>
void on_control_rep(Wire& seen, Change change) {
  if (seen.req.service_id == kControlService) seen.on<mad::Rep>(change);
}

// Each request gets a PSN that is new to the device, and its answer the host's again.
void take_repeats_for_new(Wire& seen) {
  if (seen.is_mad) return;
  Psn& psn = seen.packet.bth.psn;
  if (seen.inbound) {
    seen.data_psn = psn;
    psn.value =
        (seen.rep.starting_psn.value + seen.seen[seen.rep.local_comm_id.value]++) & Psn::kMax;
  } else {
    psn = seen.data_psn;
  }
}

const auto kFaultyBoards = std::to_array<FaultyDevice>({
    {"IdentityIsLittleEndian", "identity",
     [](Wire& seen) { on_identity(seen, [](mad::Identity& it) { it.magic = 0x4946; }); }},
    {"IdentityOnlyWhileIdle", "identity-busy",
     [](Wire& seen) {
       on_identity(seen, [&](const mad::Identity& it) { seen.drop_if(it.streams > 0); });
     }},
    {"IdentityCountsNoStream", "identity-busy",
     [](Wire& seen) { on_identity(seen, [](mad::Identity& it) { it.streams = 0; }); }},
    {"IdentityNamesNoReceiver", "identity-busy",
     [](Wire& seen) {
       on_identity(seen, [](mad::Identity& it) {
         it.stream_gid = {};
         it.stream_lid = {};
       });
     }},
    {"WordsLongerThanARead", "registers-window",
     [](Wire& seen) { on_control_rep(seen, [](mad::Rep& rep) { rep.private_data[29] = 16; }); }},
    {"NoResourcesForARead", "registers-window",
     [](Wire& seen) { on_control_rep(seen, [](mad::Rep& rep) { rep.responder_resources = 0; }); }},
    {"TwoSizesOfWindow", "registers-window",
     [](Wire& seen) { on_identity(seen, [](mad::Identity& it) { it.window_size *= 2; }); }},
    {"RegistersThatItDenies", "registers-window",
     [](Wire& seen) {
       on_identity(seen, [](mad::Identity& it) {
         it.capabilities = 0;
         it.window_size = 0;
       });
     }},
    {"ComparesHalfTheKey", "registers-wrong-key",
     [](Wire& seen) { on_control_req(seen, [](mad::Req& req) { req.private_data[8] = 0x01; }); }},
    {"TellsItsKey", "registers-wrong-key",
     [](Wire& seen) { seen.on<mad::Rej>([](mad::Rej& rej) { rej.private_data[15] = 0xef; }); }},
    {"AWrongKeyEndsTheOwner", "registers-wrong-key",
     [](Wire& seen) {
       // The second refusal of a QPN that has a connection makes way for a DREQ.
       seen.on<mad::Rej>([&](const mad::Rej&) {
         if (seen.seen_before(seen.req.local_qpn.value) &&
             !seen.seen_before(~std::uint64_t{seen.req.local_qpn.value}))
           seen.become(
               mad::Dreq{seen.rep.local_comm_id, seen.rep.remote_comm_id, seen.req.local_qpn});
       });
     }},
    {"WantsAnRKeyForNothing", "registers-empty-write",
     [](Wire& seen) {
       if (!seen.inbound && !seen.is_mad) seen.packet.aeth.syndrome = mad::syndrome::kAccess;
     }},
    {"ReadsBeyondItsEnd", "registers-outside",
     [](Wire& seen) { seen.packet.reth.virtual_address %= kWindowSize; }},
    {"ForgetsTheAddress", "registers-outside",
     [](Wire& seen) { on_identity(seen, [](mad::Identity& it) { it.fault_address = 0; }); }},
    {"OneSlotForBoth", "registers-in-a-run",
     [](Wire& seen) {
       on_control_rep(seen, [&](const mad::Rep& rep) {
         seen.become(mad::Rej{{}, rep.remote_comm_id, mad::Rejected::kReq, 0, RejectReason::kNoQp});
       });
     }},
    {"RegistersStopTheStream", "registers-in-a-run",
     [](Wire& seen) {
       seen.drop_if(!seen.inbound && !seen.is_mad && !seen.packet.payload.empty() &&
                    seen.seen[0] > 0);
       on_control_req(seen, [&](const mad::Req&) { seen.seen[0] = 1; });
       seen.on<mad::Req>([&](const mad::Req& req) {
         if (req.service_id != kControlService && !seen.seen_before(req.local_comm_id.value))
           seen.seen[0] = 0;
       });
     }},
    {"SwapsTheBytesOfAWrite", "registers-read-back",
     [](Wire& seen) {
       if (has_operation(seen.packet, Operation::kWriteOnly)) std::ranges::reverse(seen.payload());
     }},
    {"WritesARepeat", "registers-write-once", take_repeats_for_new},
    {"ReadsARepeat", "registers-read-once", take_repeats_for_new},
    {"Takes32BitsOfTheAddress", "registers-alias",
     [](Wire& seen) { seen.packet.reth.virtual_address &= UINT32_MAX; }},
    {"TakesPartOfAWord", "registers-misaligned", claim_words},
    {"NoHeaderInLaterChunks", "frames",
     [](Wire& seen) {
       if (seen.packet.reth.dma_length > 0 && seen.seen_before(seen.rep.local_comm_id.value))
         seen.payload()[0] = 0;
     }},
});

TEST(ControlScenarios, EachHasAFaultyDevice) {
  for (const Scenario& scenario : control_scenarios()) {
    const auto is_for_it = [&](const FaultyDevice& each) { return each.fails == scenario.name; };
    EXPECT_TRUE(std::ranges::any_of(kFaultyBoards, is_for_it)) << scenario.name;
  }
}

class FaultyBoard : public Examined, public testing::WithParamInterface<FaultyDevice> {};

TEST_P(FaultyBoard, FailsTheScenarioThatIsMeantForIt) {
  plug(instrument(), GetParam().distort);
  key = kRightKey;
  scratch = kScratch;
  static_cast<void>(run_only({GetParam().fails}));
  EXPECT_THAT(graded(Grade::kFail), testing::Contains(GetParam().fails)) << details();
}

INSTANTIATE_TEST_SUITE_P(Devices, FaultyBoard, testing::ValuesIn(kFaultyBoards),
                         [](const auto& named) { return named.param.mistake; });

}  // namespace
}  // namespace fpgacm::check
