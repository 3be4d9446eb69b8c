// A conformance scenario. To add one, add an entry to one of the lists in scenarios/.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tools/check/prober.hpp"

namespace fpgacm::check {

struct Scenario {
  std::string_view name;
  std::string_view why;  ///< What goes wrong for the user of a device that fails it.
  void (*run)(Prober& host);
  Profile profile = Profile::kMinimal;  ///< The least that has it.
};

std::span<const Scenario> life_scenarios();
std::span<const Scenario> loss_scenarios();
std::span<const Scenario> teardown_scenarios();
std::span<const Scenario> field_scenarios();
std::span<const Scenario> header_scenarios();
std::span<const Scenario> receiving_scenarios();
std::span<const Scenario> sending_scenarios();
std::span<const Scenario> control_scenarios();

std::vector<Scenario> all_scenarios();
/// With those that a run adds by itself when it meets their fault.
std::vector<Scenario> nameable_scenarios();
/// Those of the profile, unless `only` names some.
Result<std::vector<Scenario>> choose_scenarios(const std::vector<std::string>& only,
                                               const std::vector<std::string>& skipped,
                                               Profile profile);

// What scenarios of several lists do.

/// A call whose REP has come, and comes again each beat unless it is answered.
Call& hurried_call(Prober& host);
/// The same, once it has come again. Without that, its absence later would prove nothing.
Call& repeating_call(Prober& host);
/// What we have just sent must stop the REPs. One may have crossed it.
void expect_reps_to_stop(Prober& host, Call& call, Grade otherwise = Grade::kFail);
/// What we have just sent must have left this established connection alone.
void expect_alive(Prober& host, Call& call, Grade otherwise = Grade::kFail);
/// A new call from the QP of an earlier one.
Call& call_again(Prober& host, const Call& earlier);
/// As after a reboot: the QP of a connection that the device still holds must get in.
void expect_way_back(Prober& host, const Call& lost, Grade otherwise);
/// A device that does not answer makes the scenario not applicable.
mad::SidrRep look_up(Prober& host, ServiceId service);
/// Our target's with these bits changed.
ServiceId unknown_service(const Prober& host, std::uint64_t bits = 0x5a5a);

}  // namespace fpgacm::check
