#include "tools/trace/read/text/bus.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <optional>

#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::trace {
namespace {

struct Ending {
  std::string_view word;
  Bus::Part part;
  bool is_short = false;  ///< Many signals that are of no bus end so too.
};

// The first that fits counts.
constexpr auto kEndings = std::to_array<Ending>({{"tdata", Bus::kData},
                                                 {"tvalid", Bus::kValid},
                                                 {"tlast", Bus::kLast},
                                                 {"tready", Bus::kReady},
                                                 {"tkeep", Bus::kKeep},
                                                 {"data", Bus::kData},
                                                 {"valid", Bus::kValid},
                                                 {"last", Bus::kLast},
                                                 {"ready", Bus::kReady},
                                                 {"keep", Bus::kKeep},
                                                 {"endofpacket", Bus::kLast},
                                                 {"eop", Bus::kLast},
                                                 {"startofpacket", Bus::kFirst},
                                                 {"sop", Bus::kFirst},
                                                 {"empty", Bus::kEmpty},
                                                 {"tvld", Bus::kValid, true},
                                                 {"trdy", Bus::kReady, true},
                                                 {"vld", Bus::kValid, true},
                                                 {"rdy", Bus::kReady, true}});

// "[63:0]", "[63..0]" or "[5]".
Signal::Column bits_of(std::string_view name, std::size_t index) {
  const std::size_t open = name.rfind('[');
  if (open == std::string_view::npos || !name.ends_with(']')) return {index};
  const char* const end = name.data() + name.size();
  std::uint16_t high = 0;
  const char* next = std::from_chars(name.data() + open + 1, end, high).ptr;
  std::uint16_t low = high;
  std::from_chars(std::find_if(next, end, [](char c) { return c >= '0' && c <= '9'; }), end, low);
  return {index, std::min(high, low), std::size_t{1} + std::max(high, low) - std::min(high, low)};
}

// Without the "_i" or "_o" of a port, or the "_1" that Vivado adds to a name that it has twice.
std::string_view without_suffix(std::string_view name) {
  const bool has_one = name.size() > 2 && name[name.size() - 2] == '_' &&
                       std::string_view{"io123456789"}.find(name.back()) != std::string_view::npos;
  return has_one ? name.substr(0, name.size() - 2) : name;
}

const Ending* ending_of(std::string_view name) {
  return std::ranges::find_if(kEndings,
                              [&](const Ending& each) { return name.ends_with(each.word); });
}

// A ready runs against its bus, so `i_tx_tready` goes with `o_tx_tdata`.
std::string in_other_direction(std::string name) {
  const std::size_t own = name.find_last_of("./|:") + 1;
  if (name.compare(own, 2, "i_") == 0) {
    name[own] = 'o';
  } else if (name.compare(own, 2, "o_") == 0) {
    name[own] = 'i';
  }
  return name;
}

bool is_short(const Signal& signal) { return ending_of(without_suffix(signal.name))->is_short; }

using ByPrefix = std::map<std::string, Bus>;

void add_column(ByPrefix& buses, std::string_view column, std::size_t index) {
  const std::string plain = plain_name(column);
  const std::string_view name = without_suffix(plain);
  const Ending* const ending = ending_of(name);
  Bus& bus = buses[std::string{name.substr(0, name.size() - ending->word.size())}];
  if (ending->part == Bus::kLast) bus.is_avalon = !ending->word.ends_with("last");
  Signal& signal = bus.signals[ending->part];
  if (signal && ending->is_short != is_short(signal)) {
    if (ending->is_short) return;
    signal = {};
  }
  signal.name = plain;
  signal.columns.push_back(bits_of(column, index));
}

// Gives a bus the signals that it lacks, from those of a prefix that has no data of its own.
void adopt(Bus& bus, ByPrefix& all, const std::string& prefix) {
  const auto found = all.find(prefix);
  if (found == all.end() || found->second.signals[Bus::kData]) return;
  Bus& other = found->second;
  if (!bus.signals[Bus::kLast]) bus.is_avalon = other.is_avalon;
  for (std::size_t part = 0; part < Bus::kParts; ++part) {
    if (!bus.signals[part]) std::swap(bus.signals[part], other.signals[part]);
  }
}

void join_prefixes(ByPrefix& all) {
  for (auto& [prefix, bus] : all) {
    if (!bus.signals[Bus::kData]) continue;
    // LiteX and Chisel keep the data a level below the handshake.
    for (const std::string_view level : {"payload_", "bits_"}) {
      if (prefix.ends_with(level) && !bus.signals[Bus::kValid])
        adopt(bus, all, prefix.substr(0, prefix.size() - level.size()));
    }
    adopt(bus, all, in_other_direction(prefix));
  }
}

// SignalTap has a column for a whole bus, in a radix that it does not name, and one for each bit.
void prefer_bits(Signal& signal) {
  const auto is_bit = [](const Signal::Column& column) { return column.width == 1; };
  if (std::ranges::any_of(signal.columns, is_bit))
    std::erase_if(signal.columns, std::not_fn(is_bit));
}

Result<> check_whole(Signal& signal) {
  prefer_bits(signal);
  std::ranges::sort(signal.columns, {}, &Signal::Column::low);
  std::size_t next = 0;
  for (const Signal::Column& column : signal.columns) {
    const bool follows_unsized = &column != signal.columns.data() && next == 0;
    if (column.low != next || follows_unsized || column.low + column.width > kWidestBus) {
      return text::invalid_argument(
          fmt::format("the columns of {} do not give each of its bits once, at bit {}",
                      text::quote(signal.name), next),
          fmt::format("Export all of it, under a name of its own. The limit is {} bits",
                      kWidestBus));
    }
    next += column.width;
  }
  return {};
}

// Without its ready or its keep, a bus would be misread in silence.
Result<> check_strays(const std::string& own_prefix, const Bus& bus, const ByPrefix& all) {
  for (const auto& [prefix, other] : all) {
    if (other.signals[Bus::kData]) continue;
    for (const Bus::Part part : {Bus::kReady, Bus::kKeep}) {
      const Signal& stray = other.signals[part];
      if (!stray || bus.signals[part]) continue;
      if (is_short(stray) && !prefix.starts_with(own_prefix)) continue;
      return text::invalid_argument(
          fmt::format("it is not clear whether column {} belongs with {}", text::quote(stray.name),
                      text::quote(bus.signals[Bus::kData].name)),
          text::advice("If it does, give the two the same prefix; if not, name the bus with {}",
                       OptionId::kBus));
    }
  }
  return {};
}

}  // namespace

