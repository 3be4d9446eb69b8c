#include "cm/script.hpp"

namespace fpgacm::cm {
namespace {

class Lap : public Script {
 protected:
  Lap() { other.remote_lid = Lid{9}; }

  [[nodiscard]] mad::Lap peer_lap() const {
    return {kPeerId, our_id, kOurQpn, 20, mad::to_wire<mad::LapPath>(other.reversed(), 15)};
  }

  /// Returns the TID of the LAP.
  std::uint64_t propose() {
    EXPECT_TRUE(engine.propose_path(now, handle, other));
    out<mad::Lap>();
    return mad::header_of(last_sent.mad).tid;
  }

  Path other = kPath;
};

TEST_F(Lap, IsResentAndThenGivenUpWithoutHarmToTheConnection) {
  establish_active();
  ASSERT_TRUE(engine.propose_path(now, handle, other));
  EXPECT_FALSE(engine.propose_path(now, handle, other));
  for (int send = 0; send < 3; ++send) {
    EXPECT_EQ(out<mad::Lap>().remote_qpn, kPeerQpn);
    sleep();
  }
  event(Kind::kPathAnswered, Cause::kNoAnswer);
  EXPECT_EQ(engine.state(handle), State::kEstablished);
  EXPECT_EQ(engine.next_deadline(), kNever);
}

TEST_F(Lap, OnceLoadedAlsoCarriesEverySecondDreq) {
  establish_active();
  in(mad::Apr{kPeerId, our_id}, propose() ^ 0xffff'ffff'0000'0000);  // As through umad.
  event(Kind::kPathAnswered);
  ASSERT_TRUE(engine.close(now, handle));
  for (const Lid lid : {Lid{2}, Lid{9}, Lid{2}}) {
    out<mad::Dreq>();
    EXPECT_EQ(last_sent.path.remote_lid, lid);
    sleep();
  }
  event(Kind::kDisconnected, Cause::kNoAnswer);
}

TEST_F(Lap, IsNotAnsweredByTheAprOfAnEarlierOne) {
  establish_active();
  const std::uint64_t first = propose();
  in(mad::Apr{kPeerId, our_id}, first);
  event(Kind::kPathAnswered);
  other.remote_lid = Lid{10};
  const std::uint64_t second = propose();
  in(mad::Apr{kPeerId, our_id}, first);
  expect_quiet();
  in(mad::Apr{kPeerId, our_id, 0, mad::AprStatus::kUnsupported}, second);
  event(Kind::kPathAnswered, Cause::kRejected);
  EXPECT_EQ(engine.attributes(handle)->alt_path.value().remote_lid, Lid{9});
}

TEST_F(Lap, DrawsAnMraWhileUndecidedAndThenItsApr) {
  establish_passive();
  in(peer_lap());
  event(Kind::kPathProposed);
  in(peer_lap());
  EXPECT_EQ(out<mad::Mra>().message_acknowledged, mad::Acknowledged::kLap);
  ASSERT_TRUE(engine.answer_path(handle, mad::AprStatus::kLoaded));
  EXPECT_EQ(out<mad::Apr>().status, mad::AprStatus::kLoaded);
  EXPECT_EQ(mad::header_of(last_sent.mad).tid, kPeerTid);
  EXPECT_EQ(engine.attributes(handle)->alt_path.value().remote_lid, Lid{9});
}

TEST_F(Lap, ForAnotherConnectionOrQpIsRefused) {
  establish_passive();
  mad::Lap lap = peer_lap();
  lap.remote_qpn = kPeerQpn;
  in(lap);
  EXPECT_EQ(out<mad::Apr>().status, mad::AprStatus::kQpnMismatch);
  lap.local_comm_id = CommId{1};
  in(lap);
  EXPECT_EQ(out<mad::Apr>().status, mad::AprStatus::kInvalidCommInstance);
}

}  // namespace
}  // namespace fpgacm::cm
