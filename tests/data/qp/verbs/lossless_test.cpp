// The traffic class and the ACK timeout, as they reach the REQ and the adapter.
#include <set>

#include "data/qp/verbs/fixture.hpp"

namespace fpgacm {
namespace {

TEST_F(OnAdapter, TheClassAndTheAckTimeoutReachTheReqAndTheQueuePair) {
  mad::Req req;
  wire.set_hook([&](fabric::Transit& frame) {
    const auto datagram = mad::datagram_of(frame.packet);
    if (datagram && mad::cm_attribute(datagram->mad) == mad::CmAttribute::kReq)
      req = mad::decode_cm<mad::Req>(datagram->mad);
  });
  const Connection link = connect({.qp = {.ack_timeout = 1s}, .path = {.traffic_class = 106}});
  EXPECT_EQ(req.primary.traffic_class, 106);
  EXPECT_EQ(link.info().qp.path.traffic_class, 106);
  EXPECT_EQ(req.primary.local_ack_timeout, 18);  // 1.07 s
  EXPECT_EQ(adapter.qp(link.info().qp.qp_num).attributes().timeout, 18);
  const Connection quick = connect({.qp = {.liveness = 1h, .ack_timeout = 1ms}});
  EXPECT_EQ(adapter.qp(quick.info().qp.qp_num).attributes().timeout, 8);  // 1.05 ms
}

TEST_F(OnAdapter, AnAckTimeoutThatCannotBeIsRefused) {
  const auto cause = [&](const ConnectOptions& options) {
    return pc.connect(kBoard, kDefaultService, options).error().cause;
  };
  EXPECT_THAT(cause({.qp = {.ack_timeout = 0us}}), HasSubstr("from 8 us to an hour"));
  EXPECT_THAT(cause({.qp = {.ack_timeout = 2h}}), HasSubstr("from 8 us to an hour"));
  EXPECT_THAT(cause({.qp_type = QpType::kUc, .qp = {.ack_timeout = 1s}}), HasSubstr("no ACKs"));
}

TEST_F(OnAdapter, AListenersAckTimeoutDoesNotKeepOutUc) {
  Host board = must(embedded.add_host(kOtherPc));
  must(pc.listen(kDefaultService));
  const Connection theirs = must(board.start_connect(kPc, kDefaultService, {QpType::kUc}));
  EXPECT_EQ(must(pc.accept({.qp = {.ack_timeout = 20ms}})).info().qp.timeout, 0);
}

TEST_P(EachDriver, OneLostProbeDoesNotEndAnIdleStreamOrConnection) {
  Host board = must(embedded.add_host(kOtherPc));
  must(board.listen(kDefaultService));
  for (const Milliseconds limit : {20ms, 200ms, 1000ms}) {
    const ConnectOptions options{.qp = {.liveness = limit}};
    const Stream stream = must(pc.start_receive(kOtherPc, {.connect = options}));
    const StreamWriter writer = must(board.send({}));
    const Connection link = connect(options);
    std::set<Qpn> has_lost_one;
    wire.set_hook([&](fabric::Transit& frame) {
      if (has_lost_one.insert(frame.packet.bth.destination_qp).second) frame.delays.clear();
    });
    wire.run_for(5 * limit);
    wire.set_hook({});
    EXPECT_EQ(has_lost_one.size(), 4U);  // A probe and an ACK, of each.
    EXPECT_TRUE(stream.status().connected);
    EXPECT_EQ(link.state(), Connection::State::kEstablished);
  }
}

}  // namespace
}  // namespace fpgacm
