// examples/holoscan, and UC's pages.
#include <set>

#include "cli/boards/fixture.hpp"
#include "cli/boards/holoscan_board.hpp"

namespace fpgacm::test {
namespace {

constexpr std::size_t kFrameBytes = 5000;
constexpr std::size_t kFrames = 8;

class Holoscan : public OtherBoard {
 protected:
  void SetUp() override {
    OtherBoard::SetUp();
    SKIP_UNLESS(!find_program("python3").empty(), "Python is not installed");
  }

  [[nodiscard]] Launch with_script(const std::string& slot_size, Arguments words) const {
    const std::string script =
        "python3 '" + (source_root() / "examples/holoscan/sensor_bridge.py").string() + "' ";
    words.insert(words.end(), {"--qp-type", "uc", "--layout", "slots", "--slot-size", slot_size,
                               "--page-size", "5000", "--slot-bits", "12", "--ring-slots", "3",
                               "--setup", script + "start 5000", "--teardown", script + "stop"});
    return receive("manual", words);
  }

  void serve_until_mask_is(const UdpSocket& control, std::uint32_t mask) {
    bridge.registers.erase(HoloscanBridge::kSensorMask);
    while (const auto request = control.receive(kPatience)) {
      control.send(bridge.answer(*request));
      const auto written = bridge.registers.find(HoloscanBridge::kSensorMask);
      if (written != bridge.registers.end() && written->second == mask) return;
    }
    FAIL() << "the sensor mask was not set to " << mask;
  }

  /// A frame has five packets.
  Outcome film(const std::set<std::size_t>& lost, Arguments words) {
    const UdpSocket control{ipv4(kBoard), HoloscanBridge::kControlPort};
    const UdpSocket roce{ipv4(kBoard), kRoceUdpPort};
    Process host{with_script("5248", std::move(words))};
    serve_until_mask_is(control, 1);
    const UdpSocket out{ipv4(kBoard),
                        static_cast<std::uint16_t>(bridge.registers[HoloscanBridge::kSourcePort])};
    for (std::size_t number = 0, sent = 0; number < kFrames; ++number) {
      for (const Udp& packet : bridge.send_frame(frame(number))) {
        if (!lost.contains(sent++)) out.send(packet);
      }
    }
    serve_until_mask_is(control, 0);
    EXPECT_FALSE(roce.has_input());
    return host.finish();
  }

  static std::string frame(std::size_t number) {
    return pattern(number * kFrameBytes, kFrameBytes);
  }

  HoloscanBridge bridge;
};

TEST_F(Holoscan, FramesArriveByteForByte) {
  ASSERT_TRUE(
      succeeded(film({}, {"--bytes", "40000", "--address", "0x18a8093000", "--rkey", "9"})));
  EXPECT_EQ(expect_pattern_in(file), kFrames * kFrameBytes);
}

TEST_F(Holoscan, AFrameWithAHoleIsAGap) {
  const Outcome outcome = film({6, 20}, {"--bytes", "30000", "--allow-gaps"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(events_in(outcome.out, "gap").size(), 2U);
  EXPECT_TRUE(contents_of(file) == frame(0) + frame(2) + frame(3) + frame(5) + frame(6) + frame(7));
}

TEST_F(Holoscan, AGapFailsTheRun) {
  expect_failure(film({14}, {"--bytes", "35000"}), "not complete");
}

TEST_F(Holoscan, TheScriptRefusesASlotWithNoRoomForMetadata) {
  const UdpSocket control{ipv4(kBoard), HoloscanBridge::kControlPort};
  Process host{with_script("5120", {})};
  serve_until_mask_is(control, 0);
  expect_failure(host.finish(), "need --slot-size 5248");
  EXPECT_EQ(bridge.registers.size(), 1U);
}

}  // namespace
}  // namespace fpgacm::test
