#include "data/inlet/queue.hpp"

#include <utility>

namespace fpgacm::data {

// `has_reports` says that a chunk takes no more room than its bytes.
InletQueue::InletQueue(os::Mapping copies, std::size_t capacity, std::size_t most_chunks)
    : ReadableRing({.has_reports = true}),
      copies_(std::move(copies)),
      capacity_(capacity),
      most_chunks_(most_chunks) {}

// Copies follow each other round their memory, each in one piece, and start again when none is
// left.
std::optional<MutableBytes> InletQueue::room_for(std::size_t size) {
  while (reclaim()) {
  }
  const MutableBytes all = copies_.bytes();
  if (pushed_ - reclaimed_ >= most_chunks_ || size > all.size()) return std::nullopt;
  if (pushed_ == reclaimed_) return all.first(size);
  const Bytes newest = entry(pushed_ - 1).piece.bytes;
  const std::size_t oldest = place_of(entry(reclaimed_).piece.bytes);
  const std::size_t next =
      (place_of(newest) + newest.size() + kCacheLine - 1) / kCacheLine * kCacheLine;
  const bool has_wrapped = place_of(newest) < oldest;
  if (next + size <= (has_wrapped ? oldest : all.size())) return all.subspan(next, size);
  if (!has_wrapped && size <= oldest) return all.first(size);
  return std::nullopt;
}

void InletQueue::push(Bytes bytes, Origin origin) {
  Entry& next = entry(pushed_);
  next.piece = {offset_, bytes, pushed_++, true, std::exchange(loss_, nullptr), origin};
  next.is_back.store(false, kRelaxed);
  told_offset_ = offset_ += bytes.size();
  has_had_data_ |= !bytes.empty();
  pushed_bytes_.store(pushed_bytes_.load(kRelaxed) + bytes.size(), kRelaxed);
  note_fill(held_bytes_ += bytes.size());
}

std::optional<Piece> InletQueue::reclaim() {
  if (reclaimed_ == pushed_ || !entry(reclaimed_).is_back.load(kAcquire)) return std::nullopt;
  const Piece& piece = entry(reclaimed_++).piece;
  held_bytes_ -= piece.bytes.size();
  return piece;
}

bool InletQueue::publish() { return published_.exchange(pushed_, kRelease) != pushed_; }

void InletQueue::close() {
  if (loss_ != nullptr || offset_ != told_offset_) push({}, {});
  publish();
}

bool InletQueue::awaits_reader() const { return copies_.bytes().empty() && reclaimed_ != pushed_; }

// Chunks in the ring each hold one of few receives.
bool InletQueue::is_filling() const {
  constexpr std::size_t kShare = 4;
  return copies_.bytes().empty() || held_bytes_ > capacity_ / kShare ||
         pushed_ - reclaimed_ > most_chunks_ / kShare;
}

Result<std::optional<Piece>> InletQueue::lend() {
  if (!has_piece()) return std::optional<Piece>{};
  const Piece& piece = entry(popped_++).piece;
  popped_bytes_ += piece.bytes.size();
  return std::optional{piece};
}

std::uint64_t InletQueue::waiting() const { return pushed_bytes_.load(kRelaxed) - popped_bytes_; }

bool InletQueue::give_back(std::uint64_t loan) {
  entry(loan).is_back.store(true, kRelease);
  return true;
}

}  // namespace fpgacm::data
