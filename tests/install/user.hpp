// A user at a shell, in a folder outside the checkout.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"

#define SKIP_WITHOUT(program) \
  SKIP_UNLESS(!find_program(program).empty(), program " is not installed")

namespace fpgacm::test {

/// What examples/handshake.cpp and device.c print once they are connected.
inline constexpr const char* kHostConnected = "send to QP 0x000100";
inline constexpr const char* kDeviceConnected = "connected to QP 0x200";

/// Runs bash in `folder`, and gives all that it printed. Fails the test if any command fails.
std::string shell_in(const TempFolder& folder, const std::string& commands);

/// The prefix of one `cmake --install` of this build, which all tests share.
std::string installed();

class User : public testing::Test {
 protected:
  /// The commands see $SOURCE, $BUILD, $CC, $CXX and $PREFIX. After `hide_rdma_core`, pkg-config
  /// finds no package. The filter `unwrap` joins the lines that CMake breaks its messages into.
  std::string shell(const std::string& commands) {
    return shell_in(folder_, "PREFIX=" + installed() + "\n" + commands);
  }

 private:
  TempFolder folder_;
};

}  // namespace fpgacm::test
