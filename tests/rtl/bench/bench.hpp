// fpgacm_endpoint between an instrument, a MAC and a host, on the clocks of a real board.
#pragma once

#include "rtl/bench/scenario.hpp"

namespace fpgacm::board::bench {

/// It returns once what arrived, with what was reported missing, is what the source made. It throws
/// if that never comes, or at any fault on the way.
Outcome run(const Board& board, const Scenario& scenario);

}  // namespace fpgacm::board::bench