std::string plain_name(std::string_view column) {
  if (column.ends_with(']')) column = column.substr(0, column.rfind('['));
  return text::lower_case(text::trim(column));
}

bool may_be_of_bus(std::string_view name, std::span<const std::string> wanted) {
  const std::string plain = plain_name(name);
  const auto* const ending = ending_of(without_suffix(plain));
  if (ending == kEndings.end()) return false;
  const std::string of_bus = ending->part == Bus::kReady ? in_other_direction(plain) : plain;
  const auto is_in_name = [&](const std::string& given) {
    const std::string part = text::lower_case(given);
    return plain.find(part) != std::string::npos || of_bus.find(part) != std::string::npos;
  };
  return wanted.empty() || std::ranges::any_of(wanted, is_in_name);
}

bool is_named_as_clock(std::string_view name) {
  const std::string plain = plain_name(name);
  return without_suffix(plain).ends_with("clk") || without_suffix(plain).ends_with("clock");
}

Result<std::vector<Bus>> find_buses(std::span<const std::string_view> names,
                                    std::span<const std::string> wanted) {
  constexpr std::size_t kMostPrefixes = 1024;
  ByPrefix all;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (may_be_of_bus(names[i], wanted)) add_column(all, names[i], i);
    if (all.size() <= kMostPrefixes) continue;
    return text::invalid_argument(fmt::format("it may have over {} buses", kMostPrefixes),
                                  text::advice("Name those to read with {}", OptionId::kBus));
  }
  join_prefixes(all);
  std::vector<Bus> buses;
  std::optional<Error> incomplete;
  for (auto& [prefix, bus] : all) {
    if (!bus.signals[Bus::kData]) continue;
    if (!bus.signals[Bus::kValid] || !bus.signals[Bus::kLast]) {
      incomplete = text::error(
          ErrorCode::kIncomplete,
          fmt::format("{} has no {} column beside it", text::quote(bus.signals[Bus::kData].name),
                      bus.signals[Bus::kValid] ? "tlast or endofpacket" : "tvalid or valid"),
          "Export the data, valid, ready, last and keep (or empty) of one bus, with one prefix");
      continue;
    }
    for (Signal& signal : bus.signals) {
      if (const Result<> whole = check_whole(signal); !whole) return whole.error();
    }
    if (const Result<> clear = check_strays(prefix, bus, all); !clear) return clear.error();
    buses.push_back(bus);
  }
  if (buses.empty() && incomplete) return *incomplete;
  return buses;
}

}  // namespace fpgacm::trace
