// The pattern through verbs on InfiniBand, in each kind of stream.
#include "native/fixture.hpp"
#include "rig/pattern.hpp"
#include "support/contents.hpp"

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

// The command outlasts the board's wait for the RTU, so that has to be stretched by an MRA.
TEST_F(Pattern, IsRecordedAfterASlowSetUpOnBothBackEnds) {
  const auto fpga = board({"--send-pattern", "--design-version", "7"});
  for (const bool has_kernel_cm : {true, false}) {
    other_guest().set_kernel_cm(has_kernel_cm);
    const std::string file = rig().shared().file(has_kernel_cm ? "kernel.bin" : "umad.bin");
    expect_verified(verifier(kBoardGuid, {"--bytes", "1M", "--receive", file, "--on-connect",
                                          "sleep 6; echo $FPGACM_GUID >" + file + ".guid"}),
                    1U << 20U);
    EXPECT_EQ(contents_of(file + ".guid"), std::string{kBoardGuid} + "\n");
    EXPECT_THAT(contents_of(file + ".index.jsonl"), testing::HasSubstr(R"("version":7)"));
    EXPECT_TRUE(succeeded(run({{FPGACM_PROGRAM, "verify", file}})));
  }
}

TEST_F(Pattern, GoesOnAfterTheBoardReboots) {
  expect_to_outlive_a_reboot(
      verifier(kBoardGuid, {"--reconnect", "--allow-gaps", "--liveness", "2000"}), [] {
        return board({"--send-pattern", "--rate", "1"});
      });
}

}  // namespace
}  // namespace fpgacm::test
