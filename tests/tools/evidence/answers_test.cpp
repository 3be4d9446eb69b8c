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

TEST_P(Answers, AcksOfRequestsThatTheCaptureMissedAreNotWrong) {
  talk.exchange(0);
  talk.reply(1);
  talk.reply(2);
  talk.end_later();
  EXPECT_THAT(talk.explained(), has_no_fault());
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
