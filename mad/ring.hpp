// A bounded queue in the caller's storage.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace fpgacm {

template <class T>
class Ring {
 public:
  Ring() = default;
  explicit Ring(std::span<T> storage) : storage_(storage) {}

  [[nodiscard]] std::size_t room() const { return storage_.size() - count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::size_t size() const { return count_; }
  /// Counted from the oldest.
  T& operator[](std::size_t index) { return storage_[wrap(first_ + index)]; }
  const T& operator[](std::size_t index) const { return storage_[wrap(first_ + index)]; }
  /// Keeps the oldest `count`, which is at most `size()`.
  void truncate(std::size_t count) { count_ = count; }

  /// False if it is full.
  bool push(const T& item) {
    if (room() == 0) return false;
    storage_[wrap(first_ + count_++)] = item;
    return true;
  }

  std::optional<T> pop() {
    if (empty()) return std::nullopt;
    const std::size_t taken = first_;
    first_ = wrap(first_ + 1);
    --count_;
    return storage_[taken];
  }

 private:
  [[nodiscard]] std::size_t wrap(std::size_t index) const {
    return index < storage_.size() ? index : index - storage_.size();
  }

  std::span<T> storage_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

}  // namespace fpgacm
