// A conformance scenario. To add one, add an entry to one of the lists in scenarios_*.cpp.
#pragma once

#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include "check/prober.hpp"

namespace fpgacm::check {

struct Scenario {
  std::string_view name;
  std::string_view why;  ///< What goes wrong for the user of a device that fails it.
  void (*run)(Prober& host);
};

std::span<const Scenario> life_scenarios();
std::span<const Scenario> loss_scenarios();
std::span<const Scenario> teardown_scenarios();
std::span<const Scenario> field_scenarios();

std::vector<Scenario> all_scenarios();

/// For the scenarios that watch the device's REP timer: 134 ms.
inline constexpr std::uint8_t kQuickTimeout = 15;
/// Long enough for that timer to have run three times.
inline constexpr Duration kQuietTime =
    3 * mad::timeout_of(kQuickTimeout) + std::chrono::milliseconds{50};

/// A call whose REP has come, and comes again soon unless it is answered.
inline Call& hurried_call(Prober& host) {
  Call& call = host.call();
  call.req.local_cm_response_timeout = kQuickTimeout;
  host.request(call);
  return call;
}

/// What we have just sent must stop the REPs. One may have crossed it.
inline void expect_reps_to_stop(Prober& host, Call& call) {
  host.settle(call, mad::timeout_of(kQuickTimeout));
  host.expect_no<mad::Rep>(call, kQuietTime);
}

}  // namespace fpgacm::check
