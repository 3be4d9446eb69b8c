// What the rest of the C API may reach of an fpgacm_board.
#pragma once

#include "fpga_ref/board.hpp"
#include "fpga_ref/c/bridge.hpp"

namespace fpgacm::c {

struct BoardParts {
  ref::Board& board;
  fpgacm_engine* engines;  ///< One for each slot, or null.
};

BoardParts parts_of(fpgacm_board* board);

}  // namespace fpgacm::c
