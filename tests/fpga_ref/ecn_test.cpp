// Nothing of the device's heeds a CNP, so nothing that it sends on RoCE may claim to.
#include <gmock/gmock.h>

#include "fpga_ref/bench.hpp"
#include "fpga_ref/data/ud_queue_pair.hpp"
#include "fpga_ref/device.hpp"
#include "fpga_ref/link/ethernet/port.hpp"

namespace fpgacm::ref {
namespace {

constexpr Path kMarked{.local_gid = Gid::from_ipv4(0xc000'0202),
                       .remote_gid = Gid::from_ipv4(0xc000'0201),
                       .traffic_class = 0x6b,
                       .hop_limit = 64};

std::uint8_t traffic_class_of_data_on(const Path& path) {
  std::array<Work, 1> works{};
  QueuePair qp;
  qp.lend_works(works);
  EXPECT_TRUE(qp.start({.path = path}, {}));
  EXPECT_EQ(qp.post({}), Posted::kYes);
  return qp.poll_transmit().value().path.traffic_class;
}

TEST(Ecn, IsClearedInDataOnRoceAlone) {
  EXPECT_EQ(traffic_class_of_data_on(kMarked), 0x68);
  Path infiniband = kMarked;
  infiniband.local_lid = infiniband.remote_lid = Lid{1};
  EXPECT_EQ(traffic_class_of_data_on(infiniband), 0x6b);
  UdQueuePair datagrams{Qpn{5}, QKey{1}, Mtu::k256};
  EXPECT_EQ(datagrams.send({.path = kMarked}).value().path.traffic_class, 0x68);
}

TEST(Ecn, IsClearedInTheAnswerToAMarkedMad) {
  std::array<Slot, 1> slots{};
  std::array<Channel, 1> channels{};
  Device device{{.ca_guid = kDeviceGuid, .services = {&kDefaultService, 1}}, slots, channels};
  const mad::Datagram lookup = datagram_with(mad::SidrReq{.service_id = kDefaultService}, kMarked);
  device.handle(mad::packet_of(lookup));
  EXPECT_EQ(device.poll_packet().value().path.traffic_class, 0x68);
}

TEST(Ecn, IsClearedByTheEthernetPort) {
  EthernetPort port{{.mac = mad::Mac{2}, .ip = kMarked.local_gid}};
  EthernetPort peer{{.mac = mad::Mac{4}, .ip = kMarked.remote_gid}};
  mad::Octets<kMaxEthernetFrame> out{};
  mad::Octets<kMaxEthernetFrame> back{};
  EXPECT_TRUE(port.write({.path = kMarked}, out).empty());  // It asks for the MAC first.
  peer.read(port.poll_frame(out));
  port.read(peer.poll_frame(back));
  EXPECT_EQ(peer.read(port.write({.path = kMarked}, out)).value().path.traffic_class, 0x68);
}

}  // namespace
}  // namespace fpgacm::ref
