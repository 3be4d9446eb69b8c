// A story in words: the pieces that the terminal and the drawing share, and the terminal's form.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tools/explain/story.hpp"

namespace fpgacm::trace {

/// "queue pair".
std::string_view noun_for(Story::Kind kind);
std::string title_of(const Story& story);
/// "closed, no fault".
std::string verdict_of(const Story& story);
/// "active 192.0.2.1".
std::string column_name(const Story& story, Role role);
std::string label_of(const Rung& rung);
/// The time since the rung before, or for the first since the trace began. Empty with no times.
std::string timing_of(const Story& story, std::size_t rung);
/// "fault bad_icrc: frame 3, icrc".
std::string heading_of(const Finding& finding);
/// What one side programs, a line for each state of its QP.
/// What the board says of its registers or of itself; none for other stories.
std::vector<std::string> board_lines(const Story& story);
std::vector<std::string> qp_lines(const QpAttributes& qp);
/// Breaks at spaces where it can.
std::vector<std::string> wrap(std::string_view words, std::size_t width);

// These have no final newline.
std::string words_of(const Finding& finding);
/// The whole of a story with no fault, in one line.
std::string line_of(const Story& story);
std::string words_of(const Story& story);

}  // namespace fpgacm::trace
