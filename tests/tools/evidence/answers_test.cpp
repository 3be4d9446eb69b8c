// Faults that show in a responder's answers, each beside its healthy look-alike.
#include "tools/evidence/dialogue.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;

class Answers : public testing::TestWithParam<Scene> {
 protected:
  void offer(std::uint8_t reads, std::uint8_t asked, std::uint8_t rnr_retries) {
    if (!GetParam().has_handshake) return;
    talk.trace[1].edit<mad::Req>([&](mad::Req& req) {
      req.responder_resources = reads;
      req.rnr_retry_count = rnr_retries;
    });
    talk.trace[2].edit<mad::Rep>([&](mad::Rep& rep) { rep.initiator_depth = asked; });
  }
  // One READ is answered, and then so many are outstanding. Returns the frame of the last.
  std::size_t read_ahead(int count) {
    talk.send(0, Dialogue::kRead);
    talk.respond(0);
    for (int psn = 1; psn <= count; ++psn) talk.send(psn, Dialogue::kRead);
    const std::size_t last = talk.trace.packets.size();
    for (int psn = 1; psn < count; ++psn) talk.respond(psn);
    return last;
  }
  // Returns the frame of the last try.
  std::size_t draw_rnr_naks(int tries) {
    for (int i = 0; i < tries; ++i) {
      talk.send(0, Dialogue::kSend);
      talk.reply(0, 0x2c);
    }
    return talk.trace.packets.size() - 1;
  }

  Dialogue talk{GetParam()};
};

TEST_P(Answers, AcksWithAPsnThatWasNeverSent) {
  for (const int offset : {-0x12345, 0x12345, -1}) {
    Dialogue wrong = talk;
    for (int tries = 0; tries < 4; ++tries, wrong.wait(70)) {
      for (int psn = 0; psn < (offset == -1 ? 1 : 3); ++psn) {
        wrong.send(psn);
        wrong.reply(offset + psn);
      }
    }
    EXPECT_THAT(wrong.explained().faults(), testing::ElementsAre("wrong_ack_psn")) << offset;
  }
}

TEST_P(Answers, AcksThatStayJustBehindWhileNothingIsSentAgain) {
  for (const int pause : {0, 200}) {
    Dialogue wrong = talk;
    for (int psn = 0; psn < 8; ++psn, wrong.wait(pause)) {
      wrong.send(psn);
      wrong.reply(pause == 0 ? -0x500 : psn - 0x500);
    }
    wrong.end_later();
    EXPECT_THAT(wrong.explained().faults(), testing::ElementsAre("wrong_ack_psn")) << pause;
  }
}

TEST_P(Answers, AreNotDueToWhatFollowsAnRnrNak) {
  for (int tries = 0; tries < 3; ++tries) {
    draw_rnr_naks(1);
    talk.send(1, Dialogue::kSend);
  }
  talk.send(0, Dialogue::kSend);
  talk.reply(0);
  talk.send(1, Dialogue::kSend);
  EXPECT_THAT(talk.explained(),
              AllOf(has_no_fault(), says("note ends_midway", talk.trace.packets.size() - 9)));
  for (int tries = 0; tries < 3; ++tries) talk.send(1, Dialogue::kSend);
  EXPECT_THAT(talk.explained().faults(), testing::ElementsAre("never_acknowledged"));
}

TEST_P(Answers, WhatIsNotSentAgainShowsThoughEachFrameComesTwice) {
  talk.send(0, Dialogue::kSend);
  talk.send(1, Dialogue::kSend);
  talk.reply(0, 0x2c);
  talk.wait(2);
  talk.send(0, Dialogue::kSend);
  talk.reply(0);
  talk.end_later();
  Capture capture{talk.trace};
  capture.double_frames(std::chrono::microseconds{60});
  EXPECT_THAT(capture.explained().faults(), testing::ElementsAre("not_sent_again"));
}

TEST_P(Answers, AResponseThatStartsAnewIsWrongOnlyIfItDoesSoAgainOrIsRefused) {
  constexpr std::uint8_t kFirst = 0x0d;
  talk.send(0, Dialogue::kRead, 4 * Transfer::kMtu);
  talk.respond(0, kFirst, Transfer::kMtu);
  talk.respond(1, kFirst, Transfer::kMtu);
  const std::size_t anew = talk.trace.packets.size();
  Dialogue again = talk;
  again.respond(2, kFirst, Transfer::kMtu);
  EXPECT_THAT(again.explained(), says("fault opcode_order", anew));
  talk.respond(2, 0x0e, Transfer::kMtu);
  talk.respond(3, 0x0f, Transfer::kMtu);
  EXPECT_THAT(talk.explained(), AllOf(has_no_fault(), says("note capture_missed", anew)));
  talk.send(0, Dialogue::kRead, 4 * Transfer::kMtu);
  EXPECT_THAT(talk.explained(),
              AllOf(says("fault opcode_order", anew), never_says("capture_missed")));
}

