#include "linux/fixture.hpp"

#include "support/skip.hpp"

namespace fpgacm::test {

Launch over_udp(Arguments words) {
  words.insert(words.end(), {"--transport", "udp"});
  return {fpgacm(words)};
}

std::unique_ptr<Process> device(Arguments options) {
  options.insert(options.begin(), {"device", "--transport", "udp"});
  return listening({fpgacm(options)});
}

std::set<std::string> values_in(const std::string& capture, const std::string& filter,
                                const Arguments& fields) {
  Arguments words{"tshark", "-r", capture, "-Y", filter, "-Tfields", "-Eseparator=/s"};
  for (const std::string& field : fields) words.push_back("-e" + field);
  const std::vector<std::string> lines = lines_of(run({words}).out);
  return {lines.begin(), lines.end()};
}

void Linux::SetUp() {
  static const std::string obstacle = Rig::prepare();
  SKIP_UNLESS(obstacle.empty(), obstacle);
  // Or else every later test waits out its patience, and the cause is never shown.
  if (testing::UnitTest::GetInstance()->failed_test_count() > 0) rig().replace_hung_guests();
  guest().set_kernel_cm(true);
  other_guest().set_kernel_cm(true);
}

Rig& Linux::rig() {
  static Rig booted;
  return booted;
}

void Adapter::SetUp() {
  Linux::SetUp();
  if (!IsSkipped() && !HasFatalFailure()) guest().set_kernel_cm(GetParam() == "kernel");
}

Launch Adapter::in_guest(Arguments words) {
  words.insert(words.end(), {"--transport", GetParam()});
  return guest().command(fpgacm(words));
}

INSTANTIATE_TEST_SUITE_P(Linux, Adapter, testing::Values("kernel", "umad"),
                         [](const auto& test) { return test.param; });

}  // namespace fpgacm::test
