// The pattern through Soft-RoCE's verbs, in each kind of stream.
#include "linux/fixture.hpp"
#include "rig/pattern.hpp"

namespace fpgacm::test {
namespace {

class Pattern : public Linux {
 protected:
  static Launch verifier(Arguments words) {
    words.insert(words.begin(), {"connect", kRigIpv4, "--verify-pattern", "--transport", "kernel"});
    return guest().command(fpgacm(words));
  }
};

TEST_F(Pattern, GoesRoundARingOfManySlots) {
  const auto fpga = device({"--send-pattern"});
  EXPECT_EQ(expect_verified(verifier({"--bytes", "9M"}), 9U << 20U)["gaps"], 0);
}

TEST_F(Pattern, RunsFreeOnUc) {
  guest().set_kernel_cm(false);  // The kernel's CM has no UC.
  const auto fpga = device({"--send-pattern", "--rate", "256K"});
  expect_verified(
      guest().command(fpgacm({"connect", kRigIpv4, "--verify-pattern", "--transport", "umad",
                              "--qp-type", "uc", "--buffer", "256K", "--bytes", "1M"})),
      1U << 20U);
}

TEST_F(Pattern, IsSentByVerbs) {
  const auto server =
      listening(guest().command(fpgacm({"listen", "--send-pattern", "--transport", "kernel"})));
  expect_verified({fpgacm({"connect", guest().ipv4(), "--transport", "udp", "--verify-pattern",
                           "--bytes", "5M"})},
                  5U << 20U);
}

TEST_F(Pattern, LinuxAnswersOurProbesWhileItHasNothingToSend) {
  const auto server = listening(guest().command(
      fpgacm({"listen", "--send-pattern", "--rate", "1", "--transport", "kernel"})));
  const Outcome outcome =
      run({fpgacm({"connect", guest().ipv4(), "--transport", "udp", "--verify-pattern",
                   "--liveness", "2000", "--duration", "4"})});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_GT(event_in(outcome, "received")["counters"]["qp.packets_out"], 1);
}

TEST_F(Pattern, GoesOnAfterTheBoardReboots) {
  expect_to_outlive_a_reboot(verifier({"--reconnect", "--allow-gaps", "--liveness", "2000"}), [] {
    return device({"--send-pattern", "--rate", "1"});
  });
}

}  // namespace
}  // namespace fpgacm::test
