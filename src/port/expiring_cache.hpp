// Remembers a bounded number of values, each for a bounded time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include "mad/timing.hpp"

namespace fpgacm::port {

template <class Key, class Value>
class ExpiringCache {
 public:
  ExpiringCache(std::size_t capacity, Duration life) : capacity_(capacity), life_(life) {}

  /// Null if it is absent or has expired.
  [[nodiscard]] const Value* find(Time now, const Key& key) const {
    const auto found = entries_.find(key);
    return found != entries_.end() && now < found->second.expiry ? &found->second.value : nullptr;
  }

  /// When it is full, the oldest gives way.
  void put(Time now, const Key& key, Value value) {
    if (entries_.size() == capacity_ && !entries_.contains(key)) {
      const auto older = [](const auto& a, const auto& b) {
        return a.second.expiry < b.second.expiry;
      };
      entries_.erase(std::min_element(entries_.begin(), entries_.end(), older));
    }
    entries_[key] = {std::move(value), after(now, life_)};
  }

  void erase(const Key& key) { entries_.erase(key); }

 private:
  struct Entry {
    Value value;
    Time expiry{};
  };

  std::size_t capacity_;
  Duration life_;
  std::map<Key, Entry> entries_;
};

}  // namespace fpgacm::port
