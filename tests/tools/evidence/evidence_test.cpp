// The same flaw in a packet that is taken, in one that is not, and in one that nothing answers.
#include "tools/evidence/dialogue.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::StartsWith;

constexpr std::size_t kIp = 14;
constexpr std::size_t kBth = kIp + 28;

enum class Receiver : std::uint8_t { kTakes, kIgnores, kIsUc };

// Four WRITEs, or four tries of one.
Capture writes(Receiver receiver, Network network = Network::kIpv4) {
  Dialogue talk{Scene{network}};
  for (int psn = 0; psn < 4; ++psn, talk.wait(70)) {
    talk.send(receiver == Receiver::kIgnores ? 0 : psn,
              receiver == Receiver::kIsUc ? Dialogue::kUcWrite : Dialogue::kWrite, 600);
    if (receiver == Receiver::kTakes) talk.reply(psn);
  }
  return Capture{talk.trace};
}

void damage_icrc(std::vector<std::uint8_t>& frame) { frame.at(frame.size() - 2) ^= 0x55U; }

TEST(Evidence, OverrulesAnyRuleAboutHeaders) {
  using Flaw = std::pair<std::string, void (*)(std::vector<std::uint8_t>&)>;
  for (const auto& [code, make] :
       {Flaw{"bad_icrc", damage_icrc}, Flaw{"bad_ip_checksum", [](auto& f) { ++f[kIp + 10]; }},
        Flaw{"wrong_udp_length", [](auto& f) { f[kIp + 25] += 4; }},
        Flaw{"bad_bth_version", [](auto& f) { f[kBth + 1] |= 1U; }}}) {
    for (const Receiver receiver : {Receiver::kTakes, Receiver::kIgnores, Receiver::kIsUc}) {
      Capture capture = writes(receiver);
      for (Record& each : capture.records) make(each.bytes);
      if (receiver == Receiver::kTakes) {
        EXPECT_THAT(capture.explained(),
                    AllOf(has_no_fault(), says("note " + code, 1), never_says("drops the packet")));
      } else {
        EXPECT_THAT(capture.explained(), AllOf(says("fault " + code, 1), never_says("never_ack")));
      }
    }
  }
}

TEST(Evidence, IsNotTheAckOfASoundRepeat) {
  Dialogue talk{Scene{}};
  talk.exchange(0);
  const std::size_t bad = talk.send(1);
  talk.exchange(1);
  Capture capture{talk.trace};
  damage_icrc(capture[bad]);
  EXPECT_THAT(capture.explained().lines(), ElementsAre(StartsWith("fault bad_icrc: frame 3,")));
}

TEST(Evidence, OfOneFlawExcusesNoOther) {
  Dialogue talk{Scene{}};
  talk.exchange(0);
  for (int tries = 0; tries < 4; ++tries) talk.send(1);
  Capture capture{talk.trace};
  for (Record& each : capture.records) ++each.bytes[kIp + 10];
  for (std::size_t frame = 3; frame <= 6; ++frame) damage_icrc(capture[frame]);
  EXPECT_THAT(capture.explained().faults(), ElementsAre("bad_icrc"));
}

TEST(Evidence, CarriesOverToAnotherQueuePairUnlessThatIsRefused) {
  Dialogue talk{Scene{}};
  talk.send(0x5000);
  ++talk.request.packet.bth.destination_qp.value;
  talk.exchange(0);
  const auto with_bad_checksums = [&] {
    Capture capture{talk.trace};
    for (Record& each : capture.records) ++each.bytes[kIp + 10];
    return capture.explained();
  };
  EXPECT_THAT(with_bad_checksums(), has_no_fault());
  --talk.request.packet.bth.destination_qp.value;
  for (int tries = 0; tries < 3; ++tries) talk.send(0x5000);
  EXPECT_THAT(with_bad_checksums().faults(), ElementsAre("bad_ip_checksum"));
}

TEST(Evidence, OfAnAckIsThatTheRequesterAsksNoMore) {
  for (const bool asks_again : {false, true}) {
    Dialogue talk{Scene{}};
    for (int psn = 0; psn < 4; ++psn, talk.wait(500)) talk.exchange(asks_again ? 0 : psn);
    Capture capture{talk.trace};
    for (std::size_t frame = 2; frame <= 8; frame += 2) damage_icrc(capture[frame]);
    EXPECT_THAT(capture.explained().lines(),
                ElementsAre(StartsWith(asks_again ? "fault bad_icrc" : "note bad_icrc")));
  }
}

