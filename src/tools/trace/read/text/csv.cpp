// A logic analyser's CSV: a row a clock, from which each stream bus's frames are put together.
#include <algorithm>
#include <deque>

#include "text/format.hpp"
#include "text/parse.hpp"
#include "tools/trace/read/source.hpp"
#include "tools/trace/read/text/carve.hpp"
#include "tools/trace/read/text/lines.hpp"
#include "tools/trace/read/text/samples.hpp"

namespace fpgacm::trace {
namespace {

using Cells = std::vector<std::string_view>;
using Frame = std::vector<std::uint8_t>;

// A spreadsheet may save it with semicolons or tabs, and with quotes.
Cells cells_of(std::string_view line) {
  Cells cells;
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = std::min(line.find_first_of(",;\t", start), line.size());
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

class CsvSource final : public Source {
 public:
  using Source::Source;

 private:
  bool advance() override {
    if (!done_.empty()) return yield_oldest();
    const auto line = lines_.next(input());
    if (!line) return fail(line.error().cause);
    if (!*line) return finish();
    const Cells cells = cells_of(**line);
    if (cells.empty()) return true;
    const Result<> taken = buses_.empty() ? take_heading(cells) : take_row(cells);
    return taken || fail(fmt::format("line {}: {}", lines_.number(), taken.error().cause),
                         text::Advice::of(taken.error()));
  }

  Result<> take_heading(const Cells& cells) {
    // SignalTap first lists its groups, each as "name = its signals".
    if (cells.size() < 3 || cells[0].find('=') != std::string_view::npos) return {};
    auto buses = find_buses(cells);
    if (!buses) return buses.error();
    buses_ = std::move(*buses);
    frames_.resize(buses_.size());
    radixes_.assign(cells.size(), Radix::kUnstated);
    window_column_ =
        column_where(cells, [](const auto& name) { return name == "sample in window"; });
    clock_column_ = column_where(
        cells, [](const auto& name) { return name.ends_with("clk") || name.ends_with("clock"); });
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
    for (std::size_t i = 0; i < buses_.size(); ++i) {
      if (Result<> taken = take_beat(buses_[i], {cells, radixes_}, frames_[i]); !taken)
        return taken;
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

  Result<> take_beat(const Bus& bus, const Row& row, Frame& frame) {
    std::array<Sample, Bus::kParts> beat;
    for (std::size_t part = 0; part < beat.size(); ++part) {
      auto sample = row.read(bus.signals[part]);
      if (!sample) return sample.error();
      beat[part] = std::move(*sample);
    }
    const bool stalled = bus.signals[Bus::kReady] && !beat[Bus::kReady].is_set();
    if (!beat[Bus::kValid].is_set() || stalled) return {};
    if (beat[Bus::kFirst].is_set()) drop_partial(frame);
    if (Result<> added = add_bytes(bus, beat, frame); !added) return added;
    if (beat[Bus::kLast].is_set()) done_.push_back(std::exchange(frame, {}));
    return {};
  }

  Result<> add_bytes(const Bus& bus, const std::array<Sample, Bus::kParts>& beat, Frame& frame) {
    const Sample& data = beat[Bus::kData];
    const Sample& keep = beat[Bus::kKeep];
    const std::size_t lanes = data.bits.size() / 8;
    const std::string name = text::quote(bus.signals[Bus::kData].name);
    if (data.bits.size() % 8 != 0 || (!keep.bits.empty() && keep.bits.size() < lanes)) {
      return text::invalid_argument(name + " is not whole bytes, each with its bit of keep");
    }
    const WordOrder order = options().word_order;
    const bool top_first = order == WordOrder::kUnstated ? bus.is_avalon : order == WordOrder::kBig;
    const std::size_t unused =
        beat[Bus::kLast].is_set() ? beat[Bus::kEmpty].number(0, 8).value_or(0) : 0;
    for (std::size_t i = 0; i + unused < lanes && frame.size() < kMaxRecord; ++i) {
      const std::size_t lane = top_first ? lanes - 1 - i : i;
      if (!keep.bits.empty() && !keep.is_set(lane)) continue;
      const std::optional<std::uint8_t> byte = data.number(8 * lane, 8);
      if (!byte) return text::invalid_argument(name + " has unknown bits in a byte that counts");
      frame.push_back(*byte);
    }
    return {};
  }

  bool yield_oldest() {
    current_ = std::move(done_.front());
    done_.pop_front();
    const std::optional<Carving> carving = carve(current_);
    if (!carving || carving->kind == Carving::Kind::kFrame) {
      // One with a wrong header is not told from others here. Most buses carry Ethernet.
      const Carving frame = carving.value_or(Carving{.type = LinkType::kEthernet});
      yield_frame(frame.type, Bytes{current_}.subspan(frame.preamble), 0, std::nullopt);
    } else if (carving->size <= current_.size() && current_.size() < carving->size + 8) {
      yield_message(bare_message(*carving, current_));
    } else {
      skip_frame();  // The end of a frame that began before the capture, perhaps.
    }
    return true;
  }

  void drop_partial(Frame& frame) {
    if (!frame.empty()) skip_frame();
    frame.clear();
  }

  void drop_partial_frames() {
    for (Frame& frame : frames_) drop_partial(frame);
  }

  bool finish() {
    drop_partial_frames();
    if (buses_.empty()) {
      return fail("no heading names the data, valid and last of a stream bus",
                  "Export an AXI4-Stream or Avalon-ST bus, under its signals' usual names");
    }
    if (tally().frames > tally().other) return false;
    return fail(fmt::format("its bus shows {} frames, and none is a whole MAD or InfiniBand or "
                            "RoCE frame",
                            tally().frames),
                text::advice("Capture enough samples for a whole frame. If the bus has its first "
                             "byte at the other end of a word, give {}",
                             OptionId::kWordOrder));
  }

  LineReader lines_;
  std::vector<Bus> buses_;
  std::vector<Radix> radixes_;
  std::optional<std::size_t> window_column_;
  std::optional<std::size_t> clock_column_;
  std::optional<bool> clock_was_high_;
  std::vector<Frame> frames_;  // One for each bus.
  std::deque<Frame> done_;
  Frame current_;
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
