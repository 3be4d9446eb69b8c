// The InfiniBand link through the C API, under a board.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include <array>

#include "support/smps.hpp"

namespace fpgacm::test {
namespace {

constexpr fpgacm_infiniband_config kLinkConfig{
    .node_guid = 0x10, .port_guid = 0x11, .tick_ns = 1000, .mtu = FPGACM_MTU_2048, .speed = 2};

using testing::ElementsAre;

class Managed {
 public:
  explicit Managed(fpgacm_link* link) {
    const fpgacm_device_config config{.node_guid = 0x10,
                                      .services = &service_,
                                      .service_count = 1,
                                      .tick_ns = 1000,
                                      .first_qpn = 0x100,
                                      .mtu = FPGACM_MTU_2048};
    EXPECT_NE(link, nullptr);
    EXPECT_STREQ(fpgacm_board_init(&board_, link, &config, &slot_, nullptr, 1), nullptr);
  }

  /// Gives the answer.
  mad::PortInfo set(const mad::PortInfo& wanted) {
    const FrameBytes set = Smp::set(wanted).frame();
    fpgacm_board_handle(&board_, set.data(), set.size());
    mad::Octets<FPGACM_MAX_MAD_FRAME> answer{};
    EXPECT_EQ(fpgacm_board_poll_frame(&board_, answer.data(), answer.size()), set.size());
    const auto frame = mad::decode_frame(mad::Link::kInfiniBand, answer);
    return mad::decode_at<mad::PortInfo>(frame->packet.payload, mad::kSmpDataOffset);
  }

 private:
  std::uint64_t service_ = FPGACM_DEFAULT_SERVICE;
  fpgacm_board board_{};
  fpgacm_slot slot_{};
};

TEST(CInfiniBand, ASubnetManagerBringsTheBoardUp) {
  fpgacm_infiniband port;
  Managed board{fpgacm_infiniband_init(&port, &kLinkConfig)};
  for (const auto state : {mad::LinkState::kArmed, mad::LinkState::kActive}) {
    EXPECT_EQ(fpgacm_infiniband_lid(&port), 0);
    const mad::PortInfo info = board.set(port_set_to(state, Lid{7}));
    EXPECT_EQ(info.width_active, 2);
    EXPECT_EQ(info.speed_active, 2);
  }
  EXPECT_EQ(fpgacm_infiniband_lid(&port), 7);
  fpgacm_infiniband_link_lost(&port);
  EXPECT_EQ(fpgacm_infiniband_lid(&port), 0);
}

TEST(CInfiniBand, FirmwareSeesWhatTheManagerSets) {
  fpgacm_infiniband port;
  fpgacm_infiniband_config config = kLinkConfig;
  config.speed = FPGACM_SPEED_EDR;
  config.lanes = 4;
  Managed board{fpgacm_infiniband_init(&port, &config)};
  const auto settings = [&] {
    fpgacm_infiniband_settings now;
    fpgacm_infiniband_get_settings(&port, &now);
    return std::array<int, 5>{now.state, now.lanes, now.mtu, now.widths, now.speeds};
  };
  EXPECT_THAT(settings(), ElementsAre(FPGACM_PORT_INIT, 8, FPGACM_MTU_2048, 3, 0x37));

  mad::PortInfo wanted = port_set_to(mad::LinkState::kArmed, Lid{7});
  wanted.lanes_operational = 3;
  wanted.neighbour_mtu = Mtu::k1024;
  wanted.width_enabled = wanted.speed_enabled = wanted.extended_speed_enabled = 1;
  board.set(wanted);
  EXPECT_THAT(settings(), ElementsAre(FPGACM_PORT_ARMED, 4, FPGACM_MTU_1024, 1,
                                      FPGACM_SPEED_SDR | FPGACM_SPEED_FDR));
  EXPECT_FALSE(fpgacm_infiniband_poll_retrain(&port));

  wanted.state = mad::LinkState::kDown;
  wanted.extended_speed_enabled = 4;  // HDR, which it lacks, so nothing changes.
  board.set(wanted);
  EXPECT_EQ(settings()[0], FPGACM_PORT_ARMED);
  wanted.extended_speed_enabled = mad::PortInfo::kNoExtendedSpeeds;
  board.set(wanted);
  EXPECT_THAT(settings(), ElementsAre(FPGACM_PORT_INIT, 4, FPGACM_MTU_1024, 1, FPGACM_SPEED_SDR));
  EXPECT_TRUE(fpgacm_infiniband_poll_retrain(&port));
  wanted.extended_speed_enabled = mad::PortInfo::kAllExtendedSpeeds;
  EXPECT_EQ(board.set(wanted).extended_speed_enabled, 3);
}

TEST(CInfiniBand, RefusesASpeedThatItCannotState) {
  fpgacm_infiniband port;
  fpgacm_infiniband_config config = kLinkConfig;
  for (const int speed : {3, 8, 48}) {
    config.speed = static_cast<std::uint8_t>(speed);
    EXPECT_EQ(fpgacm_infiniband_init(&port, &config), nullptr) << speed;
  }
}

TEST(CInfiniBand, RefusesAWidthThatDoesNotExist) {
  fpgacm_infiniband port;
  fpgacm_infiniband_config config = kLinkConfig;
  config.width = 3;
  EXPECT_EQ(fpgacm_infiniband_init(&port, &config), nullptr);
}

}  // namespace
}  // namespace fpgacm::test
