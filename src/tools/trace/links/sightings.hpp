// What the tables of a link's events have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "mad/timing.hpp"

namespace fpgacm::trace {

/// How often something was seen, and when.
struct Sightings {
  std::uint64_t count = 0;
  std::uint64_t first_frame = 0;
  std::uint64_t last_frame = 0;
  Time first_time{};

  void add(std::uint64_t frame, std::optional<Time> time) {
    if (count++ == 0) {
      first_frame = frame;
      first_time = time.value_or(Time{});
    }
    last_frame = frame;
  }
};

/// As `table[key]`, but a full table forgets another entry first.
template <class Key, class Value>
Value& bounded_entry(std::map<Key, Value>& table, const Key& key, std::size_t most = 4096) {
  if (table.size() >= most && !table.contains(key)) table.erase(table.begin());
  return table[key];
}

template <class Key, class Value>
const Value* entry_in(const std::map<Key, Value>& table, const Key& key) {
  const auto found = table.find(key);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace fpgacm::trace
