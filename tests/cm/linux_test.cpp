// Given what Linux was free to choose, the engine must write the bytes that Linux wrote.
#include "cm/script.hpp"
#include "support/traces.hpp"

namespace fpgacm::cm {
namespace {

template <class Message>
mad::Mad bytes_of(const Message& message) {
  mad::Mad mad{};
  EXPECT_TRUE(mad::encode_cm(message, 0, mad));
  return mad;
}

class LikeLinux : public testing::TestWithParam<const char*> {
 protected:
  std::filesystem::path file = test::linux_traces() / GetParam();
  mad::Datagram request = test::read_datagrams(file).at(0).datagram;
  mad::Req req = test::read_messages<mad::Req>(file).at(0);
  mad::Rep rep = test::read_messages<mad::Rep>(file).at(0);
  QpType type = *mad::qp_type_of(req);
  FixedStorage<1> storage;
};

TEST_P(LikeLinux, WritesTheSameReq) {
  Engine engine{{.ca_guid = req.local_ca_guid}, storage.view()};
  const Path path{.local_gid = req.primary.local_gid,
                  .remote_gid = req.primary.remote_gid,
                  .flow_label = req.primary.flow_label,
                  .hop_limit = 64,
                  .packet_lifetime = 18};
  const LocalQp qp{.qpn = req.local_qpn,
                   .psn = req.starting_psn,
                   .responder_resources = req.responder_resources,
                   .initiator_depth = req.initiator_depth,
                   .retry_count = req.retry_count,
                   .rnr_retry_count = req.rnr_retry_count,
                   .flow_control = req.end_to_end_flow_control};
  ASSERT_TRUE(engine.connect({}, {path, req.service_id, type, qp, {}, req.private_data}));
  auto ours = mad::decode_cm<mad::Req>(engine.poll_transmit()->mad);
  ours.local_comm_id = req.local_comm_id;
  ours.ece_vendor_id = req.ece_vendor_id;
  EXPECT_EQ(bytes_of(ours), bytes_of(req));
}

TEST_P(LikeLinux, WritesTheSameRep) {
  Engine engine{{.ca_guid = rep.local_ca_guid, .ack_delay = rep.target_ack_delay}, storage.view()};
  ASSERT_TRUE(engine.listen(req.service_id));
  engine.handle_datagram({}, request);
  const LocalQp qp{.qpn = mad::qpn_of(rep, type),
                   .psn = rep.starting_psn,
                   .responder_resources = rep.responder_resources,
                   .initiator_depth = rep.initiator_depth,
                   .rnr_retry_count = rep.rnr_retry_count,
                   .flow_control = rep.end_to_end_flow_control};
  ASSERT_TRUE(engine.accept({}, engine.poll_event()->connection, qp, rep.private_data));
  auto ours = mad::decode_cm<mad::Rep>(engine.poll_transmit()->mad);
  ours.local_comm_id = rep.local_comm_id;
  rep.ece_vendor_id_high = rep.ece_vendor_id_middle = rep.ece_vendor_id_low = 0;
  EXPECT_EQ(bytes_of(ours), bytes_of(rep));
}

INSTANTIATE_TEST_SUITE_P(Traces, LikeLinux,
                         testing::Values("rping.pcap", "rc-private-data.pcap", "uc.pcap",
                                         "xrc.pcap", "ucmatose-ib-port-space.pcap"));

}  // namespace
}  // namespace fpgacm::cm
