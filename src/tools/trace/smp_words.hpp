// An SMP in one line.
#pragma once

#include <string>

#include "judge/smp.hpp"

namespace fpgacm::trace {

/// The attribute, a status other than 0, and the chief fields: "PortInfo lid=2 state=Init".
std::string smp_content(const judge::Smp& smp);
/// That, and its route and M_Key. It starts with a space.
std::string smp_line(const judge::Smp& smp);

}  // namespace fpgacm::trace
