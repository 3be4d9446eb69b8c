// The stand-ins, and our own control messages, beside captures of the real gateware.
#include <gmock/gmock.h>

#include <algorithm>

#include <fpgacm/feroce.hpp>

#include "cli/boards/feroce_board.hpp"
#include "cli/boards/holoscan_board.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

class GatewareTraces : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_PUBLIC_TRACES();
    SKIP_UNLESS(std::filesystem::is_directory(gateware), "there is no " + gateware.string());
  }

  [[nodiscard]] std::vector<Udp> udp_in(const std::string& name) const {
    std::vector<Udp> all;
    for (const CapturedFrame& frame : read_frames(gateware / (name + ".pcap"))) {
      const std::string ip{frame.bytes.begin(), frame.bytes.end()};
      if (number_at(ip, 0, 1) != 0x45 || number_at(ip, 9, 1) != 17) continue;
      all.push_back({number_at(ip, 12, 4), static_cast<std::uint16_t>(number_at(ip, 20, 2)),
                     number_at(ip, 16, 4), static_cast<std::uint16_t>(number_at(ip, 22, 2)),
                     ip.substr(28, number_at(ip, 24, 2) - 8)});
    }
    return all;
  }

  static void expect_same(const Udp& ours, const Udp& real) {
    EXPECT_EQ(std::tie(ours.from, ours.from_port, ours.to, ours.to_port, ours.payload),
              std::tie(real.from, real.from_port, real.to, real.to_port, real.payload));
  }

  std::filesystem::path gateware = public_traces() / "../gateware";
};

TEST_F(GatewareTraces, FerocesStandInSendsTheSameBytes) {
  const std::uint32_t board = ipv4("192.0.2.7");
  for (const auto& [name, count] :
       std::map<std::string, std::size_t>{{"feroce-control", 7},
                                          {"feroce-send", 20},
                                          {"feroce-write-imm-address-wraps", 74},
                                          {"feroce-write-rkey-zero", 6}}) {
    SCOPED_TRACE(name);
    FeroceControl control{board, 2};
    std::deque<Udp> replies;
    std::vector<Udp> data;
    std::uint16_t sent = 0;
    std::size_t compared = 0;
    for (const Udp& real : udp_in(name)) {
      compared += real.from == board ? 1 : 0;
      if (real.to_port == feroce::kBoardPort) {
        if (auto reply = control.answer(real.payload)) replies.push_back(*reply);
        if (control.started) data = control.started->packets();
      } else if (real.from == board && real.to_port == kRoceUdpPort) {
        const Udp& next = data.at(sent);
        expect_same(with_icrc(next, ++sent), real);
      } else if (real.from == board) {
        ASSERT_FALSE(replies.empty());
        expect_same(replies.front(), real);
        replies.pop_front();
      }
    }
    EXPECT_EQ(compared, count);
    EXPECT_TRUE(replies.empty());
  }
}

TEST_F(GatewareTraces, OurFeroceMessagesAreTheSameBytes) {
  std::vector<Layout> layouts;
  for (const char* name :
       {"feroce-send", "feroce-write-imm-address-wraps", "feroce-write-rkey-zero"}) {
    for (const Udp& real : udp_in(name)) {
      const std::vector<std::uint8_t> bytes{real.payload.begin(), real.payload.end()};
      const auto message = feroce::decode(bytes);
      ASSERT_EQ(message.has_value(), real.to_port != kRoceUdpPort);
      if (!message) continue;
      EXPECT_THAT(feroce::encode(*message), testing::ElementsAreArray(bytes));
      EXPECT_EQ(message->sender.ipv4, real.from);
      if (message->start) layouts.push_back(message->start->layout);
    }
  }
  EXPECT_THAT(layouts, testing::ElementsAre(Layout::kSends, Layout::kSlots, Layout::kWrites));
}

TEST_F(GatewareTraces, HoloscansStandInSendsTheSameBytes) {
  HoloscanBridge bridge;
  Udp reply;
  std::vector<Udp> data;
  for (const Udp& real : udp_in("hsb-rtl")) {
    if (real.to_port == HoloscanBridge::kControlPort) reply = bridge.answer(real);
    if (real.from_port == HoloscanBridge::kControlPort) expect_same(reply, real);
    if (real.to_port == kRoceUdpPort) data.push_back(real);
  }
  ASSERT_EQ(data.size(), 25U);
  for (std::size_t first = 0; first < data.size(); first += 5) {
    std::string frame;
    for (std::size_t i = first; i < first + 4; ++i)
      frame += data[i].payload.substr(28, data[i].payload.size() - 32);
    const std::vector<Udp> ours = bridge.send_frame(frame);
    ASSERT_EQ(ours.size(), 5U);
    for (std::size_t i = 0; i < 4; ++i) expect_same(ours[i], data[first + i]);
    // Its metadata has no CRC and no times.
    const auto known = [](const std::string& last) {
      return std::tuple{last.size(), last.substr(0, 32 + 8), last.substr(32 + 24, 12)};
    };
    EXPECT_EQ(known(ours[4].payload), known(data[first + 4].payload));
  }
}

}  // namespace
}  // namespace fpgacm::test
