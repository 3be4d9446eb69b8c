// Paths that the SA gave lately. When it is full, the oldest makes room.
#pragma once

#include <optional>
#include <span>

#include "sa/query.hpp"

namespace fpgacm::sa {

struct CacheEntry {
  Target target;
  Path path;
  Time expiry = Time::min();
};

/// True if both lead to one port. A connection may have changed the rest of its path, as its MTU.
constexpr bool same_destination(const Path& a, const Path& b) {
  return a.remote_gid == b.remote_gid || a.remote_lid == b.remote_lid;
}

class PathCache {
 public:
  explicit PathCache(std::span<CacheEntry> entries) : entries_(entries) { clear(); }

  [[nodiscard]] std::optional<Path> find(Time now, const Target& target) const;
  void store(const Target& target, const Path& path, Time expiry);
  void forget(const Path& path);
  void clear();

 private:
  std::span<CacheEntry> entries_;
};

}  // namespace fpgacm::sa
