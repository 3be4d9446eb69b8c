// The pattern through verbs on InfiniBand, in each kind of stream.
#include "native/fixture.hpp"
#include "rig/pattern.hpp"

namespace fpgacm::test {
namespace {

class Pattern : public Native {
 protected:
  static Launch verifier(const std::string& peer, Arguments words) {
    words.insert(words.begin(), {"connect", peer, "--verify-pattern"});
    return other_guest().command(fpgacm(words));
  }
};

TEST_F(Pattern, GoesRoundARingOfManySlots) {
  const auto fpga = board({"--send-pattern"});
  EXPECT_EQ(expect_verified(verifier(kBoardGuid, {"--bytes", "9M"}), 9U << 20U)["gaps"], 0);
}

TEST_F(Pattern, RunsFreeOnUc) {
  other_guest().set_kernel_cm(false);  // The kernel's CM has no UC.
  const auto fpga = board({"--send-pattern", "--rate", "1M"});
  expect_verified(verifier(kBoardGuid, {"--qp-type", "uc", "--buffer", "256K", "--bytes", "1M"}),
                  1U << 20U);
}

TEST_F(Pattern, IsSentByVerbs) {
  const auto server = listening(guest().command(fpgacm({"listen", "--send-pattern"})));
  expect_verified(verifier(guest().guid(), {"--bytes", "5M"}), 5U << 20U);
}

TEST_F(Pattern, GoesOnAfterTheBoardReboots) {
  expect_to_outlive_a_reboot(
      verifier(kBoardGuid, {"--reconnect", "--allow-gaps", "--liveness", "2000"}), [] {
        return board({"--send-pattern", "--rate", "1"});
      });
}

}  // namespace
}  // namespace fpgacm::test
