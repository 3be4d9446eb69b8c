#include "sa/path_cache.hpp"

#include <algorithm>

namespace fpgacm::sa {

std::optional<Path> PathCache::find(Time now, const Target& target) const {
  for (const CacheEntry& entry : entries_) {
    if (now < entry.expiry && entry.target == target) return entry.path;
  }
  return std::nullopt;
}

void PathCache::store(const Target& target, const Path& path, Time expiry) {
  const auto oldest = std::min_element(
      entries_.begin(), entries_.end(),
      [](const CacheEntry& a, const CacheEntry& b) { return a.expiry < b.expiry; });
  if (oldest != entries_.end()) *oldest = {target, path, expiry};
}

void PathCache::forget(const Path& path) {
  for (CacheEntry& entry : entries_) {
    if (same_destination(entry.path, path)) entry = {};
  }
}

void PathCache::clear() { std::fill(entries_.begin(), entries_.end(), CacheEntry{}); }

}  // namespace fpgacm::sa
