#include "native/fixture.hpp"

#include "support/skip.hpp"

namespace fpgacm::test {

void Native::SetUp() {
  static const std::string obstacle = Rig::prepare_native();
  SKIP_UNLESS(obstacle.empty(), obstacle);
  network_switch().lose(0);
  network_switch().stop_recording();
  rig().start_opensm();
  for (Guest* each : {&guest(), &other_guest()}) {
    each->set_ipoib(false);
    each->set_kernel_cm(true);
  }
}

NativeRig& Native::rig() {
  static NativeRig booted;
  return booted;
}

std::unique_ptr<Process> Native::board(Arguments options) {
  options.insert(options.begin(), {"device", "--transport", "link", "--link",
                                   "unix:" + network_switch().socket(), "--guid", kBoardGuid});
  auto device = listening({fpgacm(options)});
  rig().await_port(kBoardGuid);
  return device;
}

}  // namespace fpgacm::test
