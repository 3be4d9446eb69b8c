// What the tests against Linux share. The guests boot once, for the first test that needs them.
#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <set>
#include <string>

#include "rig/program.hpp"
#include "rig/rig.hpp"
#include "support/events.hpp"

namespace fpgacm::test {

/// `fpgacm WORDS` outside the guests, on the udp transport.
Launch over_udp(Arguments words);

/// The reference device, outside the guests.
std::unique_ptr<Process> device(Arguments options);

/// The different values that the fields have, in the packets that pass the filter.
std::set<std::string> values_in(const std::string& capture, const std::string& filter,
                                const Arguments& fields);

/// Each test starts with the kernel's CM loaded in both guests.
class Linux : public testing::Test {
 protected:
  void SetUp() override;

  static Rig& rig();
  static Guest& guest() { return rig().guest(1); }
  static Guest& other_guest() { return rig().guest(2); }
};

/// For the back ends that use an adapter, "kernel" and "umad". The first guest is set up for it.
class Adapter : public Linux, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override;

  /// fpgacm in the first guest, on that back end.
  static Launch in_guest(Arguments words);
};

}  // namespace fpgacm::test