TEST(Evidence, OfAMadIsItsAnswer) {
  Capture capture{linux_trace("rc-private-data")};
  Capture only_rtu = capture;
  for (Record& each : capture.records) damage_icrc(each.bytes);
  EXPECT_THAT(capture.explained(), AllOf(has_no_fault(), says("note bad_icrc", 1)));
  damage_icrc(only_rtu[3]);
  EXPECT_THAT(only_rtu.explained(), says("fault bad_icrc", 3));
}

TEST(CapturePoint, ARewrittenPortIsSaidOnce) {
  for (const Network network : {Network::kIpv4, Network::kIpv6}) {
    const auto rewritten = [&](Receiver receiver) {
      Capture capture = writes(receiver, network);
      capture.rewrite_source_ports(false);
      return capture.explained();
    };
    EXPECT_THAT(rewritten(Receiver::kTakes).lines(),
                ElementsAre(StartsWith("note capture_rewrote: frame 1, udp.source_port")));
    EXPECT_THAT(rewritten(Receiver::kIsUc), AllOf(has_no_fault(), says("note capture_rewrote", 1)));
    EXPECT_THAT(rewritten(Receiver::kIgnores), says("fault bad_icrc", 1, "a packet with 49410"));
  }
}

TEST(CapturePoint, ARewrittenIdentificationIsUndoneToo) {
  Capture capture{linux_trace("rping")};
  capture.rewrite_identifications(0);
  EXPECT_THAT(capture.explained().lines(),
              ElementsAre(StartsWith("note capture_rewrote: frame 1, ipv4.identification")));
}

TEST(CapturePoint, AnIdentificationThatWasZeroIsJudgedByTheEvidenceToo) {
  const auto rewritten = [](Receiver receiver, bool but_for_the_first = false) {
    Capture capture = writes(receiver);
    const Record first = capture.records.front();
    capture.rewrite_identifications(0x1234);
    if (but_for_the_first) capture.records.front() = first;
    return capture.explained();
  };
  for (const Receiver receiver : {Receiver::kTakes, Receiver::kIsUc})
    EXPECT_THAT(rewritten(receiver),
                AllOf(has_no_fault(), says("note capture_rewrote", 1, "as 0")));
  EXPECT_THAT(rewritten(Receiver::kIgnores), says("fault bad_icrc", 1, "is taken as 0"));
  EXPECT_THAT(rewritten(Receiver::kIsUc, true), says("fault bad_icrc", 2, "is taken as 0"));
}

TEST(CapturePoint, MayRewriteBothPortAndIdentification) {
  const auto rewritten = [](Capture capture) {
    capture.rewrite_source_ports(false);
    capture.rewrite_identifications(0x1234);
    return capture.explained();
  };
  for (const Receiver receiver : {Receiver::kTakes, Receiver::kIsUc}) {
    EXPECT_THAT(rewritten(writes(receiver)),
                AllOf(has_no_fault(), says("note capture_rewrote", 1, "rewrote both")));
  }
  EXPECT_THAT(rewritten(writes(Receiver::kIgnores)), says("fault bad_icrc", 1));
  // Its identifications count.
  EXPECT_THAT(rewritten(Capture{source_root() / "tests/samples/faults/healthy-one-direction.pcap"}),
              AllOf(has_no_fault(), says("note capture_rewrote", 1, "rewrote both")));
}

TEST(CapturePoint, IsNotBlamedForAnIcrcThatIsWrongAlikeInEveryPacket) {
  Capture capture = writes(Receiver::kIsUc);
  for (Record& each : capture.records) damage_icrc(each.bytes);
  EXPECT_THAT(capture.explained(), says("fault bad_icrc", 1));
}

TEST(CapturePoint, MayTagOneDirectionBeforeOrAfterItCuts) {
  Dialogue talk{Scene{}};
  for (int psn = 0; psn < 4; ++psn) {
    talk.send(psn / 2, Dialogue::kUcWrite, 600);
    talk.request.packet.path = talk.request.packet.path.reversed();
  }
  for (const bool tags_first : {false, true}) {
    Capture capture{talk.trace};
    if (tags_first) capture.add_vlan_tags(/*one_way=*/true);
    capture.cut(128, /*in_silence=*/true);
    if (!tags_first) capture.add_vlan_tags(/*one_way=*/true);
    EXPECT_THAT(capture.explained(), AllOf(has_no_fault(), says("note capture_cut", 1)));
  }
}

