// The sender's part of the stream (docs/wire-formats.md): where each chunk goes, and when it may.
// It is three counters and an offset, and never touches the data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/work.hpp>

#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"

namespace fpgacm::ref {

class StreamSender {
 public:
  /// What is wrong, in words, or null if a stream can be sent to the ring that a REQ offers.
  static const char* find_fault(const mad::BufferRecord& ring, QpType type);

  /// `find_fault` must have passed.
  StreamSender(const mad::BufferRecord& ring, QpType type);

  /// For the REP.
  [[nodiscard]] mad::BufferRecord announcement(std::uint64_t length) const;
  [[nodiscard]] bool is_version_1() const { return !version_2_; }
  [[nodiscard]] bool runs_free() const { return runs_free_; }
  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  [[nodiscard]] std::uint64_t slot_size() const { return slot_size_; }
  /// The room to leave ahead of each chunk's data.
  [[nodiscard]] std::size_t header_size() const { return runs_free_ ? mad::ChunkHeader::kSize : 0; }
  /// Slots that are written and not yet freed. With no credits, none count.
  [[nodiscard]] std::uint32_t slots_in_use() const { return runs_free_ ? 0 : written_ - freed_; }
  [[nodiscard]] bool has_free_slot() const { return slots_in_use() < slots_; }

  /// The WRITE of the next chunk, for a free slot. `chunk` is the header's room, which this fills
  /// in, and then the data. A free-running stream ends with a chunk that has no data.
  Work write(MutableBytes chunk);
  /// Free-running: the source has dropped this many bytes, and the receiver will report a gap.
  void skip(std::uint64_t bytes) { offset_ += bytes; }
  /// Takes the immediate data of the receiver's SEND. False if it frees what was never written.
  [[nodiscard]] bool take_credit(std::uint32_t freed);

 private:
  std::uint64_t address_;
  std::uint32_t rkey_;
  bool version_2_;
  bool runs_free_;
  std::uint64_t slot_size_;
  std::uint64_t slots_;

  std::uint64_t next_slot_ = 0;
  std::uint64_t offset_ = 0;
  std::uint32_t written_ = 0;  // These two count chunks, and wrap.
  std::uint32_t freed_ = 0;
};

}  // namespace fpgacm::ref
