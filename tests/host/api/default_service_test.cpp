// Which service a call asks for when it is given none.
#include "host/bench.hpp"

namespace fpgacm {
namespace {

class DefaultService : public Bench {
 protected:
  void board_serves(std::vector<ServiceId> services) {
    must(embedded.add_device(kBoard, {.services = std::move(services)}));
  }

  const Gid ip = Gid::from_ipv4(0x0a00'0002);
  ConnectOptions by_ip{.path = {.ipoib_port = kBoard}};
};

TEST_F(DefaultService, GoesByTheAddressAndTheQpType) {
  board_serves({kDefaultService, kDefaultIpService, kDefaultIbPortService});
  EXPECT_EQ(must(pc.connect(kBoard)).info().service, kDefaultService);
  EXPECT_EQ(must(pc.connect(ip, kAutoService, by_ip)).info().service, kDefaultIpService);
  by_ip.qp_type = QpType::kUc;
  EXPECT_EQ(must(pc.connect(ip, kAutoService, by_ip)).info().service, kDefaultIbPortService);
}

TEST_F(DefaultService, AnIpPeerMayHaveOnlyTheGuidsService) {
  EXPECT_EQ(must(pc.connect(ip, kAutoService, by_ip)).info().service, kDefaultService);
  EXPECT_EQ(must(pc.lookup(ip, kAutoService, {.path = by_ip.path})).service, kDefaultService);
}

TEST_F(DefaultService, APollableCallFallsBackWithOneEvent) {
  board_serves({kDefaultIbPortService});
  const Connection link = must(pc.start_connect(kBoard));
  const Event event = pc.wait(10s).value();
  EXPECT_EQ(event.kind, Event::Kind::kEstablished);
  EXPECT_EQ(event.info.service, kDefaultIbPortService);
  EXPECT_FALSE(pc.wait(10s));
}

TEST_F(DefaultService, TwoRefusalsAreReportedAsTheFirst) {
  board_serves({ServiceId{5}});
  const Connection link = must(pc.start_connect(kBoard));
  const Event event = pc.wait(10s).value();
  EXPECT_EQ(event.error.value().rejection.value().reason, RejectReason::kInvalidServiceId);
  EXPECT_EQ(event.info.service, kDefaultService);
  EXPECT_EQ(count(pc, "cm.received"), 2U);
}

TEST_F(DefaultService, AServiceThatIsGivenHasNoFallback) {
  board_serves({kDefaultIbPortService});
  EXPECT_EQ(pc.connect(kBoard, kDefaultService).error().code, ErrorCode::kRejected);
}

TEST_F(DefaultService, LongPrivateDataGoesWhereItFits) {
  board_serves({kDefaultService, kDefaultIpService});
  by_ip.private_data.resize(92);
  EXPECT_EQ(must(pc.connect(ip, kAutoService, by_ip)).info().service, kDefaultService);
}

}  // namespace
}  // namespace fpgacm
