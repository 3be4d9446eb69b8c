// scripts/board on a tap, in a network of the test's own, against Linux's IP stack and the program.
#include <gmock/gmock.h>

#include <chrono>
#include <cstdint>
#include <thread>

#include <fpgacm/stream.hpp>

#include "support/must.hpp"
#include "support/network.hpp"
#include "support/rtl_board.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class OnATap : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_VERILATOR();
    ENTER_OWN_NETWORK();
    SKIP_UNLESS(shell("ip tuntap add tap0 mode tap && ip address add 192.0.2.1/24 dev tap0 && ip "
                      "link set tap0 mtu 9000 up")
                        .status == 0,
                "this user may not make a tap");
    board.emplace(rtl_board("tap0"));
    ASSERT_TRUE(board->wait_for_line("listening"));
  }

  // The program is $0.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    return Process{{{"sh", "-c", script, FPGACM_PROGRAM}, {}, folder.path()}}.finish(5 * kPatience);
  }

  TempFolder folder;
  std::optional<Process> board;
};

TEST_F(OnATap, CheckPassesIt) {
  const Outcome outcome = shell("$0 check 192.0.2.7 --transport udp --timeout 4000 --scratch 0x10");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(
      outcome.out,
      ContainsRegex(
          "sends-lost-packet +pass.*registers-read-back +pass.*pass [67][0-9], fail 0, warning 0"))
      << outcome.out;
}

TEST_F(OnATap, ItAnswersPingAndStreams) {
  for (const char* command :
       {"ping -c1 -s0 192.0.2.7", "ping -c1 -s1473 192.0.2.7", "ping -c1 -s2006 192.0.2.7",
        "! ping -c1 -W1 -s2007 192.0.2.7", "! ping -c1 -W1 192.0.2.8",
        "$0 connect 192.0.2.7 --transport udp --verify-pattern --bytes 3M --record a.pcap",
        "$0 explain a.pcap",
        "$0 connect 192.0.2.7 --transport udp --verify-pattern --bytes 1M --qp-type uc --record b",
        "$0 explain b"}) {
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.out << outcome.err;
  }
  EXPECT_THAT(board->stop().out,
              ContainsRegex("dropped_malformed 1\ndropped_bad_crc 0\n.*connections 2\n"));
}

TEST_F(OnATap, AnotherAddressGivesItAnotherMac) {
  board->stop();
  board.emplace(rtl_board("tap0", {"--address", "192.0.2.9"}));
  ASSERT_TRUE(board->wait_for_line("listening"));
  EXPECT_THAT(shell("ping -c1 192.0.2.9 && ip neigh").out, HasSubstr("02:02:c9:00:07:09"));
  const Outcome wrong = run(rtl_board("tap0", {"--address", "::1"}));
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, HasSubstr("'::1' is no IPv4 address"));
}

TEST_F(OnATap, ItsFramesPassCheckAndExplain) {
  board->stop();
  board.emplace(rtl_board("tap0", {"--send-frames"}));
  ASSERT_TRUE(board->wait_for_line("listening"));
  const Outcome outcome = shell(R"(set -e
      for type in rc uc; do
        $0 connect 192.0.2.7 --transport udp --verify-pattern --bytes 500K --qp-type $type --record $type.pcap
        $0 explain $type.pcap
      done
      $0 check 192.0.2.7 --transport udp --timeout 4000 --only frames)");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("every frame.*every frame.*frames +pass"));
}

TEST_F(OnATap, ItsPatternIsVerifiedWithOnePercentLoss) {
  SKIP_UNLESS(shell(R"(nft 'table ip loss {
      chain lose { udp dport 4791 numgen random mod 100 < 1 counter drop; }
      chain in { type filter hook prerouting priority 0; jump lose; }
      chain out { type filter hook output priority 0; jump lose; }
    }')")
                      .status == 0,
              "nftables cannot drop packets here");
  const std::string connect = "$0 connect 192.0.2.7 --transport udp --verify-pattern --bytes 6M";
  // The ring is small, so that the board goes back across its end.
  const Outcome reliable = shell(connect + " --buffer 256K");
  EXPECT_EQ(reliable.status, 0) << reliable.out << reliable.err;
  EXPECT_THAT(reliable.out, HasSubstr("nothing lost"));

  const Outcome allowed = shell(connect + " --qp-type uc --allow-gaps");
  EXPECT_EQ(allowed.status, 0) << allowed.out << allowed.err;
  EXPECT_THAT(allowed.out, AllOf(HasSubstr("verified"), Not(HasSubstr("nothing lost"))));
  EXPECT_EQ(shell(connect + " --qp-type uc").status, 1);
  EXPECT_THAT(board->stop().out, ContainsRegex("packets_resent [1-9]"));
}

TEST_F(OnATap, ARingWhoseReaderStallsIsNineTenthsData) {
  constexpr std::uint64_t kRing = 8 << 20;  // Its slots are longer than the board's chunks.
  Host host = must(Host::open({.backend = Backend::kUdp}));
  Stream stream = must(host.receive(must(parse_peer(kRtlAddress)), {.ring_size = kRing}));
  const auto deadline = std::chrono::steady_clock::now() + 5 * kPatience;
  while (stream.status().ring_fill < kRing / 100 * 95 &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  // With the board gone, all that the reader gets was in the ring at once.
  board->stop();
  std::uint64_t bytes = 0;
  while (const auto chunk = stream.next(Milliseconds{200})) {
    for (const std::uint8_t byte : chunk->bytes()) {
      ASSERT_EQ(byte, static_cast<std::uint8_t>(bytes / 8 >> bytes % 8 * 8)) << bytes;
      ++bytes;
    }
  }
  EXPECT_GE(bytes, kRing / 10 * 9);
}

}  // namespace
}  // namespace fpgacm::test
