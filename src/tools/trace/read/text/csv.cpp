// A logic analyser's CSV: a row a clock, from which each stream bus's frames are put together.
#include <algorithm>

#include "text/format.hpp"
#include "text/parse.hpp"
#include "tools/trace/read/text/bus_source.hpp"
#include "tools/trace/read/text/lines.hpp"

namespace fpgacm::trace {
namespace {

using Cells = std::vector<std::string_view>;

std::size_t end_of_cell(std::string_view line, std::size_t start) {
  for (bool is_quoted = false; start < line.size(); ++start) {
    if (line[start] == '"') is_quoted = !is_quoted;
    if (!is_quoted && (line[start] == ',' || line[start] == ';' || line[start] == '\t')) break;
  }
  return start;
}

// A spreadsheet may save it with semicolons or tabs, and with quotes.
Cells cells_of(std::string_view line) {
  Cells cells;
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = end_of_cell(line, start);
    std::string_view cell = text::trim(line.substr(start, end - start));
    if (cell.size() >= 2 && cell.front() == '"') cell = text::trim(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    start = end + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

template <class Test>
std::optional<std::size_t> column_where(const Cells& names, Test test) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (test(plain_name(names[i]))) return i;
  }
  return std::nullopt;
}

class CsvSource final : public BusSource {
 public:
  using BusSource::BusSource;

 private:
  bool read_on() override {
    const auto line = lines_.next(input());
    if (!line) return fail(line.error().cause);
    if (!*line) return finish();
    const Cells cells = cells_of(**line);
    if (cells.empty()) return true;
    const Result<> taken = buses().empty() ? take_heading(cells) : take_row(cells);
    return taken || fail(fmt::format("line {}: {}", lines_.number(), taken.error().cause),
                         text::Advice::of(taken.error()));
  }

  Result<> take_heading(const Cells& cells) {
    // SignalTap first lists its groups, each as "name = its signals".
    if (cells.size() < 3 || cells[0].find('=') != std::string_view::npos) return {};
    auto found = find_buses(cells, options().buses);
    if (!found) return found.error();
    set_buses(std::move(*found));
    radixes_.assign(cells.size(), Radix::kUnstated);
    window_column_ =
        column_where(cells, [](const auto& name) { return name == "sample in window"; });
    clock_column_ = column_where(cells, is_named_as_clock);
    return {};
  }

  Result<> take_row(const Cells& cells) {
    if (cells.size() != radixes_.size()) {
      return text::invalid_argument(
          fmt::format("it has {} cells, and the heading has {}", cells.size(), radixes_.size()));
    }
    if (column_where(cells, [](const auto& name) { return name.starts_with("radix"); })) {
      std::ranges::transform(cells, radixes_.begin(), radix_named);
      return {};
    }
    if (is_second_half_of_cycle(cells)) return {};
    // Time has passed between two windows, so no frame runs on into the next.
    if (window_column_ && cells[*window_column_].find_first_not_of('0') == std::string_view::npos) {
      drop_partial_frames();
    }
    for (std::size_t bus = 0; bus < buses().size(); ++bus) {
      if (Result<> taken = take_cycle(bus, {cells, radixes_}); !taken) return taken;
    }
    return {};
  }

  // An export that shows the sampling clock has two rows for each of its cycles.
  bool is_second_half_of_cycle(const Cells& cells) {
    if (!clock_column_ || (cells[*clock_column_] != "0" && cells[*clock_column_] != "1"))
      return false;
    const bool high = cells[*clock_column_] == "1";
    if (std::exchange(clock_was_high_, high) != high) return !high;
    clock_column_.reset();
    return false;
  }

  LineReader lines_;
  std::vector<Radix> radixes_;
  std::optional<std::size_t> window_column_;
  std::optional<std::size_t> clock_column_;
  std::optional<bool> clock_was_high_;
};

}  // namespace

bool is_csv(std::string_view start) {
  const std::string text = text::lower_case(text::trim(start));
  const std::string_view first = std::string_view{text}.substr(0, text.find_first_of("\r\n"));
  const auto has = [](std::string_view in, std::string_view words) {
    return in.find(words) != std::string_view::npos;
  };
  const bool names_bus = has(first, "data") && has(first, "valid") && cells_of(first).size() >= 3 &&
                         first.find_first_of("#/") != 0;
  return has(text, "sample in buffer") || first.starts_with("groups:") || has(text, "time unit:") ||
         names_bus;
}

std::unique_ptr<Source> csv_source(Input input, const ReadOptions& options) {
  return std::make_unique<CsvSource>(std::move(input), options);
}

}  // namespace fpgacm::trace
