// Faults that outlast a scenario, and how a device is made ready for the next in spite of them.
#pragma once

#include <cstdint>

#include "tools/check/scenario.hpp"

namespace fpgacm::check {

/// What it took for the device to accept a REQ.
enum class Recovery : std::uint8_t { kNothing, kLongWait, kOldQpn };

/// For a device that has answered before. Ends the run if it accepts none.
Recovery await_free_slot(Prober& host);
/// For a device that needed `kOldQpn`.
Verdict held_on(std::string_view after);

// In no list: a run reports each if it meets that fault. They can be asked for by name.
extern const Scenario kStaysConnected;
extern const Scenario kFreesItsSlot;

}  // namespace fpgacm::check
