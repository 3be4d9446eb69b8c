// A queue of small numbers from one producer to one consumer, which hands each back when it likes.
// It takes no lock, and grows by blocks: a ring may hold as many chunks as it has bytes.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "data/stream/ring.hpp"

namespace fpgacm::data {

class LoanQueue {
 public:
  using Entry = std::atomic<std::uint32_t>;
  static constexpr std::uint32_t kReturned = 1U << 31U;  ///< Values are below it.

  LoanQueue() = default;
  LoanQueue(const LoanQueue&) = delete;
  LoanQueue& operator=(const LoanQueue&) = delete;
  ~LoanQueue() {
    while (oldest_) oldest_ = std::move(oldest_->next);  // Not by recursion: there may be many.
  }

  // The producer's.

  void push(std::uint32_t value) {
    if (pushed_.is_at_end_of_block()) {
      pushed_.block->next = spare_ ? std::move(spare_) : std::make_unique<Block>();
    }
    pushed_.step().store(value, std::memory_order_relaxed);
  }
  /// False if there was nothing new.
  bool publish() {
    if (published_.load(std::memory_order_relaxed) == pushed_.count) return false;
    published_.store(pushed_.count, std::memory_order_release);
    return true;
  }
  /// The oldest value, if it has been handed back.
  std::optional<std::uint32_t> reclaim() {
    if (is_reclaimed()) return std::nullopt;
    Cursor next = reclaimed_;
    const std::uint32_t value = next.step().load(std::memory_order_acquire);
    if (value < kReturned) return std::nullopt;
    // The consumer has been in the next block, so it has left this one.
    if (next.block != oldest_.get()) spare_ = std::exchange(oldest_, std::move(oldest_->next));
    reclaimed_ = next;
    return value - kReturned;
  }
  [[nodiscard]] bool is_reclaimed() const { return reclaimed_.count == pushed_.count; }

  // The consumer's.

  [[nodiscard]] bool is_empty() const {
    return popped_.count == published_.load(std::memory_order_acquire);
  }
  /// It must not be empty.
  Entry& pop() { return popped_.step(); }
  /// From any thread. Returns the entry's value.
  static std::uint32_t hand_back(Entry& entry) {
    const std::uint32_t value = entry.load(std::memory_order_relaxed);
    entry.store(value + kReturned, std::memory_order_release);
    return value;
  }

 private:
  static constexpr std::size_t kBlockSize = 1024;
  struct Block {
    std::array<Entry, kBlockSize> entries;
    std::unique_ptr<Block> next;
  };
  struct Cursor {
    Block* block = nullptr;
    std::uint64_t count = 0;

    [[nodiscard]] bool is_at_end_of_block() const { return count > 0 && count % kBlockSize == 0; }
    Entry& step() {
      if (is_at_end_of_block()) block = block->next.get();
      return block->entries[count++ % kBlockSize];
    }
  };

  std::unique_ptr<Block> oldest_ = std::make_unique<Block>();
  std::unique_ptr<Block> spare_;
  Cursor pushed_{oldest_.get()};
  Cursor reclaimed_{oldest_.get()};
  alignas(kCacheLine) std::atomic<std::uint64_t> published_ = 0;
  alignas(kCacheLine) Cursor popped_{oldest_.get()};
};

}  // namespace fpgacm::data
