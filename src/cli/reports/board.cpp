#include "cli/reports/board.hpp"

#include <fmt/ranges.h>

#include "cli/reports/report.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {

text::Json board_event(const BoardInfo& board) {
  text::Json counters;
  for (const Counter& counter : board.counters) counters.add(counter.name, counter.value);
  text::Json json = event("board");
  json.add("peer", to_string(board.peer))
      .add("guid", board.guid)
      .add("name", board.name)
      .add("version", board.version)
      .add("state", board.streams > 0 ? "streaming" : "idle")
      .add("capabilities", board.capabilities)
      .add("window_size", board.window_size)
      .add("streams", board.streams);
  if (board.streams_to) json.add("streams_to", to_string(*board.streams_to));
  if (board.fault_address) json.add("fault_address", *board.fault_address);
  return json.add("controls", board.controls)
      .add("last_close", board.last_close)
      .add("uptime_s", board.uptime.count())
      .add("counters", counters);
}

std::string board_state(const BoardInfo& board) {
  if (board.streams == 0) return "idle";
  if (!board.streams_to) return "streaming";
  return fmt::format("streaming to {}{}", to_string(*board.streams_to),
                     board.streams > 1 ? fmt::format(" and {} more", board.streams - 1) : "");
}

std::string board_version(const BoardInfo& board) { return text::hex_number(board.version, 8); }

std::string board_in_full(const BoardInfo& board) {
  std::string lines;
  const auto add = [&](std::string_view name, const auto& value) {
    std::string shown = fmt::format("{}", value);
    lines += fmt::format("{:<17}{}\n", name, shown.empty() ? "-" : shown);
  };
  add("peer", to_string(board.peer));
  add("GUID", board.guid);
  add("name", text::escape(board.name));
  add("version", board_version(board));
  add("capabilities", fmt::to_string(fmt::join(board.capabilities, " ")));
  add("window", board.window_size > 0 ? fmt::format("{} bytes", board.window_size) : "");
  add("state", board_state(board));
  add("controls", board.controls);
  add("last close", board.last_close);
  add("uptime", fmt::format("{} s", board.uptime.count()));
  for (const Counter& counter : board.counters) add(counter.name, counter.value);
  if (board.fault_address) add("fault_address", text::hex_number(*board.fault_address, 8));
  lines.pop_back();
  return lines;
}

}  // namespace fpgacm::cli
