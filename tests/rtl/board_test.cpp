// scripts/board on a tap, in a network of the test's own, against Linux's IP stack and the program.
#include <gmock/gmock.h>

#include "support/network.hpp"
#include "support/rtl_board.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::ContainsRegex;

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
  const Outcome outcome = shell("$0 check 192.0.2.7 --transport udp --timeout 4000");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("sends-lost-packet +pass.*pass 5[0-9], fail 0, warning 0"))
      << outcome.out;
}

TEST_F(OnATap, ItAnswersPingAndStreams) {
  for (const char* command :
       {"ping -c1 -s0 192.0.2.7", "ping -c1 -s1473 192.0.2.7", "ping -c1 -s2006 192.0.2.7",
        "! ping -c1 -W1 -s2007 192.0.2.7", "! ping -c1 -W1 192.0.2.8",
        "$0 connect 192.0.2.7 --transport udp --verify-pattern --bytes 3M --record a.pcap",
        "$0 explain a.pcap",
        "$0 connect 192.0.2.7 --transport udp --verify-pattern --bytes 1M --qp-type uc"}) {
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.out << outcome.err;
  }
  EXPECT_THAT(board->stop().out,
              ContainsRegex("dropped_malformed 1\ndropped_bad_crc 0\n.*connections 2\n"));
}

}  // namespace
}  // namespace fpgacm::test
