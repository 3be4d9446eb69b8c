// Chunks that stay safe whatever Python keeps, and that are never lost unseen.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "bindings/python/handover.hpp"
#include "bindings/python/options.hpp"

namespace fpgacm::python {

/// A Gap, with one more cause.
struct PythonGap {
  static constexpr const char* kUnread = "unread";

  std::string cause;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::string why{};
};

/// Adds bytes that Python never looked at, and joins them to their neighbours.
inline void add_unread(std::vector<PythonGap>& gaps, std::uint64_t offset, std::uint64_t length) {
  if (length == 0) return;
  std::uint64_t end = offset + length;
  std::erase_if(gaps, [&](const PythonGap& gap) {
    if (gap.cause != PythonGap::kUnread || gap.offset > end || gap.offset + gap.length < offset)
      return false;
    end = std::max(end, gap.offset + gap.length);
    offset = std::min(offset, gap.offset);
    return true;
  });
  const auto place =
      std::ranges::find_if(gaps, [&](const PythonGap& gap) { return gap.offset > offset; });
  gaps.insert(place, {PythonGap::kUnread, offset, end - offset});
}

/// Each view holds its chunk, and each chunk the ring.
struct SharedChunk {
  std::shared_ptr<Buffer> memory;  ///< The ring, if it is the user's. First, so that it goes last.
  std::optional<Chunk> chunk;      ///< Empty if it only tells of unread ones, at the end.
  std::uint64_t offset = 0;
  std::vector<PythonGap> gaps{};
  std::size_t views = 0;
  std::size_t offers = 0;  ///< How often it has been returned.
  bool is_seen = false;    ///< Python has used it in some way.
  bool given_back = false;

  [[nodiscard]] Bytes bytes() const { return chunk ? chunk->bytes() : Bytes{}; }
  bool give_back() {
    given_back = true;
    return !chunk || chunk->give_back();
  }
};

/// What a stream knows of the chunks that Python has not looked at. The GIL guards it.
class UnseenChunks {
 public:
  /// `shared` is being returned.
  void offer(const std::shared_ptr<SharedChunk>& shared, const Handover& handover) {
    for (const PythonGap& gap : unread_) add_unread(shared->gaps, gap.offset, gap.length);
    unread_.clear();
    ++shared->offers;
    latest_ = shared;
    handover_ = handover;
    is_lost_ = false;
  }
  /// The end is being returned.
  void offer_end() { latest_.reset(); }

  /// The Python object of that offer is dying.
  void drop(const std::shared_ptr<SharedChunk>& shared, std::size_t offer, const Handover& handover,
            bool is_of_loop) {
    if (offer != shared->offers) return;
    const bool is_latest = shared == latest_;
    if (!shared->is_seen) {
      const Handover::Fate fate = handover.fate();
      if (fate == Handover::Fate::kAbandoned) waits_for_futures_ = true;
      if (is_latest && (is_lost_ || is_accident(fate))) {
        is_lost_ = true;
        return;
      }
      const bool is_skipped = is_latest && fate == Handover::Fate::kDiscarded;
      if (!is_skipped && (!is_of_loop || fate == Handover::Fate::kAbandoned)) report(*shared);
    }
    if (is_latest) latest_.reset();
  }

  /// An exception has ended a loop, perhaps before its body had begun.
  void interrupt_loop() { is_lost_ = true; }

  /// The chunk to return again, if there is one.
  [[nodiscard]] std::shared_ptr<SharedChunk> lost() const {
    return is_lost_ && is_unseen() && !latest_->given_back ? latest_ : nullptr;
  }
  [[nodiscard]] bool has_unread() const { return !unread_.empty(); }

  /// The latest may yet turn out to be lost, and the next must not overtake it.
  [[nodiscard]] bool is_in_doubt() const {
    return waits_for_futures_ && !is_lost_ && is_unseen() && handover_->is_with_future();
  }
  /// For a program that keeps chunks and looks at them later.
  void stop_waiting_for_futures() { waits_for_futures_ = false; }

 private:
  /// More than an executor has threads. It ends the offers to a program that ignores its results.
  static constexpr std::size_t kMostOffers = 64;

  [[nodiscard]] bool is_unseen() const { return latest_ && !latest_->is_seen; }

  // The result of a future can also die in the program's own code, with the TimeoutError.
  [[nodiscard]] bool is_accident(Handover::Fate fate) const {
    if (fate == Handover::Fate::kInterrupted) return true;
    return (fate == Handover::Fate::kAbandoned || handover_->is_with_future()) &&
           latest_->offers < kMostOffers;
  }

  // In the first chunk that Python will look at. Its own gaps went unseen too.
  void report(const SharedChunk& shared) {
    if (!shared.chunk) return;
    auto& gaps = is_unseen() && latest_.get() != &shared ? latest_->gaps : unread_;
    for (const PythonGap& gap : shared.gaps) add_unread(gaps, gap.offset, gap.length);
    add_unread(gaps, shared.offset, shared.bytes().size());
  }

  std::shared_ptr<SharedChunk> latest_;  ///< While its Python object lives, or it is lost.
  std::optional<Handover> handover_;     ///< Of the latest.
  bool is_lost_ = false;
  bool waits_for_futures_ = true;
  std::vector<PythonGap> unread_;  ///< For the next chunk to tell of.
};

/// Python's Chunk: one offer of a SharedChunk.
class OfferedChunk {
 public:
  OfferedChunk(std::shared_ptr<SharedChunk> shared, const std::shared_ptr<UnseenChunks>& unseen,
               bool is_of_loop)
      : shared_(std::move(shared)), unseen_(unseen), is_of_loop_(is_of_loop) {
    unseen->offer(shared_, handover_);
    offer_ = shared_->offers;
  }
  OfferedChunk(const OfferedChunk&) = delete;
  OfferedChunk& operator=(const OfferedChunk&) = delete;
  ~OfferedChunk() {
    if (const auto unseen = unseen_.lock()) unseen->drop(shared_, offer_, handover_, is_of_loop_);
  }

  SharedChunk& see() {
    shared_->is_seen = true;
    return *shared_;
  }

 private:
  std::shared_ptr<SharedChunk> shared_;
  std::weak_ptr<UnseenChunks> unseen_;
  Handover handover_;
  std::size_t offer_ = 0;
  bool is_of_loop_;
};

}  // namespace fpgacm::python
