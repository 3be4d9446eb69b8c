// `fpgacm check` through the real libibumad.
#include <gmock/gmock.h>

#include <future>

#include "subnet.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

Outcome check_on_a_subnet(Arguments peer_command) {
  Subnet subnet;
  subnet.start_opensm();
  peer_command.insert(peer_command.begin(), FPGACM_PROGRAM);
  peer_command.insert(peer_command.end(), {"--transport", "umad"});
  Launch passive = subnet.on("fpga", peer_command);
  // So that what ibsim leaves unset in a MAD's address is never zero by luck.
  passive.environment.emplace_back("MALLOC_PERTURB_=90");
  Process peer{passive};
  if (!peer.wait_for_line("listening")) return peer.stop();
  const Launch check = subnet.on("host", {FPGACM_PROGRAM, "check", Subnet::kFpgaNodeGuid,
                                          "--transport", "umad", "--timeout", "4000"});
  auto checked = std::async(std::launch::async, run, check);
  // The peer must be read meanwhile, or it would stall on a full pipe.
  while (checked.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready)
    peer.wait_for_line("never printed", std::chrono::milliseconds{100});
  return checked.get();
}

TEST(Check, FindsNoFaultInOurDeviceOrListenerOverUmad) {
  SKIP_UNLESS(Subnet::missing_program().empty(), Subnet::missing_program() + " is not installed");
  // Both at once, since they mostly wait.
  auto listener = std::async(std::launch::async, check_on_a_subnet, Arguments{"listen", "--no-qp"});
  for (const Outcome& outcome : {check_on_a_subnet({"device"}), listener.get()}) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, testing::ContainsRegex("first-data +not_applicable.*"
                                                    "pass [45][0-9], fail 0, warning 0"));
  }
}

}  // namespace
}  // namespace fpgacm::test
