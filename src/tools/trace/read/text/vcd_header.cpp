#include "tools/trace/read/text/vcd_header.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::trace {
namespace {

using Variable = VcdHeader::Variable;

constexpr std::size_t kLongestName = 1024;
constexpr std::size_t kMostVariables = 65'536;

std::string joined(std::span<const std::string> words) {
  std::string all;
  for (const std::string& word : words) all += word;
  return all;
}

/// Nets that are one, under two names, would give each frame twice.
std::vector<Bus> without_aliases(std::vector<Bus> buses, std::span<const Variable> variables) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  std::vector<Bus> distinct;
  for (Bus& bus : buses) {
    const auto code_of = [&](Bus::Part part) -> std::string_view {
      return variables[bus.signals[part].columns.front().index].code;
    };
    if (seen.emplace(code_of(Bus::kData), code_of(Bus::kValid)).second)
      distinct.push_back(std::move(bus));
  }
  return distinct;
}

/// A clock of an inner module beats one further out, and `rx_clk` beats `clk` for `rx_tdata`, which
/// beats `tx_clk`. Empty if the bus cannot see it.
std::optional<std::tuple<std::size_t, bool, std::size_t>> merit_of(const Variable& clock,
                                                                   const Variable& data) {
  if (!data.name.starts_with(std::string_view{clock.name}.substr(0, clock.scope_length))) return {};
  const std::string own = plain_name(std::string_view{clock.name}.substr(clock.scope_length));
  const std::size_t underscore = own.rfind('_', own.rfind("cl"));
  const std::string prefix = own.substr(0, underscore == std::string::npos ? 0 : underscore + 1);
  const bool fits = plain_name(data.name.substr(data.scope_length)).starts_with(prefix);
  return std::tuple{clock.depth, fits, fits ? prefix.size() : 0};
}

}  // namespace

Result<> VcdHeader::take(std::span<const std::string> command) {
  const std::string& keyword = command.front();
  if (keyword == "$timescale") return take_timescale(command.subspan(1));
  if (keyword == "$var") return take_variable(command.subspan(1));
  if (keyword == "$scope") {
    outer_scopes_.push_back(scope_.size());
    scope_ += command.back() + '.';
  } else if (keyword == "$upscope" && !outer_scopes_.empty()) {
    scope_.resize(outer_scopes_.back());
    outer_scopes_.pop_back();
  }
  if (scope_.size() <= kLongestName) return {};
  return text::invalid_argument(fmt::format("a scope's name has over {} bytes", kLongestName));
}

Result<> VcdHeader::take_timescale(std::span<const std::string> words) {
  static const std::map<std::string_view, long double> nanoseconds{
      {"s", 1e9L}, {"ms", 1e6L}, {"us", 1e3L}, {"ns", 1}, {"ps", 1e-3L}, {"fs", 1e-6L}};
  const std::string scale = text::lower_case(joined(words));
  unsigned count = 0;
  const char* const unit = std::from_chars(scale.data(), scale.data() + scale.size(), count).ptr;
  const auto found = nanoseconds.find(unit);
  if (count == 0 || found == nanoseconds.end())
    return text::invalid_argument(text::quote(scale) + " is no time scale");
  tick_ns_ = count * found->second;
  return {};
}

// Its kind, width, code and name, and perhaps a range of bits.
Result<> VcdHeader::take_variable(std::span<const std::string> words) {
  std::size_t width = 0;
  if (words.size() >= 4) std::from_chars(words[1].data(), words[1].data() + words[1].size(), width);
  if (words.size() < 4) return text::invalid_argument("a $var lacks its width, code or name");
  if (width == 0 || words[0] == "real" || words[0] == "parameter") return {};
  std::string name = scope_ + joined(words.subspan(3));
  if (!name.ends_with(']')) name += fmt::format("[{}:0]", width - 1);
  const bool is_clock =
      width == 1 &&
      (options_.clock.empty() ? is_named_as_clock(name)
                              : plain_name(name).ends_with(text::lower_case(options_.clock)));
  if (!is_clock && !may_be_of_bus(name, options_.buses)) return {};
  if (variables_.size() == kMostVariables || name.size() + words[2].size() > 2 * kLongestName) {
    return text::invalid_argument(
        fmt::format("it has over {} signals that may be of a bus, or a name of over {} bytes",
                    kMostVariables, kLongestName),
        text::advice("Dump fewer, or name a bus with {}", OptionId::kBus));
  }
  variables_.push_back({std::move(name), words[2], scope_.size(), outer_scopes_.size(), is_clock});
  return {};
}

Result<std::vector<Bus>> VcdHeader::buses() const {
  std::set<std::size_t> depths;
  for (const Variable& each : variables_) depths.insert(each.depth);
  // Buses that are named are wanted wherever they are, and a part of a name may fit many depths.
  std::vector<Bus> all;
  const std::vector<std::string> any{""};
  std::optional<Error> incomplete;
  for (const std::string& wanted : options_.buses.empty() ? any : options_.buses) {
    for (const std::size_t depth : depths) {
      std::vector<std::string_view> names;
      names.reserve(variables_.size());
      for (const Variable& each : variables_)
        names.push_back(each.depth == depth ? each.name : std::string_view{});
      const auto found = find_buses(names, std::span{&wanted, 1});
      if (!found && found.error().code != ErrorCode::kIncomplete) return found.error();
      if (!found && !incomplete) incomplete = found.error();
      if (!found || found->empty()) continue;
      all.insert(all.end(), found->begin(), found->end());
      break;
    }
  }
  if (all.empty() && incomplete) return *incomplete;
  return without_aliases(std::move(all), variables_);
}

Result<std::optional<std::size_t>> VcdHeader::clock_of(const Bus& bus) const {
  if (options_.clock == "none") return std::optional<std::size_t>{};
  const Variable& data = variables_[bus.signals[Bus::kData].columns.front().index];
  const Variable* best = nullptr;
  const Variable* rival = nullptr;
  for (const Variable& each : variables_) {
    if (!each.is_clock) continue;
    // One that cannot be seen from the bus will do if there is no other.
    if (best == nullptr || merit_of(each, data) > merit_of(*best, data)) {
      best = &each;
      rival = nullptr;
    } else if (merit_of(each, data) == merit_of(*best, data) && each.code != best->code) {
      rival = &each;
    }
  }
  if (best == nullptr && !options_.clock.empty())
    return text::invalid_argument("no signal of one bit is named " + text::quote(options_.clock));
  if (best == nullptr) return std::optional<std::size_t>{};
  if (rival == nullptr) return std::optional<std::size_t>{best - variables_.data()};
  return text::invalid_argument(
      fmt::format("the clock of {} may be {} or {}", text::quote(plain_name(data.name)),
                  text::quote(plain_name(best->name)), text::quote(plain_name(rival->name))),
      text::advice("Name it with {}", OptionId::kClock));
}

std::optional<Time> VcdHeader::time_at(std::uint64_t tick) const {
  constexpr long double kLatest = 1e18L;
  if (!tick_ns_) return std::nullopt;
  return Time{static_cast<std::int64_t>(std::min(tick * *tick_ns_ + 0.5L, kLatest))};
}

}  // namespace fpgacm::trace
