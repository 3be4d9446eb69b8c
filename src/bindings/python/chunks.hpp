// Chunks that stay safe whatever Python keeps, and that are never lost unseen.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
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
  std::uint64_t frames = 0;
};

inline PythonGap python_gap(const Gap& gap) {
  return {to_string(gap.cause), gap.offset, gap.length, gap.why, gap.frames};
}

inline py::list list_of(const std::vector<PythonGap>& gaps) {
  py::list all;
  for (const PythonGap& gap : gaps) all.append(PythonGap{gap});
  return all;
}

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

struct SharedChunk;

/// Bytes that Python may keep for longer than their chunk.
struct KeptBytes {
  Bytes bytes;
  SharedChunk* lender = nullptr;  ///< While they are in the ring.
  std::vector<std::uint8_t> copy{};
  const char* why_gone = nullptr;

  void move_out() {
    copy.assign(bytes.begin(), bytes.end());
    bytes = copy;
    lender = nullptr;
  }
};

/// Each view holds its chunk, and each chunk the ring. A frame does not, and moves out in time.
struct SharedChunk : std::enable_shared_from_this<SharedChunk> {
  static constexpr const char* kGivenBack =
      "the chunk has been given back: to keep its data, take bytes(chunk) before";

  SharedChunk(std::uint64_t start, bool is_of_frames) : offset(start), has_frames(is_of_frames) {}
  SharedChunk(const SharedChunk&) = delete;
  SharedChunk& operator=(const SharedChunk&) = delete;
  ~SharedChunk() { give_back(); }

  [[nodiscard]] Bytes bytes() const { return chunk && copy.empty() ? chunk->bytes() : Bytes{copy}; }
  bool give_back() {
    for (KeptBytes* each : kept) each->move_out();
    given_back = true;
    const bool is_intact = !chunk || chunk->give_back();
    for (KeptBytes* each : kept) {
      if (!is_intact) each->why_gone = "the board wrote over this frame while it was in the ring";
    }
    kept.clear();
    return is_intact;
  }

  /// Null if it only tells of unread ones, at the end. Frames that it joined hold it too.
  std::shared_ptr<Chunk> chunk;
  std::vector<std::uint8_t> copy;  ///< Of its bytes, if the ring could not spare them.
  std::uint64_t offset;
  bool has_frames;
  std::vector<PythonGap> gaps;
  std::unordered_set<KeptBytes*> kept;
  std::size_t views = 0;
  std::size_t offers = 0;  ///< How often it has been returned.
  bool is_seen = false;    ///< Python has used it in some way.
  bool given_back = false;
};

/// What a view shows. With a lender, that is in the ring.
struct Viewed {
  Bytes bytes;
  SharedChunk* lender = nullptr;
  const char* why_gone = nullptr;
};

inline Viewed viewed_in(SharedChunk& chunk, Bytes bytes) {
  return {bytes, &chunk, chunk.given_back && !bytes.empty() ? SharedChunk::kGivenBack : nullptr};
}

inline int lend_view(PyObject* self, const Viewed& viewed, Py_buffer* view, int flags) {
  if (viewed.why_gone != nullptr) {
    PyErr_SetString(PyExc_BufferError, viewed.why_gone);
    return -1;
  }
  const Bytes bytes = viewed.bytes;
  // Some readers take a null pointer for a failure, even with no length.
  void* const start =
      bytes.empty() ? self : static_cast<void*>(const_cast<std::uint8_t*>(bytes.data()));
  if (PyBuffer_FillInfo(view, self, start, std::ssize(bytes), 1, flags) != 0) return -1;
  if (viewed.lender == nullptr) return 0;
  view->internal = new std::shared_ptr<SharedChunk>{viewed.lender->shared_from_this()};
  ++viewed.lender->views;
  return 0;
}

/// Makes `T::viewed` a buffer. pybind11's own protocol does not say when a view ends.
template <class T>
void count_views(PyHeapTypeObject* type) {
  type->as_buffer.bf_getbuffer = [](PyObject* self, Py_buffer* view, int flags) {
    view->obj = nullptr;
    try {
      return lend_view(self, py::handle{self}.cast<T&>().viewed(), view, flags);
    } catch (const std::bad_alloc&) {
      Py_CLEAR(view->obj);
      PyErr_NoMemory();
      return -1;
    }
  };
  type->as_buffer.bf_releasebuffer = [](PyObject*, Py_buffer* view) {
    auto* const lender = static_cast<std::shared_ptr<SharedChunk>*>(view->internal);
    if (lender != nullptr) --(*lender)->views;
    delete lender;
  };
  type->ht_type.tp_as_buffer = &type->as_buffer;
}

/// More than an executor has threads. It ends the offers to a program that ignores its results.
inline constexpr std::size_t kMostOffers = 64;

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
      if (is_latest && !shared->given_back && (is_lost_ || is_accident(fate))) {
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
  Viewed viewed() { return viewed_in(see(), shared_->bytes()); }

 private:
  std::shared_ptr<SharedChunk> shared_;
  std::weak_ptr<UnseenChunks> unseen_;
  Handover handover_;
  std::size_t offer_ = 0;
  bool is_of_loop_;
};

}  // namespace fpgacm::python
