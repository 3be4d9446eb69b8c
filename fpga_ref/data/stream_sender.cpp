#include "fpga_ref/data/stream_sender.hpp"

#include <algorithm>

namespace fpgacm::ref {
namespace {

/// The counts wrap at 2^32, so no more slots than this can be told apart.
constexpr std::uint64_t kMostSlots = std::uint64_t{1} << 31U;

bool offers_version_2(const mad::BufferRecord& ring) {
  return ring.stream_version >= mad::kStreamVersion;
}

// A soft CPU has no 64-bit shift by a variable count, so this halves instead.
std::uint64_t slots_of(const mad::BufferRecord& ring) {
  if (!offers_version_2(ring)) return mad::kVersion1Slots;
  std::uint64_t slots = ring.length;
  for (unsigned i = 0; i < ring.slot_shift; ++i) slots >>= 1U;
  return std::min(slots, kMostSlots);
}

std::uint64_t slot_size_of(const mad::BufferRecord& ring) {
  return offers_version_2(ring) ? std::uint32_t{1} << ring.slot_shift
                                : ring.length / mad::kVersion1Slots;
}

}  // namespace

const char* StreamSender::find_fault(const mad::BufferRecord& ring, QpType type) {
  if (type == QpType::kXrc || (type == QpType::kUc && !offers_version_2(ring))) {
    return "a stream needs RC, or UC and a receiver of version 2";
  }
  if (offers_version_2(ring) && ring.slot_shift < mad::kLeastSlotShift) {
    return "the ring's slots are smaller than 256 bytes";
  }
  if (slots_of(ring) < mad::kVersion1Slots || slot_size_of(ring) == 0) {
    return "the buffer is too small for a stream's eight slots";
  }
  return nullptr;
}

StreamSender::StreamSender(const mad::BufferRecord& ring, QpType type)
    : address_(ring.address),
      rkey_(ring.rkey),
      version_2_(offers_version_2(ring)),
      runs_free_(version_2_ && (ring.free_running || type == QpType::kUc)),
      slot_size_(slot_size_of(ring)),
      slots_(slots_of(ring)) {}

mad::BufferRecord StreamSender::announcement(std::uint64_t length) const {
  return {.kind = mad::BufferKind::kStream,
          .stream_version = version_2_ ? mad::kStreamVersion : std::uint8_t{0},
          .free_running = runs_free_,
          .length = length};
}

Work StreamSender::write(MutableBytes chunk) {
  // Each member is as wide as its field, so this cannot fail.
  if (runs_free_) static_cast<void>(mad::encode_at(mad::ChunkHeader{written_, offset_}, chunk));
  const Work work{.op = Work::Op::kWrite,
                  .local = chunk,
                  .remote_address = address_ + next_slot_ * slot_size_,
                  .rkey = rkey_,
                  .immediate = written_++};
  next_slot_ = next_slot_ + 1 < slots_ ? next_slot_ + 1 : 0;
  offset_ += chunk.size() - header_size();
  return work;
}

bool StreamSender::take_credit(std::uint32_t freed) {
  if (freed - freed_ > written_ - freed_) return false;
  freed_ = freed;
  return true;
}

}  // namespace fpgacm::ref