TEST(Evidence, ClearsAVlanThatEarlierPacketsGotThroughWith) {
  for (const bool has_handshake : {false, true}) {
    Dialogue talk{Scene{.has_handshake = has_handshake}};
    if (!has_handshake) talk.exchange(-1);
    for (int tries = 0; tries < 4; ++tries) talk.send(0);
    Capture capture{talk.trace};
    capture.add_vlan_tags(/*one_way=*/true);
    EXPECT_THAT(capture.explained().faults(), ElementsAre("never_acknowledged"));
  }
  Dialogue deaf{Scene{}};
  for (int tries = 0; tries < 4; ++tries) deaf.exchange(0);
  Capture capture{deaf.trace};
  capture.add_vlan_tags(/*one_way=*/true);
  EXPECT_THAT(capture.explained(), says("fault wrong_vlan", 2));
}

TEST(CapturePoint, ChangesEveryPacketAlike) {
  Capture one_port = writes(Receiver::kIsUc);
  Capture one_cut = one_port;
  Capture all_cut = one_port;
  ++one_port[2][kIp + 21];
  EXPECT_THAT(one_port.explained(), says("fault bad_icrc", 2, "UDP source port"));
  one_cut[2].resize(343);
  EXPECT_THAT(one_cut.explained(), says("fault wrong_ip_length", 2, "short"));
  all_cut.cut(343, /*in_silence=*/true);
  EXPECT_THAT(all_cut.explained(), AllOf(has_no_fault(), says("note capture_cut", 1, "343 bytes")));
}

TEST(CapturePoint, ASnapLengthOf64LeavesEnoughToFollow) {
  Dialogue talk{Scene{}};
  talk.exchange(0);
  talk.send(1, Dialogue::kRead, 2 * Transfer::kMtu + 8);
  talk.respond(1, 0x0d, Transfer::kMtu);
  talk.respond(2, 0x0e, Transfer::kMtu);
  talk.respond(3, 0x0f);
  talk.exchange(4);
  const auto snapped = [&] {
    Capture capture{talk.trace};
    capture.cut(64, /*in_silence=*/false);
    return capture.explained();
  };
  EXPECT_TRUE(snapped().is_whole);
  EXPECT_THAT(snapped().lines(), ElementsAre(StartsWith("note packet_cut")));
  for (int tries = 0; tries < 4; ++tries) talk.send(5);
  EXPECT_THAT(snapped(), says("fault never_acknowledged", 9));
}

TEST(CapturePoint, ThatCutsFramesOfAnyLengthIsNotBlamedForASilence) {
  Dialogue talk{Scene{}};
  for (int tries = 0; tries < 4; ++tries) {
    talk.send(0, Dialogue::kWrite, 600);
    talk.send(1, Dialogue::kWrite, 700);
  }
  Capture capture{talk.trace};
  capture.cut(243, /*in_silence=*/true);
  EXPECT_THAT(capture.explained().faults(), ElementsAre("never_acknowledged"));
}

TEST(CapturePoint, ASendersRepeatIsNoCopy) {
  Dialogue talk{Scene{}};
  for (int psn = 0; psn < 10; ++psn) talk.exchange(psn);
  Capture capture{talk.trace};
  Capture mirrored = capture;
  capture.records.push_back(capture.records.back());
  EXPECT_EQ(capture.explained().copies, 0U);
  mirrored.double_frames();
  EXPECT_EQ(mirrored.explained().copies, 20U);
}

TEST(UnknownOpcodes, DrawNoFault) {
  for (const std::uint8_t opcode :
       std::to_array<std::uint8_t>({0x15, 0x1f, 0x3e, 0x4a, 0x7f, 0x9c, 0xc0, 0xff})) {
    Capture capture = writes(Receiver::kTakes);
    capture[3][kBth] = opcode;
    EXPECT_THAT(capture.explained(), AllOf(has_no_fault(), says("note not_followed", 3)))
        << +opcode;
  }
}

TEST(ASpoiledUcPacket, IsNoFaultAtTheEndOfARun) {
  for (const bool is_mirrored : {false, true}) {
    const auto spoiled = [&](std::size_t frame, std::uint8_t bit = 1) {
      Capture capture = writes(Receiver::kIsUc);
      capture[frame].back() ^= bit;
      if (is_mirrored) capture.rewrite_source_ports(false);
      return capture.explained();
    };
    EXPECT_THAT(spoiled(4), AllOf(has_no_fault(), says("note packet_spoiled", 4)));
    EXPECT_THAT(spoiled(2), says("fault bad_icrc", 2, "pausing"));
    EXPECT_THAT(spoiled(1), says("fault bad_icrc", 1));
    EXPECT_THAT(spoiled(4, 2), says("fault bad_icrc", 4));
  }
}

}  // namespace
}  // namespace fpgacm::test
