// Each kind of fault in the data, on each network, with and without a handshake, from any PSN.
#include <gmock/gmock.h>

#include "text/format.hpp"
#include "tools/explain/transfer.hpp"

namespace fpgacm::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

void in_each_scene(std::uint64_t seeds, const std::function<void(Scene)>& test) {
  for (const Network network : {Network::kIpv4, Network::kIpv6, Network::kInfiniBand}) {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      SCOPED_TRACE(fmt::format("network {}, seed {}", static_cast<int>(network), seed));
      test({network, seed % 4 < 2, seed});
    }
  }
}

std::vector<std::size_t> random_sizes(std::uint64_t seed) {
  mad::Random random{seed};
  std::vector<std::size_t> sizes(12);
  for (std::size_t& size : sizes) size = random.next() % 4 == 0 ? 0 : random.next() % 7000;
  return sizes;
}

TEST(HealthyTransfers, HaveNoFaultWhateverIsLostOrMissed) {
  int whole = 0;
  in_each_scene(120, [&](Scene scene) {
    scene.lost_in_100 = static_cast<unsigned>(scene.seed % 3) * 4;
    scene.missed_in_100 = scene.seed % 5 == 0 ? 5 : 0;
    Transfer transfer{scene, random_sizes(scene.seed)};
    const EditedTrace trace = transfer.run();
    whole += transfer.gave_up ? 0 : 1;
    EXPECT_THAT(trace.findings(), Each(Not(StartsWith("fault")))) << trace.words();
  });
  EXPECT_EQ(whole, 360);
}

TEST(HealthyTransfers, HaveNoneWhereverTheCaptureStartsOrEnds) {
  in_each_scene(4, [](Scene scene) {
    scene.lost_in_100 = 4;
    const EditedTrace whole = Transfer{scene, random_sizes(scene.seed)}.run();
    for (EditedTrace late = whole; !late.packets.empty(); late.packets.erase(late.packets.begin()))
      EXPECT_THAT(late.findings(), Each(Not(StartsWith("fault")))) << late.words();
    for (EditedTrace cut = whole; cut.packets.size() > 3; cut.packets.pop_back())
      EXPECT_THAT(cut.findings(), Each(Not(StartsWith("fault")))) << cut.words();
  });
}

TEST(HealthyTransfers, AreNotCalledSoWhereOnlyOneDirectionIsSeen) {
  EditedTrace trace = Transfer{{}, {4600, 4600}}.run();
  EXPECT_THAT(trace.words(), Not(HasSubstr("could be checked")));
  std::erase_if(trace.packets, [](const EditedPacket& each) { return each.payload.empty(); });
  EXPECT_THAT(trace.words(), HasSubstr("no fault in what could be checked"));
}

TEST(HealthyTransfers, ShowClocksThatDisagree) {
  EditedTrace trace = Transfer{{}, {8, 8, 8}}.run();
  std::swap(trace[3].packet, trace[4].packet);
  std::swap(trace[3].payload, trace[4].payload);
  EXPECT_THAT(trace.findings(), Contains(StartsWith("note clocks_disagree: frame 3")));
}

struct Mistake {
  const char* name;
  const char* code;
  void (*make)(Transfer&);
};

void shift_psns(Transfer& transfer, std::size_t from, std::uint32_t by) {
  for (EditedPacket& each : std::span{transfer.requests}.subspan(from))
    each.packet.bth.psn.value = (each.packet.bth.psn.value + by) & Psn::kMax;
}

// The requests are: ONLY; FIRST, MIDDLE, LAST; ONLY; FIRST, LAST; ONLY.
const auto kMistakes = std::to_array<Mistake>({
    {"SkipsAPsn", "psn_skipped", [](Transfer& made) { shift_psns(made, 4, 1); }},
    {"UsesAPsnTwice", "psn_reused", [](Transfer& made) { shift_psns(made, 5, -1); }},
    {"StartsElsewhere", "wrong_first_psn", [](Transfer& made) { shift_psns(made, 0, 0x3000); }},
    {"ChangesItsRKey", "wrong_rkey",
     [](Transfer& made) { made.requests[4].packet.reth.rkey ^= 0x100U; }},
    {"LeavesOutALast", "opcode_order",
     [](Transfer& made) { made.requests[3].packet.bth.opcode = 0x06; }},
    {"ShortMiddle", "bad_packet_size|data_below_mtu",
     [](Transfer& made) { made.requests[2].payload.resize(128); }},
    {"OverTheMtu", "data_above_mtu",
     [](Transfer& made) {
       made.requests[4].payload.resize(made.requests[4].packet.reth.dma_length = 2400);
     }},
    {"WrongRethLength", "wrong_reth_length",
     [](Transfer& made) { made.requests[1].packet.reth.dma_length += 8; }},
    {"AnswersToAnotherQpn", "wrong_qpn|ack_ignored",
     [](Transfer& made) {
       made.change_answer = [](mad::Packet& answer) { answer.bth.destination_qp = Qpn{0x999}; };
     }},
    {"LargePacketsVanish", "mtu_black_hole",
     [](Transfer& made) { made.longest_that_passes = 1400; }},
});

class FaultyTransfer : public testing::TestWithParam<Mistake> {};

TEST_P(FaultyTransfer, HasItsCauseNamed) {
  in_each_scene(8, [](const Scene& scene) {
    Transfer transfer{scene, {40, 4600, 44, 2300, 48}};
    GetParam().make(transfer);
    const EditedTrace trace = transfer.run();
    EXPECT_THAT(trace.findings(),
                Contains(testing::ContainsRegex(fmt::format("^fault ({}):", GetParam().code))))
        << trace.words();
  });
}

INSTANTIATE_TEST_SUITE_P(Mistakes, FaultyTransfer, testing::ValuesIn(kMistakes),
                         [](const auto& named) { return named.param.name; });

}  // namespace
}  // namespace fpgacm::test
