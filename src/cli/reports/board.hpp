// Who a board is, in words and in JSON.
#pragma once

#include <string>

#include <fpgacm/control.hpp>

#include "text/json.hpp"

namespace fpgacm::cli {

text::Json board_event(const BoardInfo& board);
/// "idle", or "streaming to 192.0.2.1".
std::string board_state(const BoardInfo& board);
std::string board_version(const BoardInfo& board);
/// A line for each thing that it tells.
std::string board_in_full(const BoardInfo& board);

}  // namespace fpgacm::cli
