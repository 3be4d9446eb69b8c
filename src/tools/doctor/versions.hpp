// What a report on an adapter must say of the machine that it ran on.
#pragma once

#include "tools/doctor/doctor.hpp"

namespace fpgacm::doctor {

/// fpgacm and Linux; with a port, libibverbs and its provider too.
Finding software_finding(const port::PortInfo* port);
/// Its driver, firmware and board. What the adapter does not tell is "unknown".
Finding adapter_finding(const port::PortInfo& port);

}  // namespace fpgacm::doctor
