// Where Linux's CM on InfiniBand has ways of its own.
#include "native/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class LinuxCm : public Native {
 protected:
  static std::unique_ptr<Process> kernel_listener(Arguments options = {}) {
    options.insert(options.begin(), {"listen", "--transport", "kernel"});
    return listening(other_guest().command(fpgacm(std::move(options))));
  }

  // Its first line comes just before it listens, and a client takes far longer to start.
  static std::unique_ptr<Process> ipoib_server(const std::string& program) {
    other_guest().set_ipoib(true);
    auto server = std::make_unique<Process>(other_guest().command(
        {"stdbuf", "-oL", program, "-b", other_guest().ipoib_address(), "-C", "0"}));
    EXPECT_TRUE(server->wait_for_line("starting server"));
    return server;
  }

  static Outcome ask(const std::string& command, Arguments options) {
    options.insert(options.begin(), command);
    return guest().run(fpgacm(std::move(options)));
  }
};

TEST_F(LinuxCm, AListenerWithNoIpoibGetsAnyPrivateDataFromEitherBackEnd) {
  const auto listener = kernel_listener();
  const std::string peer = other_guest().guid();
  for (const bool kernel : {true, false}) {
    guest().set_kernel_cm(kernel);
    for (const std::string data : {"000009", "c0ffee"}) {
      ASSERT_TRUE(
          succeeded(ask("connect", {peer, "--service-id", "tcp:7471", "--private-data", data})));
      EXPECT_THAT(next_event(*listener, "established").at("private_data").get<std::string>(),
                  testing::StartsWith(data));
    }
    EXPECT_TRUE(succeeded(ask("connect", {peer})));
    next_event(*listener, "established");
    EXPECT_TRUE(succeeded(ask("lookup", {peer})));
  }
}

TEST_F(LinuxCm, AListenerWithIpoibTakesTheIpCmHeaderAtOnce) {
  other_guest().set_ipoib(true);
  const auto listener = kernel_listener();
  const Outcome connected =
      ask("connect", {other_guest().guid(), "--service-id", "tcp:7471", "-v"});
  EXPECT_TRUE(succeeded(connected));
  EXPECT_THAT(connected.err, Not(HasSubstr("trying again")));
}

TEST_F(LinuxCm, ALostReqIsSentAgainWithinTheDefaultTimeout) {
  const auto device = board();
  network_switch().lose_reqs(1);
  EXPECT_TRUE(succeeded(
      guest().run({FPGACM_PROGRAM, "connect", kBoardGuid, "--transport", "kernel", "--no-qp"})));
  EXPECT_EQ(network_switch().dropped(), 1);
}

TEST_F(LinuxCm, AnOrdinaryUserHasTheKernelFindPaths) {
  const auto path_to = [](const std::string& guid) {
    return run(guest().command_as_user(fpgacm({"path", guid})));
  };
  const std::string peer = other_guest().guid();
  EXPECT_EQ(event_in(path_to(peer), "path").at("path"),
            event_in(ask("path", {peer}), "path").at("path"));
  const Outcome unknown = path_to("0x0002c903000000ff");
  EXPECT_THAT(unknown.out + unknown.err, HasSubstr("no path to 0x0002c903000000ff"));
}

TEST_F(LinuxCm, AServerOnAnIpoibAddressIsReachedByThatAddress) {
  guest().set_ipoib(true);
  const std::string address = other_guest().ipoib_address();
  auto server = ipoib_server("ucmatose");
  EXPECT_TRUE(succeeded(ask("connect", {address})));
  server->stop();
  server = ipoib_server("udaddy");
  EXPECT_TRUE(succeeded(ask("lookup", {address, "--service-id", "udp:7174"})));
}

// IPoIB needs ib_cm, so a host on umad has none.
TEST_F(LinuxCm, UmadReachesAnIpoibAddressOnceItIsToldThePort) {
  guest().set_kernel_cm(false);
  const std::string address = other_guest().ipoib_address();
  const auto server = ipoib_server("ucmatose");
  const Outcome untold = ask("connect", {address});
  EXPECT_THAT(untold.out + untold.err, HasSubstr("--ipoib-port"));
  EXPECT_TRUE(succeeded(
      ask("connect", {address, "--ipoib-port", other_guest().guid(), "--transport", "umad"})));
}

TEST_F(LinuxCm, ASecondListenerIsToldToStopTheFirst) {
  Process wildcard{guest().command({"stdbuf", "-oL", "ucmatose"})};
  ASSERT_TRUE(wildcard.wait_for_line("starting server"));
  const Outcome second = ask("listen", {"--service-id", "tcp:7471"});
  EXPECT_THAT(second.out + second.err, HasSubstr("Stop the program"));
}

TEST_F(LinuxCm, CommandsThatNeedTheMessagesNeverAdviseTheKernel) {
  for (const Outcome& refused : {ask("device", {}), ask("check", {other_guest().guid()})}) {
    EXPECT_THAT(refused.out + refused.err, HasSubstr("unload ib_cm"));
    EXPECT_THAT(refused.out + refused.err, Not(HasSubstr("--transport kernel")));
  }
}

TEST_F(LinuxCm, TheDeviceNamesItsPeerByGuid) {
  const auto device = listening({{FPGACM_PROGRAM, "device", "--link",
                                  "unix:" + network_switch().socket(), "--guid", kBoardGuid}});
  rig().await_port(kBoardGuid);
  ASSERT_TRUE(succeeded(ask("connect", {kBoardGuid})));
  EXPECT_THAT(device->wait_for_line("established").value_or(""),
              testing::ContainsRegex("LID [0-9]+ .(GUID 0x|fe80:)"));
}

TEST_F(LinuxCm, ThePathQueryNamesTheService) {
  const auto device = board();
  guest().set_kernel_cm(false);
  const std::string own = rig().shared().file("own.pcap");
  ASSERT_TRUE(succeeded(ask("connect", {kBoardGuid, "--record", own})));
  const auto lines = lines_of(run({{FPGACM_PROGRAM, "decode", "--json", own}}).out);
  ASSERT_FALSE(lines.empty());
  EXPECT_THAT(lines[0], testing::AllOf(HasSubstr("num_paths"), HasSubstr("0x0200465047410001")));
}

}  // namespace
}  // namespace fpgacm::test
