#include "fpga_ref/data/stream_sender.hpp"

namespace fpgacm::ref {
namespace {

/// More is a credit that went backwards, which a ring above 4 GiB would otherwise obey.
constexpr std::uint32_t kLargestRise = 0x7fffffff;

// A soft CPU has no 64-bit shift by a variable count, so sizes are masked and multiplied instead.
std::uint64_t slot_size_of(const mad::BufferRecord& ring) {
  return std::uint32_t{1} << ring.slot_shift;
}

std::uint64_t whole_slots_of(const mad::BufferRecord& ring) {
  return ring.length & ~(slot_size_of(ring) - 1);
}

std::uint8_t slot_shift_for(const mad::BufferRecord& ring, std::uint32_t longest_chunk) {
  std::uint8_t shift = ring.slot_shift;
  if (!ring.takes_flags) return shift;
  while (shift > mad::kLeastSlotShift && std::uint32_t{1} << (shift - 1) >= longest_chunk) --shift;
  return shift;
}

}  // namespace

const char* StreamSender::find_fault(const mad::BufferRecord& ring, QpType type,
                                     const StreamTraits& traits) {
  if (ring.stream_version < mad::kStreamVersion) {
    return "the receiver has stream version 1: upgrade it to fpgacm 0.2";
  }
  if (traits.has_frames && !ring.takes_flags) {
    return "the stream is of frames, and the receiver takes none: upgrade it from fpgacm 0.2";
  }
  if (type == QpType::kXrc) return "a stream needs RC or UC";
  if (ring.slot_shift < mad::kLeastSlotShift) return "the ring's slots are smaller than 256 bytes";
  if (ring.length < mad::kLeastSlots * slot_size_of(ring)) {
    return "the buffer is too small for a stream's eight slots";
  }
  if (ring.length - 1 > ~ring.address) return "the ring runs past the last address";
  return nullptr;
}

StreamSender::StreamSender(const mad::BufferRecord& ring, QpType type, const StreamTraits& traits)
    : address_(ring.address),
      ring_size_(whole_slots_of(ring)),
      rkey_(ring.rkey),
      slot_shift_(slot_shift_for(ring, traits.longest_chunk)),
      runs_free_(ring.free_running || type == QpType::kUc),
      has_flags_(ring.takes_flags) {}

mad::BufferRecord StreamSender::announcement(const StreamTraits& traits) const {
  mad::BufferRecord record{.kind = mad::BufferKind::kStream,
                           .stream_version = mad::kStreamVersion,
                           .free_running = runs_free_,
                           .has_flags = has_flags_,
                           .length = traits.length};
  if (!has_flags_) return record;
  record.slot_shift = slot_shift_;
  if (is_packed()) record.rkey |= mad::stream_flag::kPacked;
  if (traits.has_frames) record.rkey |= mad::stream_flag::kFrames;
  if (runs_free_ || !traits.sends_crc) record.rkey |= mad::stream_flag::kNoCrc;
  if (traits.answers_probes) record.rkey |= mad::stream_flag::kAnswersProbes;
  return record;
}

Work StreamSender::write(MutableBytes chunk) {
  const mad::ChunkHeader header{.number = written_++, .offset = offset_};
  // Each member is as wide as its field, so this cannot fail.
  if (runs_free_) static_cast<void>(mad::encode_at(header, chunk));
  const Work work{.op = Work::Op::kWrite,
                  .local = chunk,
                  .remote_address = address_ + place_,
                  .rkey = rkey_,
                  .immediate = header.number};
  const std::uint64_t span =
      is_packed() ? mad::packed_span(place_, chunk.size(), slot_size(), ring_size_) : slot_size();
  place_ = place_ + span < ring_size_ ? place_ + span : 0;
  if (!runs_free_) in_use_ += span;
  offset_ += chunk.size() - header_size();
  return work;
}

Work StreamSender::report(MutableBytes room, bool has_ended) const {
  const mad::ChunkHeader header{written_, has_ended, offset_, saw_stop_, dropped_ > 0, dropped_};
  static_cast<void>(mad::encode_at(header, room));
  return {.op = Work::Op::kSend, .local = room.first(mad::ChunkHeader::kSize)};
}

bool StreamSender::take_credit(std::uint32_t credit) {
  const std::uint32_t rise = credit - last_credit_;
  const std::uint64_t freed = std::uint64_t{rise} * (is_packed() ? 1 : slot_size());
  if (rise > kLargestRise || freed > in_use_) return false;
  in_use_ -= freed;
  last_credit_ = credit;
  saw_stop_ |= rise == 0;
  return true;
}

}  // namespace fpgacm::ref
