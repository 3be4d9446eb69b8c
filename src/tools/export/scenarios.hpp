// Conversations with the reference responder, recorded for a testbench to repeat.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "fpga_ref/config.hpp"
#include "mad/header.hpp"

namespace fpgacm::exports {

/// The values are those of steps.hex.
enum class Action : std::uint8_t {
  kEnd = 0,
  kReset = 1,
  kSend = 2,
  kSendWithIds = 3,  ///< It names the ID, and any QPN, that the device chose in its last REP.
  kExpect = 4,
  kWait = 5,
};

struct Step {
  Action action = Action::kEnd;
  mad::Mad mad{};
  mad::Mad mask{};  ///< Of `kExpect`: ones where any right device sends the same.
  std::uint32_t microseconds = 0;
};

/// It starts from reset.
struct Scenario {
  std::string_view name;
  std::string_view summary;
  std::vector<Step> steps;
};

/// The device that answers.
inline constexpr std::size_t kScenarioSlots = 1;
ref::Config scenario_device();

/// The same on every run.
std::vector<Scenario> scenarios();

}  // namespace fpgacm::exports
