// What the tests on native InfiniBand share. The guests boot once, for the first test.
#pragma once

#include <gmock/gmock.h>

#include <memory>

#include "rig/native.hpp"
#include "rig/program.hpp"
#include "support/events.hpp"

namespace fpgacm::test {

inline constexpr const char* kBoardGuid = "0x0002c90300a1b2c3";
inline constexpr const char* kBoardGid = "fe80::2:c903:a1:b2c3";

/// Each test starts with OpenSM running, the kernel's CM loaded in both guests, no IPoIB, no loss.
class Native : public testing::Test {
 protected:
  void SetUp() override;

  static NativeRig& rig();
  static Guest& guest() { return rig().guest(1); }
  static Guest& other_guest() { return rig().guest(2); }
  static const Switch& network_switch() { return rig().network_switch(); }

  /// `fpgacm device` plugged into the switch as `kBoardGuid`. Returns once its port is Active.
  static std::unique_ptr<Process> board(Arguments options = {});
};

}  // namespace fpgacm::test
