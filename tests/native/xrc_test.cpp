// XRC data through Linux's verbs: against rdma-core's programs, ourselves and our own data engine.
#include <fmt/format.h>

#include <set>

#include "native/fixture.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Xrc : public Native {
 protected:
  // `port` is the guest's back end, or "link" for our data engine on a cable of its own.
  static Launch peer(Guest& host, const std::string& port, Arguments words) {
    const bool is_link = port == "link";
    words.insert(words.begin(),
                 {FPGACM_XRC_PEER, is_link ? "unix:" + network_switch().socket() : port});
    if (is_link) return {words};
    host.set_kernel_cm(port == "kernel");
    return host.command(words);
  }

  // Until the command prints the text. The stock programs do not say when they listen.
  static void await(const Guest& host, const std::string& command, const std::string& text) {
    const std::string script =
        fmt::format("for _ in $(seq 200); do {} | grep -q '{}' && exit; sleep 0.1; done; exit 1",
                    command, text);
    ASSERT_TRUE(succeeded(host.run({"sh", "-c", script})));
  }
};

TEST_F(Xrc, TheStockPingpongPassesBetweenTwoGuests) {
  Process server{guest().command({"ibv_xsrq_pingpong"})};
  await(guest(), "ss -ltn", ":18515");
  const Outcome client = other_guest().run({"ibv_xsrq_pingpong", guest().ipv4()});
  for (const Outcome& each : {client, server.finish()}) {
    EXPECT_TRUE(succeeded(each));
    EXPECT_THAT(each.out, HasSubstr("success"));
  }
}

// The ports of the initiator, and of the target.
class XrcPair : public Xrc,
                public testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(XrcPair, SendsWritesAndReadsThroughTwoSrqs) {
  const auto& [from, to] = GetParam();
  const auto target = listening(peer(guest(), to, {"target"}));
  const std::string guid = to == "link" ? kBoardGuid : guest().guid();
  rig().await_port(guid);
  const Outcome initiator =
      run(peer(other_guest(), from, {guid, "first", "second", "write", "read", "short"}));
  EXPECT_TRUE(succeeded(initiator));
  EXPECT_THAT(initiator.out, HasSubstr("right bytes by READ"));
  const Outcome served = target->finish();
  EXPECT_TRUE(succeeded(served));
  EXPECT_THAT(lines_of(served.out),
              ElementsAre("listening", "SRQ 1: 10001 right bytes by SEND",
                          "SRQ 2: 10001 right bytes by SEND", "SRQ 2: 10001 right bytes by WRITE",
                          "SRQ 1: 16 right bytes by SEND", "disconnected"));
}

INSTANTIATE_TEST_SUITE_P(Native, XrcPair,
                         testing::Values(std::pair{"kernel", "umad"}, std::pair{"umad", "kernel"},
                                         std::pair{"link", "kernel"}, std::pair{"umad", "link"}),
                         [](const auto& test) {
                           return test.param.first + "_to_" + test.param.second;
                         });

class XrcOnBackEnd : public Xrc, public testing::WithParamInterface<std::string> {
 protected:
  static std::unique_ptr<Process> listener() {
    guest().set_kernel_cm(GetParam() == "kernel");
    return listening(
        guest().command(fpgacm({"listen", "--transport", GetParam(), "--service-id", "ib:7471"})));
  }

  static Outcome initiate(const Arguments& words) {
    return run(peer(other_guest(), GetParam(), words));
  }
};

TEST_P(XrcOnBackEnd, ListenTakesConnectAndMoreMessagesThanItHasReceives) {
  const auto server = listener();
  other_guest().set_kernel_cm(GetParam() == "kernel");
  const Outcome connected = other_guest().run(
      fpgacm({"connect", guest().guid(), "--qp-type", "xrc", "--service-id", "ib:7471"}));
  ASSERT_TRUE(succeeded(connected));
  EXPECT_EQ(event_in(connected, "established").at("local").at("dest_qp_num"),
            next_event(*server, "established").at("local").at("qp_num"));

  Arguments words(20, "first");
  words.insert(words.begin(), guest().guid());
  EXPECT_TRUE(succeeded(initiate(words)));
  for (int i = 0; i < 2; ++i) next_event(*server, "disconnected");
  // Linux would refuse to destroy them out of order.
  await(guest(), "rdma resource show", "srq 0");
  const Outcome served = server->stop();
  EXPECT_TRUE(succeeded(served));
  EXPECT_THAT(served.out, testing::Not(HasSubstr(marker_of("failed"))));
}

