#include "judge/fragments.hpp"

#include <algorithm>

#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"
#include "text/format.hpp"

namespace fpgacm::judge {

using mad::FragmentHeader;

std::string why_no_fragment(const FragmentHeader& header) {
  if (header.magic == mad::kFragmentMagic) {
    return fmt::format("a fragment's align_shift is {}, and must be from {} to {}",
                       header.align_shift, mad::kLeastAlignShift, mad::kMostAlignShift);
  }
  return fmt::format("a fragment of a frame should start here with {:#06x}, and {:#06x} does",
                     mad::kFragmentMagic, header.magic);
}

std::optional<Fragments> Fragments::announced_in(Bytes consumer_data) {
  const auto record = mad::find_buffer_record(consumer_data);
  if (!record || record->version != mad::kBufferRecordVersion ||
      record->kind != mad::BufferKind::kStream ||
      (record->flags() & mad::stream_flag::kFrames) == 0) {
    return std::nullopt;
  }
  Fragments fragments;
  if (record->free_running) fragments.first_at_ = mad::ChunkHeader::kSize;
  return fragments;
}

void Fragments::take(const mad::Packet& packet, std::uint64_t frame, Findings& found) {
  using enum mad::Operation;
  const Psn psn = packet.bth.psn;
  const std::uint32_t lead = (psn.value - next_psn_.value_or(psn).value) & Psn::kMax;
  if (lead > Psn::kMax / 2) return;
  next_psn_ = Psn{(psn.value + 1) & Psn::kMax};
  const mad::Operation operation = mad::operation_of(packet.bth.opcode);
  const bool is_write = operation >= kWriteFirst && operation <= kWriteOnlyImmediate;
  if (lead > 0 || !is_write) size_ = 0;
  if (is_write && mad::extensions_of(packet.bth.opcode).reth) {
    size_ = packet.reth.dma_length;
    seen_ = 0;
    header_at_ = first_at_;
    if (header_at_ < size_) check_room(FragmentHeader::kSize, frame, found);
  }
  walk(packet.payload, frame, found);
}

void Fragments::walk(Bytes payload, std::uint64_t frame, Findings& found) {
  const std::uint64_t start = seen_;
  seen_ += payload.size();
  while (header_at_ < std::min(size_, seen_)) {
    const std::uint64_t from = std::max(header_at_, start);
    const std::uint64_t to = std::min(header_at_ + header_.size(), seen_);
    std::ranges::copy(payload.subspan(from - start, to - from), &header_.at(from - header_at_));
    if (to < header_at_ + header_.size()) return;
    take_header(frame, found);
  }
}

void Fragments::take_header(std::uint64_t frame, Findings& found) {
  const auto header = mad::decode_at<FragmentHeader>(header_);
  if (!is_fragment(header)) {
    size_ = 0;
    if (found.repeat("bad_fragment", "payload")) return;
    const bool is_first = header_at_ == first_at_;
    return found.fault(
        {"bad_fragment", frame, "payload",
         fmt::format("{}, {}",
                     is_first ? "at the start of a chunk's data"
                              : fmt::format("at byte {} of a chunk", header_at_),
                     why_no_fragment(header)),
         is_first ? "Start each chunk with a fragment's header, also in the middle of a frame"
                  : "Pad each header and its data to 2^align_shift bytes, and count neither in "
                    "the length"});
  }
  ++count_;
  check_counts(header, frame, found);
  const std::uint64_t size = mad::padded(FragmentHeader::kSize, header.align_shift) +
                             mad::padded(std::uint64_t{header.length}, header.align_shift);
  check_room(size, frame, found);
  header_at_ += size;
  if (header_at_ < size_) check_room(FragmentHeader::kSize, frame, found);
}

void Fragments::check_counts(const FragmentHeader& header, std::uint64_t frame, Findings& found) {
  if (counts_go_back(header.number - number_, header.dropped - dropped_) &&
      !found.repeat("frame_number_back", "payload")) {
    found.fault({"frame_number_back", frame, "payload",
                 fmt::format("a fragment has number {} and dropped {}, after number {} was due "
                             "and dropped was {}: the count of frames that were sent goes back",
                             header.number, header.dropped, number_, dropped_),
                 "Count each frame that the source makes in number, and each that it drops in "
                 "both. Start from 0 only with a new connection"});
  }
  number_ = header.number + (header.is_last && !only_counts(header) ? 1 : 0);
  dropped_ = header.dropped;
}

void Fragments::check_room(std::uint64_t size, std::uint64_t frame, Findings& found) {
  if (header_at_ + size <= size_) return;
  if (!found.repeat("fragment_crosses_chunk", "payload")) {
    found.fault({"fragment_crosses_chunk", frame, "payload",
                 fmt::format("the fragment at byte {} needs {} bytes with its header and padding, "
                             "and its chunk ends at {}",
                             header_at_, size, size_),
                 "End the fragment with the chunk, and go on with the frame in a new fragment"});
  }
  size_ = 0;
}

}  // namespace fpgacm::judge
