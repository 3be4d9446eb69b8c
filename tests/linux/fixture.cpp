#include "linux/fixture.hpp"

#include <stdexcept>

#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

std::string marker(const std::string& event) { return R"("event":")" + event + '"'; }

[[noreturn]] void missing(const std::string& what, const Outcome& outcome) {
  throw std::runtime_error("no \"" + what + "\" in:\n" + outcome.out + outcome.err);
}

}  // namespace

Arguments fpgacm(Arguments words) {
  words.insert(words.begin(), FPGACM_PROGRAM);
  words.insert(words.end(), {"--json", "--timeout", "20000"});
  return words;
}

std::unique_ptr<Process> listening(const Launch& launch) {
  auto process = std::make_unique<Process>(launch);
  if (!process->wait_for_line("listening")) missing("listening", process->stop());
  return process;
}

std::unique_ptr<Process> device(Arguments options) {
  options.insert(options.begin(), {"device", "--transport", "udp"});
  return listening({fpgacm(options)});
}

json event_in(const Outcome& outcome, const std::string& name) {
  for (const std::string& line : lines_of(outcome.out)) {
    if (line.find(marker(name)) != std::string::npos) return json::parse(line);
  }
  missing(name, outcome);
}

json next_event(Process& process, const std::string& name) {
  const auto line = process.wait_for_line(marker(name));
  if (!line) missing(name, process.stop());
  return json::parse(*line);
}

testing::AssertionResult succeeded(const Outcome& outcome) {
  if (outcome.status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "exit status " << outcome.status << "\n"
                                     << outcome.out << outcome.err;
}

void Linux::SetUp() {
  static const std::string obstacle = Rig::prepare();
  SKIP_UNLESS(obstacle.empty(), obstacle);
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
