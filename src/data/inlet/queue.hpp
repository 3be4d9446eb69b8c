// An inlet's chunks, from the worker to the reader: each lies where the board wrote it, or in a
// copy.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "data/stream/readable_ring.hpp"
#include "os/mapping.hpp"

namespace fpgacm::data {

class InletQueue final : public ReadableRing {
 public:
  /// `copies` is empty if the chunks stay in the ring, which has `capacity` bytes.
  /// `most_chunks` may wait or be lent at once.
  InletQueue(os::Mapping copies, std::size_t capacity, std::size_t most_chunks);

  // The worker's half.

  /// For the next `push`. Empty if the reader has left too little.
  std::optional<MutableBytes> room_for(std::size_t size);
  void push(Bytes bytes, Origin origin);
  /// These two are told with the next chunk, or at `close`.
  void note_loss(const char* why) { loss_ = loss_ != nullptr ? loss_ : why; }
  void note_overrun(std::size_t size) { offset_ += size; }
  void note_duplicate() { duplicates_.fetch_add(1, kRelaxed); }
  /// Of chunks in the ring: the oldest, if it has been given back.
  std::optional<Piece> reclaim();
  /// Whether the reader has been shown anything new.
  bool publish();
  void close();

  [[nodiscard]] bool awaits_reader() const override;
  [[nodiscard]] bool is_filling() const override;

  // The reader's half.

  [[nodiscard]] bool has_piece() const override { return popped_ != published_.load(kAcquire); }
  Result<std::optional<Piece>> lend() override;
  [[nodiscard]] std::uint64_t waiting() const override;
  [[nodiscard]] Result<std::optional<std::uint32_t>> check_end() const override {
    return std::optional<std::uint32_t>{};
  }
  bool give_back(std::uint64_t loan) override;

 private:
  struct Entry {
    Piece piece;
    std::atomic<bool> is_back = false;
  };

  Entry& entry(std::uint64_t number) { return entries_[number % entries_.size()]; }
  [[nodiscard]] std::size_t place_of(Bytes copy) const {
    return copy.data() - copies_.bytes().data();
  }

  const os::Mapping copies_;
  const std::size_t capacity_;
  const std::size_t most_chunks_;
  std::vector<Entry> entries_ = std::vector<Entry>(most_chunks_ + 1);  ///< One is for `close`.

  std::uint64_t pushed_ = 0;
  std::uint64_t reclaimed_ = 0;
  std::uint64_t offset_ = 0;       ///< In the stream, of the next chunk.
  std::uint64_t told_offset_ = 0;  ///< Of the end of the last.
  std::uint64_t held_bytes_ = 0;
  const char* loss_ = nullptr;
  std::atomic<std::uint64_t> pushed_bytes_ = 0;

  alignas(kCacheLine) std::atomic<std::uint64_t> published_ = 0;
  alignas(kCacheLine) std::uint64_t popped_ = 0;
  std::uint64_t popped_bytes_ = 0;
};

}  // namespace fpgacm::data
