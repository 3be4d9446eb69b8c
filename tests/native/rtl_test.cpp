// A board that is RTL alone, under OpenSM, the stock tools and Linux's verbs.
#include "native/fixture.hpp"
#include "rig/rtl_frames.hpp"
#include "support/rtl_board.hpp"

namespace fpgacm::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class RtlBoard : public Native {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_VERILATOR();
    Native::SetUp();
  }

  void plug_in() {
    fpga = listening(
        rtl_board("unix:" + network_switch().socket(), {"--send-frames", "--guid", kBoardGuid}));
    lid = std::to_string(rig().await_port(kBoardGuid));
  }

  static std::string output_of(const Launch& launch) {
    const Outcome outcome = run(launch);
    EXPECT_TRUE(succeeded(outcome)) << testing::PrintToString(launch.arguments);
    return outcome.out;
  }
  static std::string tool(const Arguments& words) { return output_of(guest().command(words)); }

  std::unique_ptr<Process> fpga;
  std::string lid;
};

TEST_F(RtlBoard, OpenSmBringsItUpAndAGuestUsesItByItsGuid) {
  const std::string capture = rig().shared().file("rtl.pcap");
  network_switch().record(capture);
  plug_in();
  EXPECT_THAT(
      tool({"ibnetdiscover", "-t", "20000"}),
      ContainsRegex(R"("H-0002c90300a1b2c3"\[1\][^"]*"scripts/board" lid )" + lid + " 4xQDR"));
  EXPECT_THAT(tool({"smpquery", "-t", "20000", "nodeinfo", lid}),
              ContainsRegex(R"(PortGuid:\.+0x0002c90300a1b2c3.*VendorId:\.+0x0002c9)"));
  EXPECT_THAT(tool({"smpquery", "-t", "20000", "portinfo", lid, "1"}),
              ContainsRegex(R"(LinkState:\.+Active.*NeighborMTU:\.+4096)"));

  expect_registers_and_frames(other_guest(), {kBoardGuid});
  network_switch().stop_recording();
  output_of({{FPGACM_PROGRAM, "explain", capture}});

  // 2 MiB are more than half a million words.
  EXPECT_THAT(tool({"perfquery", "-t", "20000", lid, "1"}),
              ContainsRegex(R"(PortRcvErrors:\.+0.*PortXmitData:\.+[0-9]{6})"));
  EXPECT_THAT(fpga->stop().out, HasSubstr("dropped_malformed 0\ndropped_bad_crc 0\n"));
}

TEST_F(RtlBoard, CheckPassesItAndExplainFindsNoFaultOnUc) {
  plug_in();
  other_guest().set_kernel_cm(false);  // Neither can go through the kernel's CM.
  const std::string capture = rig().shared().file("rtl-uc.pcap");
  network_switch().record(capture);
  output_of(other_guest().command(
      fpgacm({"connect", kBoardGuid, "--verify-pattern", "--qp-type", "uc", "--bytes", "500K"})));
  network_switch().stop_recording();
  output_of({{FPGACM_PROGRAM, "explain", capture}});

  // The switch gives out its ports in order, and the guests have the first two. A late answer
  // warns.
  EXPECT_THAT(tool({FPGACM_PROGRAM, "check", "--agent", "--route", "0,1,3", "--timeout", "20000"}),
              ContainsRegex("agent-by-lid +(pass|warning).*fail 0"));
  const Outcome checked = Process{other_guest().command({FPGACM_PROGRAM, "check", kBoardGuid,
                                                         "--timeout", "4000", "--traces", "/run"})}
                              .finish(3 * kPatience);
  EXPECT_TRUE(succeeded(checked));
  EXPECT_THAT(checked.out, ContainsRegex("pass [45][0-9], fail 0, warning 0"));
}

}  // namespace
}  // namespace fpgacm::test
