// The InfiniBand link through the C API, under a board.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include "support/smps.hpp"

namespace fpgacm::test {
namespace {

constexpr fpgacm_infiniband_config kLinkConfig{
    .node_guid = 0x10, .port_guid = 0x11, .tick_ns = 1000, .mtu = FPGACM_MTU_2048, .speed = 2};

TEST(CInfiniBand, ASubnetManagerBringsTheBoardUp) {
  fpgacm_infiniband port;
  fpgacm_board device;
  fpgacm_slot slot;
  const std::uint64_t service = FPGACM_DEFAULT_SERVICE;
  const fpgacm_device_config config{.node_guid = 0x10,
                                    .services = &service,
                                    .service_count = 1,
                                    .tick_ns = 1000,
                                    .first_qpn = 0x100,
                                    .mtu = FPGACM_MTU_2048};
  fpgacm_link* link = fpgacm_infiniband_init(&port, &kLinkConfig);
  ASSERT_NE(link, nullptr);
  ASSERT_STREQ(fpgacm_board_init(&device, link, &config, &slot, nullptr, 1), nullptr);
  for (const auto state : {mad::LinkState::kArmed, mad::LinkState::kActive}) {
    EXPECT_EQ(fpgacm_infiniband_lid(&port), 0);
    const FrameBytes set = Smp::set(port_set_to(state, Lid{7})).frame();
    fpgacm_board_handle(&device, set.data(), set.size());
    mad::Octets<FPGACM_MAX_MAD_FRAME> answer{};
    ASSERT_EQ(fpgacm_board_poll_frame(&device, answer.data(), answer.size()), set.size());
    const auto frame = mad::decode_frame(mad::Link::kInfiniBand, answer);
    const auto info = mad::decode_at<mad::PortInfo>(frame->packet.payload, mad::kSmpDataOffset);
    EXPECT_EQ(info.width_active, 2);
    EXPECT_EQ(info.speed_active, 2);
  }
  EXPECT_EQ(fpgacm_infiniband_lid(&port), 7);
  fpgacm_infiniband_link_lost(&port);
  EXPECT_EQ(fpgacm_infiniband_lid(&port), 0);
}

TEST(CInfiniBand, RefusesAWidthThatDoesNotExist) {
  fpgacm_infiniband port;
  fpgacm_infiniband_config config = kLinkConfig;
  config.width = 3;
  EXPECT_EQ(fpgacm_infiniband_init(&port, &config), nullptr);
}

}  // namespace
}  // namespace fpgacm::test
