// The RTL under Verilator, for a test whose CMakeLists.txt has fpgacm_needs_board.
#pragma once

#include "support/process.hpp"
#include "support/skip.hpp"

#ifndef FPGACM_BUILD_DIR
#define FPGACM_BUILD_DIR "build"
#endif

namespace fpgacm::test {

inline constexpr const char* kRtlAddress = "192.0.2.7";
inline constexpr const char* kRtlGuid = "0x0002c90300000707";

inline Launch rtl_board(const std::string& cable, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {source_root() / "scripts/board", cable});
  return {options, {"FPGACM_BUILD_DIR=" FPGACM_BUILD_DIR}};
}

}  // namespace fpgacm::test

#define SKIP_WITHOUT_VERILATOR() \
  SKIP_UNLESS(!::fpgacm::test::find_program("verilator").empty(), "Verilator is not installed")
