// What a subnet manager needs of the answer to an SMP. `explain` and `check` both judge by these.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "judge/finding.hpp"
#include "judge/smp.hpp"
#include "mad/timing.hpp"

namespace fpgacm::judge {

// OpenSM's defaults.
inline constexpr Duration kSmpWait = std::chrono::milliseconds{200};
inline constexpr unsigned kSmpTries = 4;

/// What brings an answer back to its request: lane, QP, LIDs, header and route. `request` is as it
/// was seen nearest to the port.
void check_smp_envelope(const Smp& request, const Smp& answer, Findings& found);

/// The status and the attribute. `node` is what the port has said of itself before.
void check_smp_content(const Smp& request, const Smp& answer,
                       const std::optional<mad::NodeInfo>& node, Findings& found);

/// `sends` is how often the request had been sent when the answer came, `lag` after the first.
void check_smp_lag(const Smp& request, const Smp& answer, Duration lag, std::uint64_t sends,
                   Findings& found);

/// `m_key` is the port's, where it is known.
Finding smp_unanswered(const Smp& request, std::uint64_t sends, std::uint64_t m_key = 0);

/// Whether a manager can bring no port up without a good answer to this.
bool is_essential(const Smp& request, const std::optional<mad::NodeInfo>& node);

/// The PortInfo in an answer, if it is that of the adapter's port by which the request came.
std::optional<mad::PortInfo> own_port_info(const Smp& request, const Smp& answer,
                                           const std::optional<mad::NodeInfo>& node);

}  // namespace fpgacm::judge