TEST_P(Answers, MayComeAfterAReadIsResumed) {
  for (const std::size_t step : {Transfer::kMtu, 3 * Transfer::kMtu}) {
    Dialogue each = talk;
    each.send(0, Dialogue::kRead, 3 * Transfer::kMtu);
    each.request.packet.reth.virtual_address += step;
    const std::size_t second = each.send(1, Dialogue::kRead, 2 * Transfer::kMtu);
    each.respond(0, 0x0d, Transfer::kMtu);
    if (step == Transfer::kMtu) {
      EXPECT_THAT(each.explained(), has_no_fault());
    } else {
      EXPECT_THAT(each.explained(), says("fault psn_reused", second));
    }
  }
}

TEST_P(Answers, AcksOfRequestsThatTheCaptureMissedAreNotWrong) {
  talk.exchange(0);
  talk.reply(1);
  talk.reply(2);
  talk.end_later();
  EXPECT_THAT(talk.explained(), has_no_fault());
}

TEST_P(Answers, TheOnlyAckMayBeOfARequestThatTheCaptureMissed) {
  talk.send(0);
  talk.reply(1);
  talk.end_later();
  EXPECT_THAT(talk.explained(), has_no_fault());
  EXPECT_TRUE(talk.explained().admits_limits());
}

TEST_P(Answers, ARefusedMessageThatIsOutOfOrderIsNotCalledChecked) {
  talk.exchange(0);
  talk.send(2, Dialogue::kSendFirst, Transfer::kMtu);
  talk.send(1, Dialogue::kSendFirst, Transfer::kMtu);
  const std::size_t nak = talk.reply(2, 0x61);
  EXPECT_THAT(talk.explained(),
              AllOf(says("fault fatal_nak", nak), says("note capture_missed", nak)));
}

TEST_P(Answers, ANakThatNamesThePsnThatCame) {
  talk.exchange(0);
  talk.send(2);
  const std::size_t nak = talk.reply(2, 0x60);
  Dialogue missed = talk;
  missed.exchange(2);
  EXPECT_THAT(missed.explained(), has_no_fault());
  Dialogue moves_on = talk;
  for (const int psn : {3, 4}) {
    talk.send(2);
    talk.reply(2, 0x60);
    moves_on.send(psn);
    moves_on.reply(psn, 0x60);
  }
  const auto blames_responder =
      AllOf(says("fault wrong_nak_psn", nak, fmt::format("not {}, which is due", talk.psn(1))),
            never_says("capture_missed"));
  EXPECT_THAT(talk.explained(), blames_responder);
  EXPECT_THAT(moves_on.explained(), blames_responder);
}

TEST_P(Answers, ASingleNakThatNamesThePsnThatCame) {
  for (const bool capture_saw_lost_one : {false, true}) {
    Dialogue each = talk;
    each.exchange(0);
    if (capture_saw_lost_one) each.send(1);
    const std::size_t came = each.send(2);
    each.send(3);
    const std::size_t nak = each.reply(2, 0x60);
    for (int tries = 0; tries < 6; ++tries) each.send(2 + tries % 2);
    EXPECT_THAT(each.explained(), capture_saw_lost_one
                                      ? says("fault never_acknowledged", came, "the one that came")
                                      : says("fault wrong_nak_psn", nak));
  }
}

TEST_P(Answers, DuplicatesThatDrawNoAck) {
  talk.send(0);
  const std::size_t ack = talk.reply(0);
  Dialogue deaf = talk;
  for (int tries = 0; tries < 3; ++tries) {
    talk.send(0);
    deaf.exchange(0);
  }
  EXPECT_THAT(talk.explained(), says("fault duplicate_ignored", ack));
  EXPECT_THAT(deaf.explained(), says("fault ack_ignored", ack));
}

TEST_P(Answers, PathMtusThatDiffer) {
  const std::size_t first = talk.send(0, Dialogue::kSendFirst, Transfer::kMtu);
  Dialogue short_receive = talk;
  talk.reply(0, 0x61);
  EXPECT_THAT(talk.explained(), says("fault request_refused", first, "another path MTU"));
  short_receive.send(1, Dialogue::kSendMiddle, Transfer::kMtu);
  short_receive.reply(1, 0x61);
  EXPECT_THAT(short_receive.explained(),
              AllOf(says("fault request_refused", first + 1, "receive"), never_says("MTU")));
}

TEST_P(Answers, AnRKeyOfZeroLooksUnset) {
  talk.request.packet.reth.rkey = 0;
  const std::size_t frame = talk.send(0);
  talk.reply(0, 0x62);
  EXPECT_THAT(talk.explained(), says("fault request_refused", frame, "looks unset"));
}

TEST_P(Answers, ReadsAgainstTheAgreedDepth) {
  offer(16, 16, 0);
  const std::size_t last = read_ahead(5);
  talk.reply(5, 0x61);
  EXPECT_THAT(talk.explained(), says("fault request_refused", last, "5 READs are outstanding"));
  if (!GetParam().has_handshake) return;
  EXPECT_THAT(talk.explained(), says("fault request_refused", last, "within the 16 offered"));
  offer(4, 4, 0);
  EXPECT_THAT(talk.explained(), says("fault request_refused", last, "above the 4 agreed"));
}

