// Captures as tests: of the reference device, and of a responder of your own.
#include <algorithm>
#include <utility>

#include <fpgacm/replay_matchers.hpp>

namespace {

using fpgacm::ReplaysAs;
using fpgacm::Side;

// It accepts any RC connection, and answers any DREQ. Yours would drive a simulation of the RTL.
class TinyBoard : public fpgacm::Implementation {
 public:
  void receive(Time /*now*/, const Mad& in) override {
    if (in[kType] != kReq && in[kType] != kDreq) return;
    Mad& out = answer_.emplace();
    std::copy_n(in.begin(), kType, out.begin());  // The header, with the TID.
    out[kType] = in[kType] == kReq ? kRep : kDrep;
    out[kBody + 3] = 1;                           // Our communication ID.
    std::copy_n(&in[kBody], 4, &out[kBody + 4]);  // The peer's.
    if (in[kType] == kReq) out[kBody + 14] = 2;   // Our QPN.
  }

  std::optional<Mad> transmit(Time /*now*/) override { return std::exchange(answer_, {}); }

 private:
  static constexpr int kType = 17;  // The low byte of the attribute ID.
  static constexpr int kBody = 24;
  static constexpr std::uint8_t kReq = 0x10, kRep = 0x13, kDreq = 0x15, kDrep = 0x16;

  std::optional<Mad> answer_;
};

TEST(ReferenceDevice, RepeatsItsRep) { EXPECT_THAT("lost-rtu.pcap", ReplaysAs(Side::kDevice)); }

TEST(TinyBoard, AnswersAsLinuxDid) {
  TinyBoard board;
  EXPECT_THAT("rping.pcap", ReplaysAs(Side::kDevice, board));
}

TEST(TinyBoard, HasNoTimerYet) {
  TinyBoard board;
  const auto replay = fpgacm::replay_file("lost-rtu.pcap", Side::kDevice, board);
  ASSERT_TRUE(replay && replay->difference);
  EXPECT_EQ(to_string(*replay->difference), "frame 3: the trace has REP, the replay sends nothing");
}

}  // namespace
