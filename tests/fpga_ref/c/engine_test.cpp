// Two data engines through the C API, joined by frames.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include <array>

namespace {

struct Side {
  Side(std::uint16_t own, std::uint16_t peer) : port{FPGACM_INFINIBAND, own, {}, 0xffff} {
    const fpgacm_qp qp{
        .path = {.local_lid = own, .remote_lid = peer, .pkey = 0xffff, .mtu = FPGACM_MTU_256},
        .qp_num = own,
        .dest_qp_num = peer,
        .timeout = 14};
    EXPECT_TRUE(fpgacm_engine_start(&engine, &qp, 1000));
  }

  void send_to(Side& other) {
    std::array<std::uint8_t, FPGACM_MAX_FRAME> frame{};
    while (const auto size = fpgacm_engine_poll_frame(&engine, &port, frame.data(), frame.size())) {
      fpgacm_engine_handle(&other.engine, &other.port, frame.data(), size);
    }
  }

  fpgacm_completion completion() {
    fpgacm_completion done{};
    EXPECT_TRUE(fpgacm_engine_poll_completion(&engine, &done));
    return done;
  }

  fpgacm_port port;
  fpgacm_engine engine{};
  std::array<std::uint8_t, 600> memory{};
};

class CEngine : public testing::Test {
 protected:
  fpgacm_completion outcome_of(fpgacm_work work) {
    sender.memory.fill(0x5a);
    work.local = sender.memory.data();
    work.size = sender.memory.size();
    EXPECT_TRUE(fpgacm_engine_post(&sender.engine, &work));
    sender.send_to(receiver);
    receiver.send_to(sender);
    return sender.completion();
  }

  Side sender{2, 3};
  Side receiver{3, 2};
};

TEST_F(CEngine, ASendFillsAReceiveAndAStopFlushesTheNext) {
  for (const std::uint64_t id : {41, 42}) {
    EXPECT_TRUE(fpgacm_engine_post_receive(&receiver.engine, id, receiver.memory.data(), 600));
  }
  const auto sent = outcome_of({.op = FPGACM_SEND, .has_immediate = true, .immediate = 9, .id = 7});
  EXPECT_EQ(std::tuple(sent.kind, sent.status, sent.id),
            std::tuple(FPGACM_WORK_DONE, FPGACM_SUCCESS, 7));
  const auto got = receiver.completion();
  EXPECT_EQ(std::tuple(got.kind, got.id, got.length, got.has_immediate, got.immediate),
            std::tuple(FPGACM_RECEIVED, 41, 600, true, 9));
  EXPECT_EQ(receiver.memory, sender.memory);
  fpgacm_engine_stop(&receiver.engine);
  EXPECT_EQ(receiver.completion().status, FPGACM_FLUSHED);
}

TEST_F(CEngine, AWriteLandsOnlyInWhatIsExposed) {
  const fpgacm_buffer as{.address = 0x1000, .length = 600, .rkey = 5};
  EXPECT_TRUE(
      fpgacm_engine_expose(&receiver.engine, receiver.memory.data(), &as, FPGACM_REMOTE_WRITE));
  EXPECT_EQ(outcome_of({.op = FPGACM_WRITE, .remote_address = 0x1000, .rkey = 5}).status,
            FPGACM_SUCCESS);
  EXPECT_EQ(receiver.memory, sender.memory);
  EXPECT_EQ(outcome_of({.op = FPGACM_WRITE, .remote_address = 0x1001, .rkey = 5}).status,
            FPGACM_REMOTE_ACCESS);
}

}  // namespace
