// `fpgacm check` on native InfiniBand. A scenario that Linux's CM fails is our mistake.
#include <future>

#include "native/fixture.hpp"

namespace fpgacm::test {
namespace {

void expect_conformance(Guest& checker, Arguments target, Process& peer) {
  checker.set_kernel_cm(false);
  target.insert(target.begin(), {FPGACM_PROGRAM, "check", "--timeout", "4000", "--traces", "/run"});
  Process check{checker.command(target)};
  auto finished = std::async(std::launch::async, [&] { return check.finish(3 * kPatience); });
  // The peer must be read meanwhile, or it would stall on a full pipe.
  while (finished.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
    peer.wait_for_line("never printed", std::chrono::milliseconds{100});
  }
  const Outcome outcome = finished.get();
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("pass [45][0-9], fail 0, warning 0"));
  std::cout << lines_of(outcome.out).back() << '\n';
}

TEST_F(Native, CheckPassesAgainstTheBoard) {
  expect_conformance(other_guest(), {kBoardGuid}, *board());
}

TEST_F(Native, CheckPassesAgainstLinuxsCm) {
  // No UC, because Linux shows a listener a request for RD just as it shows one for UC.
  const auto server = listening(guest().command(
      fpgacm({"listen", "--transport", "kernel", "--qp-type", "rc", "--qp-type", "ud"})));
  expect_conformance(other_guest(), {guest().guid(), "--service-id", "ib:7471"}, *server);
}

}  // namespace
}  // namespace fpgacm::test
