// The chunks of one connection, on their way from the worker to the reader and back.
//
// A ring has two halves, each for one thread at a time, that share only atomics: the worker takes
// what the sender has done and publishes it in batches, and the reader borrows it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "data/stream/terms.hpp"

namespace fpgacm::data {

/// Keeps what two threads write apart.
inline constexpr std::size_t kCacheLine = 64;

/// What only a board that does not speak our stream has to tell of a chunk.
struct Origin {
  std::size_t ring_offset = 0;  ///< Where it wrote the bytes, which may have been copied since.
  std::optional<std::uint32_t> immediate{};
};

struct Piece {
  std::uint64_t offset = 0;  ///< Beyond the end of the piece before, if there is a gap.
  Bytes bytes;               ///< Empty if it tells only of a gap. Otherwise it is on loan.
  std::uint64_t loan = 0;    ///< Names it to the ring. A free-running ring's count up.
  bool follows_overrun = false;
  const char* follows_loss = nullptr;  ///< Why a gap of unknown length lies ahead of it.
  std::optional<Origin> origin{};
};

class ReadableRing {
 public:
  ReadableRing(const ReadableRing&) = delete;
  ReadableRing& operator=(const ReadableRing&) = delete;
  virtual ~ReadableRing() = default;

  // For the worker.

  /// Only the reader can let the stream go on, and it will not say when it has.
  [[nodiscard]] virtual bool awaits_reader() const { return false; }
  /// The sender may be waiting for a credit.
  [[nodiscard]] virtual bool sender_is_short() const { return false; }
  /// So much waits that a reader which dozes should be woken.
  [[nodiscard]] virtual bool is_filling() const = 0;
  [[nodiscard]] bool has_had_data() const { return has_had_data_; }
  /// The stream's length, once its end has come. The reader may ask once the worker is done.
  [[nodiscard]] std::optional<std::uint64_t> end() const { return end_; }

  // For the reader.

  [[nodiscard]] virtual bool has_piece() const = 0;
  /// The oldest that waits. There may turn out to be none, if all were overwritten.
  virtual Result<std::optional<Piece>> lend() = 0;
  /// Bytes of the ring that wait to be lent.
  [[nodiscard]] virtual std::uint64_t waiting() const = 0;
  /// Once the worker is done and all is lent. Gives the sender's CRC-32, if there was one to check.
  [[nodiscard]] virtual Result<std::optional<std::uint32_t>> check_end() const = 0;
  /// Once the worker is done: the bytes or frames that the source had dropped by a stop, of which
  /// the pieces may not show the last. Empty if none, and 0 if the sender does not count them.
  [[nodiscard]] std::optional<std::uint64_t> dropped_by_stop() const { return dropped_by_stop_; }

  // For any thread.

  /// False if the sender has written over it.
  virtual bool give_back(std::uint64_t loan) = 0;
  [[nodiscard]] virtual bool is_intact(std::uint64_t /*loan*/) const { return true; }
  /// The sender has written where it had no credit, so nothing in the ring can be trusted.
  [[nodiscard]] virtual bool is_spoilt() const { return false; }
  [[nodiscard]] const StreamTerms& terms() const { return terms_; }
  [[nodiscard]] std::uint64_t high_water() const { return high_water_.load(kRelaxed); }
  /// Chunks and reports that came twice, or after later ones.
  [[nodiscard]] std::uint64_t duplicates() const { return duplicates_.load(kRelaxed); }

 protected:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  static constexpr auto kAcquire = std::memory_order_acquire;
  static constexpr auto kRelease = std::memory_order_release;

  explicit ReadableRing(const StreamTerms& terms) : terms_(terms) {}

  void note_fill(std::uint64_t bytes) {
    if (bytes > high_water()) high_water_.store(bytes, kRelaxed);
  }

  const StreamTerms terms_;
  alignas(kCacheLine) bool has_had_data_ = false;
  std::optional<std::uint64_t> end_;
  std::optional<std::uint64_t> dropped_by_stop_;
  std::atomic<std::uint64_t> high_water_ = 0;
  std::atomic<std::uint64_t> duplicates_ = 0;
};

}  // namespace fpgacm::data
