// A board that is faster than QDR, and one that is told to train again, under OpenSM.
#include <poll.h>

#include <atomic>
#include <thread>

#include "fpga_ref/link/infiniband/port.hpp"
#include "mad/frame.hpp"
#include "native/fixture.hpp"
#include "port/link/cable.hpp"
#include "support/must.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

// A port with nothing behind it.
class BarePort {
 public:
  BarePort(const std::string& socket, Guid guid, std::uint8_t speed)
      : port_{{.node_guid = guid, .port_guid = guid, .speed = speed}},
        cable_{must(port::Cable::plug({.place = socket}))} {}

  std::atomic<int> trainings = 0;

 private:
  void serve(const std::stop_token& stop) {
    mad::Octets<mad::kMaxFrameSize> in{};
    mad::Octets<mad::kMaxFrameSize> out{};
    for (pollfd watched{.fd = cable_.descriptor(), .events = POLLIN}; !stop.stop_requested();) {
      if (poll(&watched, 1, 50) != 1) continue;
      port_.read(cable_.receive(in));
      const Bytes answer = port_.poll_frame(out);
      if (port_.poll_retrain()) ++trainings;
      if (!answer.empty()) cable_.send(answer);
    }
  }

  ref::InfiniBandPort port_;
  port::Cable cable_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

using Speeds = Native;

TEST_F(Speeds, OpenSmRatesAPathByTheBoardsExtendedSpeed) {
  using testing::ContainsRegex;
  struct Case {
    std::uint8_t speed;
    const char* lane;  // In Gb/s.
    const char* rate;  // "Exactly", and the code of four lanes in `enum ibv_rate`.
  };
  // OpenSM 3.3.23 knows no NDR, and takes it for QDR.
  for (const auto& [speed, lane, rate] : {Case{16, "14.0625", "0x8C"},
                                          {32, "25.78125", "0x90"},
                                          {64, "53.125", "0x91"},
                                          {128, "106.25", "0x(95|87)"}}) {
    const Guid guid{0x0002'c903'00a1'0000U + speed};
    const BarePort port{network_switch().socket(), guid, speed};
    const std::string lid = std::to_string(rig().await_port(to_string(guid)));
    EXPECT_THAT(guest().run({"smpquery", "portinfo", lid, "1"}).out,
                testing::AllOf(testing::HasSubstr("IsExtendedSpeedsSupported"),
                               ContainsRegex(std::string{"LinkSpeedExtActive:\\.+"} + lane)));
    // From the port to itself, since the switch's own links are QDR.
    EXPECT_THAT(guest().run({"saquery", "--src-to-dst", fmt::format("{0}:{0}", lid)}).out,
                ContainsRegex(std::string{"rate\\.+"} + rate));
    EXPECT_EQ(port.trainings, 0);
  }
}

TEST_F(Speeds, AResetByTheStockToolAsksForTraining) {
  const BarePort port{network_switch().socket(), must(parse_guid(kBoardGuid)), 32};
  const std::string lid = std::to_string(rig().await_port(kBoardGuid));
  EXPECT_TRUE(succeeded(guest().run({"ibportstate", lid, "1", "down"})));
  EXPECT_GE(port.trainings, 1);
}

}  // namespace
}  // namespace fpgacm::test
