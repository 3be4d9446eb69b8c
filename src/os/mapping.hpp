// Pages of memory that unmap themselves.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include <fpgacm/ids.hpp>

namespace fpgacm::os {

class Mapping {
 public:
  Mapping() = default;
  /// Zeroed. Empty if there is no such memory.
  explicit Mapping(std::size_t size) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return;
    madvise(start, size, MADV_HUGEPAGE);  // Only a hint: it spares a large ring most page faults.
    bytes_ = {static_cast<std::uint8_t*>(start), size};
  }
  /// Addresses alone, with no memory behind them.
  static Mapping reserve(std::size_t size) {
    Mapping reserved;
    void* start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED) reserved.bytes_ = {static_cast<std::uint8_t*>(start), size};
    return reserved;
  }
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping() {
    if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  }

  [[nodiscard]] MutableBytes bytes() const { return bytes_; }

 private:
  MutableBytes bytes_;
};

}  // namespace fpgacm::os
