// `fpgacm check` over a real network. A scenario that Linux fails is our mistake.
#include <future>

#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

class Conformance : public Linux {
 protected:
  static void expect_no_failure(const std::string& peer, const std::string& from) {
    const TempFolder folder;
    const Outcome outcome = Process{
        {{FPGACM_PROGRAM, "check", peer, "--transport", "udp", "--bind", from, "--timeout", "4000"},
         {},
         folder.path()}}.finish(std::chrono::minutes{3});
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out,
                testing::ContainsRegex("first-data +pass.*pass [456][0-9], fail 0, warning 0"));
    std::cout << lines_of(outcome.out).back() << '\n';
  }

  static void check_our(const std::string& command, const std::string& network) {
    const std::string checker = network + '1';
    const std::string peer = network + '2';
    const std::string stranger = network + '3';
    Process ours{
        {{FPGACM_PROGRAM, command, "--transport", "udp", "--bind", peer, "--allow", checker}}};
    ASSERT_TRUE(ours.wait_for_line("listening"));
    EXPECT_THAT(run({fpgacm({"connect", peer, "--transport", "udp", "--bind", stranger})}).err,
                testing::HasSubstr("REJ 28"));
    // It must be read meanwhile, or it would stall on a full pipe.
    auto checked = std::async(std::launch::async, expect_no_failure, peer, checker);
    while (checked.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
      ours.wait_for_line("never printed", std::chrono::milliseconds{100});
    }
    checked.get();
  }
};

TEST_F(Conformance, OfTheLinuxKernel) {
  const auto server = listening(guest().command({FPGACM_SERVER, "7471"}));
  expect_no_failure(guest().ipv4(), kRigIpv4);
}

TEST_F(Conformance, OfOurDeviceAndListener) {
  // Both at once, since they mostly wait.
  auto listener = std::async(std::launch::async, check_our, "listen", "127.0.1.");
  check_our("device", "127.0.2.");
  listener.get();
}

}  // namespace
}  // namespace fpgacm::test
