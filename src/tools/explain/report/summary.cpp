#include "tools/explain/report/summary.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "text/format.hpp"
#include "tools/explain/report/words.hpp"

namespace fpgacm::trace {
namespace {

std::string with_si_prefix(double value, std::string_view unit) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T"};
  std::size_t step = 0;
  for (; value >= 999.5 && step + 1 < kPrefixes.size(); ++step) value /= 1000;
  return fmt::format("{:.3g} {}{}", value, kPrefixes.at(step), unit);
}

void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

std::vector<unsigned> paused_priorities(const LinkEvents::Totals& link) {
  std::vector<unsigned> all;
  for (unsigned priority = 0; priority < Pause::kPriorities; ++priority) {
    if ((link.paused_priorities >> priority & 1U) != 0) all.push_back(priority);
  }
  return all;
}

std::string link_words(const LinkEvents::Totals& link) {
  std::string list;
  if (const auto paused = paused_priorities(link); !paused.empty()) {
    list = counted(link.pauses, "pause frame");
    if (paused.size() < Pause::kPriorities)
      list += fmt::format(" for priority {}", fmt::join(paused, " and "));
  }
  if (link.cnps > 0) append_item(list, counted(link.cnps, "CNP"));
  if (link.icmp_errors > 0) append_item(list, counted(link.icmp_errors, "ICMP error"));
  return list.empty() ? "no pause, CNP or ICMP error" : list;
}

}  // namespace

void Summary::Volume::add(const Volume& more) {
  packets += more.packets;
  bytes += more.bytes;
  resent += more.resent;
  marked += more.marked;
  first = std::min(first, more.first);
  last = std::max(last, more.last);
}

Duration Summary::Volume::length() const {
  return last > first ? std::max(last, Time{}) - std::max(first, Time{}) : Duration{};
}

std::string Summary::Volume::words() const {
  std::string out = counted(packets, "packet");
  if (bytes > 0) out += ", " + with_si_prefix(static_cast<double>(bytes), "B");
  if (bytes > 0 && length() > Duration{}) {
    const double seconds = std::chrono::duration<double>{length()}.count();
    out += " at " + with_si_prefix(8 * static_cast<double>(bytes) / seconds, "b/s");
  }
  if (resent > 0) out += fmt::format(", {} resent", resent);
  if (marked > 0) out += fmt::format(", {} marked", marked);
  return out;
}

void Summary::add(const Story& story) {
  if (story.kind != Story::Kind::kOtherTraffic) ++stories_[story.kind];
  std::set<std::pair<std::string_view, Severity>> kinds;
  for (const Finding& each : story.findings) kinds.emplace(each.code, each.severity);
  for (const auto& [code, severity] : kinds)
    ++(severity == Severity::kFault ? faults_ : notes_)[code];
  for (const Role role : {Role::kActive, Role::kPassive}) {
    const Traffic& sent = story.traffic[role];
    if (sent.all.count == 0) continue;
    const Volume volume{sent.all.count,    sent.bytes,          sent.resent.count,
                        sent.marked.count, sent.all.first_time, sent.last_time};
    Pair pair{story.address[role], story.address[other(role)]};
    if (story.kind == Story::Kind::kPort)
      (role == Role::kActive ? pair.first : pair.second) = "manager";
    if (pairs_.size() >= kMostPairs && !pairs_.contains(pair)) pair = {"others", "others"};
    pairs_[pair].add(volume);
    total_.add(volume);
  }
}

std::vector<std::pair<Summary::Pair, Summary::Volume>> Summary::busiest_first() const {
  std::vector<std::pair<Pair, Volume>> all{pairs_.begin(), pairs_.end()};
  std::ranges::stable_sort(all, std::greater{}, [](const auto& each) {
    return std::pair{each.second.bytes, each.second.packets};
  });
  return all;
}

std::string Summary::words(std::uint64_t frames, const LinkEvents::Totals& link) const {
  std::string out = "summary: " + counted(frames, "frame");
  if (total_.length() > Duration{}) out += " in " + text::duration(total_.length());
  for (const auto& [kind, count] : stories_) {
    const bool is_plural_query = kind == Story::Kind::kSaQuery && count > 1;
    out += ", " +
           (is_plural_query ? fmt::format("{} SA queries", count) : counted(count, noun_for(kind)));
  }
  Volume rest;
  std::size_t shown = 0;
  for (const auto& [pair, volume] : busiest_first()) {
    if (shown++ < kPairsShown) {
      out += fmt::format("\n  {} -> {}: {}", pair.first, pair.second, volume.words());
    } else {
      rest.add(volume);
    }
  }
  if (rest.packets > 0) out += "\n  the rest: " + rest.words();
  out += "\n  link: " + link_words(link);
  const auto by_kind = [](const Counts& counts) {
    std::string list;
    for (const auto& [code, count] : counts) append_item(list, fmt::format("{} {}", count, code));
    return list;
  };
  out += "\n  faults: " + (faults_.empty() ? "none" : by_kind(faults_));
  return notes_.empty() ? out : out + "\n  notes: " + by_kind(notes_);
}

text::Json Summary::json(std::uint64_t frames, const LinkEvents::Totals& link) const {
  using text::Json;
  const auto by_kind = [](const Counts& counts) {
    Json object;
    for (const auto& [code, count] : counts) object.add(code, count);
    return object;
  };
  Json stories;
  for (const auto& [kind, count] : stories_) stories.add(name_of(kind), count);
  std::vector<Json> pairs;
  for (const auto& [pair, volume] : busiest_first()) {
    pairs.push_back(Json{}
                        .add("src", pair.first)
                        .add("dst", pair.second)
                        .add("packets", volume.packets)
                        .add("bytes", volume.bytes)
                        .add_encoded("seconds", text::seconds(volume.length(), 9))
                        .add("resent", volume.resent)
                        .add("marked", volume.marked));
  }
  return Json{}
      .add("kind", "summary")
      .add("frames", frames)
      .add_encoded("seconds", text::seconds(total_.length(), 9))
      .add("reports", stories)
      .add("traffic", pairs)
      .add("pauses", link.pauses)
      .add("paused_priorities", paused_priorities(link))
      .add("cnps", link.cnps)
      .add("icmp_errors", link.icmp_errors)
      .add("faults", by_kind(faults_))
      .add("notes", by_kind(notes_));
}

}  // namespace fpgacm::trace