TEST_P(Answers, ReadsThatAreAnsweredAreNoFault) {
  offer(5, 5, 0);
  const std::size_t last = read_ahead(5);
  talk.respond(5);
  EXPECT_THAT(talk.explained().lines(), testing::IsEmpty());
  if (!GetParam().has_handshake) return;
  offer(4, 4, 0);
  EXPECT_THAT(talk.explained(), AllOf(has_no_fault(), says("note reads_above_depth", last)));
}

TEST_P(Answers, AnRnrRetryCountOfSevenHasNoLimit) {
  offer(0, 0, 7);
  const std::size_t last = draw_rnr_naks(8);
  Dialogue patient = talk;
  patient.exchange(0);
  patient.trace[last + 2].packet.bth.opcode = Dialogue::kSend;
  EXPECT_THAT(patient.explained(), has_no_fault());
  if (!GetParam().has_handshake) return;
  EXPECT_THAT(talk.explained(), has_no_fault()) << "the capture ends while it still tries";
  talk.end_later();
  EXPECT_THAT(talk.explained(), says("fault rnr_gave_up", last, "for ever"));
  offer(0, 0, 6);
  EXPECT_THAT(talk.explained().faults(), testing::ElementsAre("receiver_not_ready"));
}

INSTANTIATE_TEST_SUITE_P(Scenes, Answers, testing::ValuesIn(all_scenes()));

// Such as the second request of a READ, or the ACK that ends a run of RNR NAKs.
TEST(ACapture, MayMissAnyOneDataPacket) {
  for (const char* file :
       {"../faults/healthy-read-resumed.pcap", "../links/healthy-reads-at-the-limit.pcap"}) {
    const EditedTrace whole{file};
    ASSERT_GT(whole.packets.size(), 10U);
    for (std::size_t at = 0; at < whole.packets.size(); ++at) {
      if (is_management(whole.packets[at].packet)) continue;
      EditedTrace holed = whole;
      holed.packets.erase(holed.packets.begin() + at);
      EXPECT_THAT(holed.findings(), testing::Each(testing::StartsWith("note"))) << file << at;
    }
  }
}

// The start of one message and the end of another may add up to the length of the first.
TEST(ACapture, MayMissAnyPacketsOfWrites) {
  constexpr std::size_t kMtu = Transfer::kMtu;
  const EditedTrace whole = Transfer{{}, {4 * kMtu, 4 * kMtu, 2 * kMtu}}.run();
  const std::size_t middle = whole.packets.size() - 3;
  for (unsigned missed = 0; missed < 1U << middle; ++missed) {
    Capture holed{whole};
    for (std::size_t at = middle; at > 0; --at) {
      if ((missed >> (at - 1) & 1U) != 0) holed.records.erase(holed.records.begin() + at);
    }
    ASSERT_THAT(holed.explained(), has_no_fault()) << missed;
  }
}

TEST(AWrite, ThatHasAllItsBytesAndJumpsHasSkippedAPsn) {
  for (const std::uint32_t jump : {1, 2}) {
    Transfer transfer{{}, {4 * Transfer::kMtu}};
    for (EditedPacket& each : std::span{transfer.requests}.subspan(1))
      each.packet.bth.psn.value = (each.packet.bth.psn.value + jump) & Psn::kMax;
    EditedTrace trace = transfer.run();
    trace.packets = transfer.requests;
    EXPECT_THAT(Capture{trace}.explained(), says("fault psn_skipped", 2)) << jump;
  }
}

TEST(WithNoCm, ANakForAFarPsnShowsAWrongStart) {
  for (const bool obeys : {false, true}) {
    Dialogue talk{Scene{}};
    talk.send(0);
    talk.reply(-0x123456, 0x60);
    if (obeys) talk.exchange(-0x123456);
    EXPECT_THAT(talk.explained().lines(),
                testing::ElementsAre(testing::StartsWith("fault wrong_first_psn: frame 1,")));
  }
}

TEST(WithNoCm, AQpnMayServeALaterSession) {
  for (const int pause : {0, 2000}) {
    for (const int step : {0, 0x5000}) {
      Dialogue talk{Scene{}};
      for (int session = 0; session < 3; ++session, talk.wait(pause)) {
        ++talk.request.packet.bth.destination_qp.value;
        for (int psn = 0; psn < 4; ++psn) talk.exchange(session * step + psn);
      }
      talk.end_later();
      EXPECT_THAT(talk.explained().lines(), testing::IsEmpty()) << pause << ' ' << step;
      ++talk.request.packet.bth.destination_qp.value;
      const std::size_t lost = talk.send(0);
      talk.end_later();
      EXPECT_THAT(talk.explained(), says("fault never_acknowledged", lost));
    }
  }
}

}  // namespace
}  // namespace fpgacm::test
