// A VCD, from a simulator or a logic analyser: its changes of value are sampled as a flip-flop
// would, and of the past only the values are kept.
#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "text/format.hpp"
#include "text/parse.hpp"
#include "tools/trace/read/text/bus_source.hpp"
#include "tools/trace/read/text/lines.hpp"
#include "tools/trace/read/text/vcd_header.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::string_view kSpaces = " \t\v\f";
constexpr std::size_t kMostWordsOfCommand = 16;
/// With no clock, a bus that does not change holds its beat. This is as much as a jumbo frame.
constexpr std::uint64_t kMostBitsHeld = 8 * 16'384;

/// GHDL writes all nine values of std_logic. Empty for any other character.
std::optional<char> level_of(char written) {
  if (std::string_view{"0Ll"}.find(written) != std::string_view::npos) return '0';
  if (std::string_view{"1Hh"}.find(written) != std::string_view::npos) return '1';
  if (std::string_view{"xXzZuUwW-"}.find(written) != std::string_view::npos) return 'x';
  return std::nullopt;
}

class VcdSource final : public BusSource {
 public:
  using BusSource::BusSource;

 private:
  struct Net {
    std::string before = "x";  ///< At the end of the last time step.
    std::string now = "x";
    bool has_changed = false;
    std::vector<std::size_t> variables;
  };