TEST_P(XrcOnBackEnd, AnotherConnectionsSrqIsRefusedAndBothEndsSayWhy) {
  const auto server = listener();
  const Outcome initiator = initiate({guest().guid(), "short", "foreign"});
  EXPECT_EQ(initiator.status, 1);
  EXPECT_THAT(initiator.out, testing::ContainsRegex("^done, .*SRQ number"));
  EXPECT_THAT(next_event(*server, "failed").dump(), HasSubstr("SRQ number"));
}

TEST_P(XrcOnBackEnd, TheDeviceTakesSendsOnBothSrqsAndTsharkReadsThemAsXrc) {
  SKIP_UNLESS(!find_program("tshark").empty(), "tshark is not installed");
  const auto fpga = board();
  const std::string wire = rig().shared().file("xrc.pcap");
  network_switch().record(wire);
  EXPECT_TRUE(succeeded(initiate({kBoardGuid, "first", "second", "short"})));
  network_switch().stop_recording();

  // tshark names XRC's opcodes, and leaves all that follows the BTH as bytes.
  std::vector<std::string> requests;
  const Outcome read =
      run({{"tshark", "-r", wire, "-Y", "infiniband.bth.opcode in {0xa0..0xac}", "-T", "fields",
            "-e", "infiniband.bth.opcode", "-e", "infiniband.vendor"}});
  for (const std::string& line : lines_of(read.out)) requests.push_back(line.substr(0, 12));
  // A busy machine may have sent some twice.
  EXPECT_THAT(std::set(requests.begin(), requests.end()),
              ElementsAre("160\t00000001", "160\t00000002", "161\t00000001", "161\t00000002",
                          "163\t00000001", "163\t00000002", "165\t00000001"));
  EXPECT_TRUE(succeeded(run({{FPGACM_PROGRAM, "explain", wire}})));
}

// It takes only IP addresses, and a host on umad has no IPoIB.
TEST_P(XrcOnBackEnd, TheStockServerTakesOurMessage) {
  guest().set_ipoib(true);
  other_guest().set_ipoib(GetParam() == "kernel");
  Process server{guest().command({"rdma_xserver", "-c", "x"})};
  await(guest(), "rdma resource show cm_id", ":7471");
  const std::string port = GetParam() == "umad" ? "@" + guest().guid() : "";
  EXPECT_TRUE(succeeded(initiate({guest().ipoib_address() + port, "short"})));
  EXPECT_TRUE(succeeded(server.finish()));
}

INSTANTIATE_TEST_SUITE_P(Native, XrcOnBackEnd, testing::Values("kernel", "umad"),
                         [](const auto& test) { return test.param; });

// It takes only IP addresses, so it cannot reach umad or the device, which have no IPoIB.
TEST_F(Xrc, TheStockClientsMessageReachesOurTarget) {
  guest().set_ipoib(true);
  other_guest().set_ipoib(true);
  const auto target = listening(peer(guest(), "kernel", {"target"}));
  EXPECT_TRUE(
      succeeded(other_guest().run({"rdma_xclient", "-c", "x", "-s", guest().ipoib_address()})));
  EXPECT_THAT(target->finish().out, HasSubstr("SRQ 1: 16 "));  // It sends zeros, and no pattern.
}

TEST_F(Xrc, TheUsersOwnTargetsShareAnSrq) {
  const auto target = listening(guest().command({FPGACM_SHARED_SRQ}));
  EXPECT_TRUE(succeeded(run(peer(other_guest(), "kernel", {guest().guid(), "short", "foreign"}))));
  EXPECT_THAT(lines_of(target->finish().out),
              ElementsAre("listening", "16 bytes: success", "16 bytes: success"));
}

}  // namespace
}  // namespace fpgacm::test
