// The sender's part of the stream (docs/wire-formats.md): where each chunk goes, and when it may.
// It is a few counters, and never touches the data.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/work.hpp>

#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"

namespace fpgacm::ref {

/// What a sender says of itself, to a receiver that takes flags.
struct StreamTraits {
  std::uint64_t length = mad::kUnknownLength;
  std::uint32_t longest_chunk = ~std::uint32_t{0};  ///< With its header. The ring may lower it.
  bool sends_crc = true;
  bool answers_probes = false;
  bool has_frames = false;
};

class StreamSender {
 public:
  /// What is wrong, in words, or null if a stream can be sent to the ring that a REQ offers.
  static const char* find_fault(const mad::BufferRecord& ring, QpType type,
                                const StreamTraits& traits = {});

  /// `find_fault` must have passed.
  StreamSender(const mad::BufferRecord& ring, QpType type, const StreamTraits& traits);

  /// For the REP, with the traits that it was made with.
  [[nodiscard]] mad::BufferRecord announcement(const StreamTraits& traits) const;
  [[nodiscard]] bool runs_free() const { return runs_free_; }
  /// The receiver takes reports, and probes a sender that answers them.
  [[nodiscard]] bool has_flags() const { return has_flags_; }
  [[nodiscard]] bool is_packed() const { return has_flags_ && !runs_free_; }
  [[nodiscard]] std::uint64_t ring_size() const { return ring_size_; }
  /// The longest chunk, with its header.
  [[nodiscard]] std::uint32_t slot_size() const { return std::uint32_t{1} << slot_shift_; }
  /// The room to leave ahead of each chunk's data.
  [[nodiscard]] std::size_t header_size() const { return runs_free_ ? mad::ChunkHeader::kSize : 0; }
  /// Bytes of the ring that are written and not yet credited. With no credits, none count.
  [[nodiscard]] std::uint64_t in_use() const { return in_use_; }
  /// For the longest chunk.
  [[nodiscard]] bool has_room() const { return in_use_ + slot_size() <= ring_size_; }

  /// The WRITE of the next chunk, which must have room. `chunk` is the header's room, which this
  /// fills in, and then the data. A free-running stream ends with a chunk that has no data.
  Work write(MutableBytes chunk);
  /// The source has dropped this many bytes. With credits, send a `report` before all else.
  void skip(std::uint64_t bytes) { offset_ += bytes; }
  /// The source has just dropped this many bytes, or frames. It is for a stop, which may come
  /// before the data ahead of the drop has gone, and so before `skip` or a fragment tells of it.
  void count_drop(std::uint64_t count) { dropped_ += count; }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }
  /// The SEND of a report, for a stream that `has_flags`. It fills in a header's worth of `room`.
  [[nodiscard]] Work report(MutableBytes room, bool has_ended = false) const;
  /// Takes the immediate data of the receiver's SEND. False if it frees what was never written. One
  /// that frees nothing tells of a stop, which later reports then confirm.
  [[nodiscard]] bool take_credit(std::uint32_t credit);

 private:
  std::uint64_t address_;
  std::uint64_t ring_size_;
  std::uint64_t place_ = 0;  ///< Of the next chunk, in the ring.
  std::uint64_t in_use_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint32_t rkey_;
  std::uint32_t written_ = 0;  ///< Chunks. It wraps.
  std::uint32_t last_credit_ = 0;
  std::uint8_t slot_shift_;
  bool runs_free_;
  bool has_flags_;
  bool saw_stop_ = false;  ///< A credit has freed nothing.
};

}  // namespace fpgacm::ref