  bool read_on() override {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
    if (rest_.empty()) return read_line();
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kSpaces));
    rest_.remove_prefix(word.size());
    return accept(take(word));
  }

  bool accept(const Result<>& step) {
    return step || fail(fmt::format("line {}: {}", lines_.number(), step.error().cause),
                        text::Advice::of(step.error()));
  }

  bool read_line() {
    if (has_ended_) return conclude();
    const auto line = lines_.next(input());
    if (!line) return fail(line.error().cause);
    rest_ = line->value_or("");
    has_ended_ = !*line;
    return !has_ended_ || is_in_header_ || accept(end_step(tick_ + step_));
  }

  bool conclude() {
    if (is_in_header_ || value_ || !command_.empty()) {
      return fail(fmt::format("it is cut short at line {}", lines_.number()),
                  "Let the simulation end, or flush its dump");
    }
    if (has_sampled_ || buses().empty()) return finish();
    return fail("the clock of its bus never rises",
                text::advice("Name the clock with {}, or for a sample a time step give {}",
                             OptionId::kClock, text::Advice{OptionId::kClock, "none"}));
  }

  Result<> take(std::string_view word) {
    if (value_) return change(word, *std::exchange(value_, std::nullopt));
    if (!command_.empty()) return add_to_command(word);
    if (word.front() == '$') return begin_command(word);
    if (is_in_header_) return {};  // A tool's banner, perhaps.
    if (word.front() == '#') return take_time(word);
    if (word.size() > 1 && level_of(word.front())) return change(word.substr(1), word.substr(0, 1));
    if (std::string_view{"bBrRsS"}.find(word.front()) == std::string_view::npos)
      return text::invalid_argument(text::quote(word) + " is no time and no change of a value");
    value_ = word.substr(1);
    return {};
  }

  // The changes that follow a `$dump...` are read as any others are.
  Result<> begin_command(std::string_view keyword) {
    if (keyword == "$dumpoff") is_paused_ = true;
    if (keyword != "$end" && !keyword.starts_with("$dump")) command_.emplace_back(keyword);
    return {};
  }

  Result<> add_to_command(std::string_view word) {
    if (word != "$end") {
      if (command_.size() < kMostWordsOfCommand) command_.emplace_back(word);
      return {};
    }
    const std::vector<std::string> command = std::exchange(command_, {});
    if (!is_in_header_) return {};
    return command.front() == "$enddefinitions" ? end_header() : header_.take(command);
  }

  Result<> end_header() {
    is_in_header_ = false;
    auto found = header_.buses();
    if (!found) return found.error();
    set_buses(std::move(*found));
    cells_.assign(header_.variables().size(), "x");
    radixes_.assign(cells_.size(), Radix::kBinary);
    for (const Bus& bus : buses()) {
      const auto clock = header_.clock_of(bus);
      if (!clock) return clock.error();
      clocks_.push_back(*clock ? &follow(**clock) : nullptr);
      for (const Signal& signal : bus.signals) {
        for (const Signal::Column& column : signal.columns) follow(column.index);
      }
    }
    return {};
  }

  Net& follow(std::size_t variable) {
    Net& net = nets_[header_.variables()[variable].code];
    net.variables.push_back(variable);
    return net;
  }

  Result<> change(std::string_view code, std::string_view value) {
    const auto found = nets_.find(code);
    if (found == nets_.end()) return {};
    Net& net = found->second;
    net.now = value;
    for (char& bit : net.now) {
      const std::optional<char> level = level_of(bit);
      if (!level) return text::invalid_argument(text::quote(value) + " is no value in binary");
      bit = *level;
    }
    if (!std::exchange(net.has_changed, true)) changed_.push_back(&net);
    return {};
  }

  Result<> take_time(std::string_view word) {
    std::uint64_t next = 0;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data() + 1, end, next);
    if (error != std::errc{} || stop != end || (has_begun_ && next < tick_))
      return text::invalid_argument(text::quote(word) + " is no time, or goes back");
    if (!std::exchange(has_begun_, true)) tick_ = next;
    if (next == tick_) return {};
    if (step_ == 0) step_ = next - tick_;
    Result<> ended = end_step(next);
    tick_ = next;
    return ended;
  }

  // A flip-flop sees the values from before its clock's edge, and an analyser's sample is those
  // after.
  Result<> end_step(std::uint64_t next) {
    for (std::size_t bus = 0; bus < clocks_.size(); ++bus) {
      const Net* const clock = clocks_[bus];
      if (clock == nullptr || clock->before != "0" || clock->now != "1") continue;
      if (Result<> taken = sample(bus, header_.time_at(tick_)); !taken) return taken;
    }
    for (Net* net : std::exchange(changed_, {})) {
      net->before = net->now;
      net->has_changed = false;
      for (const std::size_t variable : net->variables) cells_[variable] = net->before;
    }
    if (std::exchange(is_paused_, false)) drop_partial_frames();
    for (std::size_t bus = 0; bus < clocks_.size(); ++bus) {
      if (clocks_[bus] != nullptr) continue;
      if (Result<> taken = sample_until(bus, next); !taken) return taken;
    }
    return {};
  }

  // An analyser may leave out the steps in which nothing changes.
  Result<> sample_until(std::size_t bus, std::uint64_t next) {
    const std::uint64_t samples = step_ == 0 ? 1 : (next - tick_) / step_;
    const Signal::Column& top = buses()[bus].signals[Bus::kData].columns.back();
    const bool is_uneven = step_ != 0 && (next - tick_) % step_ != 0;
    if (is_uneven || (moves(bus) && samples > kMostBitsHeld / (top.low + top.width))) {
      return text::invalid_argument(
          "its bus has no clock, and its times are not those of samples",
          text::advice("Dump the clock too, and if need be name it with {}", OptionId::kClock));
    }
    Result<> taken = sample(bus, std::nullopt);
    for (std::uint64_t i = 1; taken && i < samples && moves(bus); ++i)
      taken = sample(bus, std::nullopt);
    return taken;
  }

  Result<> sample(std::size_t bus, std::optional<Time> time) {
    has_sampled_ = true;
    return moves(bus) ? take_cycle(bus, {cells_, radixes_}, time) : Result<>{};
  }

  /// Most cycles are idle, and those are not worth reading whole.
  [[nodiscard]] bool moves(std::size_t bus) const {
    const auto is_high = [&](Bus::Part part) {
      const Signal& signal = buses()[bus].signals[part];
      return !signal || cells_[signal.columns.front().index].ends_with('1');
    };
    return is_high(Bus::kValid) && is_high(Bus::kReady);
  }

  LineReader lines_;
  std::string_view rest_;  // Of the line.
  bool has_ended_ = false;
  std::vector<std::string> command_;
  std::optional<std::string> value_;  // Of a vector, whose code is the next word.

  VcdHeader header_{options()};
  bool is_in_header_ = true;
  std::map<std::string, Net, std::less<>> nets_;  // By code: only those that are read.
  std::vector<const Net*> clocks_;                // One for each bus, or null.
  std::vector<Net*> changed_;
  std::vector<std::string_view> cells_;  // One for each variable.
  std::vector<Radix> radixes_;

  bool has_begun_ = false;
  bool has_sampled_ = false;
  bool is_paused_ = false;
  std::uint64_t tick_ = 0;
  std::uint64_t step_ = 0;  // The first, which with no clock is that of a sample.
};

}  // namespace

// A tool may write lines of its own first, as sigrok does.
bool is_vcd(std::string_view start) {
  const bool has_command = start.find("$end") != std::string_view::npos;
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"$date", "$version", "$comment", "$timescale",
                                              "$scope"},
      [&](std::string_view keyword) {
        return text::trim(start).starts_with(keyword) ||
               (has_command && start.find(fmt::format("\n{}", keyword)) != std::string_view::npos);
      });
}

std::unique_ptr<Source> vcd_source(Input input, const ReadOptions& options) {
  // No mirror port doubles a frame here, and a simulation may well repeat one within microseconds.
  ReadOptions each_frame = options;
  each_frame.skips_copies = false;
  return std::make_unique<VcdSource>(std::move(input), std::move(each_frame));
}

}  // namespace fpgacm::trace
