#include "recording/write/frame_keeper.hpp"

#include <algorithm>
#include <tuple>

#include <fpgacm/frames.hpp>

#include "mad/fragment_header.hpp"

namespace fpgacm::recording {
namespace {

/// Where the first frame ends, or else the fragments do.
std::size_t end_of_first_frame(Bytes fragments) {
  std::size_t end = 0;
  while (end + mad::FragmentHeader::kSize <= fragments.size()) {
    const auto header = mad::decode_at<mad::FragmentHeader>(fragments.subspan(end));
    const unsigned shift = std::min<unsigned>(header.align_shift, mad::kMostAlignShift);
    end += mad::padded(mad::FragmentHeader::kSize, shift) +
           mad::padded(std::size_t{header.length}, shift);
    if (header.is_last) return std::min(end, fragments.size());
  }
  return fragments.size();
}

/// The length of those that end within `room`.
std::size_t frames_within(Bytes fragments, std::uint64_t room) {
  if (fragments.size() <= room) return fragments.size();
  for (std::size_t end = 0;;) {
    const std::size_t next = end + end_of_first_frame(fragments.subspan(end));
    if (next > room) return end;
    end = next;
  }
}

}  // namespace

Result<> FrameKeeper::take(Bytes fragments, std::size_t unfinished_size) {
  // Only a board that sends little but headers can reach this.
  constexpr std::size_t kMostHeld = kLongestFrame + kLongestFrame / 4;
  const Bytes unfinished = fragments.last(unfinished_size);
  for (Bytes settled = fragments.first(fragments.size() - unfinished_size); !settled.empty();) {
    if (auto written = write_frames(settled); !written) return written;
    ends_in_gap_ = false;
  }
  held_.insert(held_.end(), unfinished.begin(), unfinished.end());
  return held_.size() > kMostHeld ? write_held() : Result<>{};
}

/// As many as the file has room for. One that is longer than a file may be has a file to itself.
Result<> FrameKeeper::write_frames(Bytes& settled) {
  const std::uint64_t room = sink_.room();
  std::size_t length = frames_within(settled, room - std::min<std::uint64_t>(room, held_.size()));
  if (length == 0 && sink_.file_offset() > 0) return sink_.rotate();
  if (length == 0) length = end_of_first_frame(settled);
  if (auto written = write_held(); !written) return written;
  return sink_.write(std::exchange(settled, settled.subspan(length)).first(length));
}

Result<> FrameKeeper::note_gap() {
  ends_in_gap_ = true;
  return write_held();
}

Result<std::size_t> FrameKeeper::end(bool was_cut) {
  if (!was_cut && !ends_in_gap_) return held_.size();
  mad::Octets<mad::FragmentHeader::kSize> mark{};
  std::ignore = mad::encode_at(mad::FragmentHeader{.ends_short = true}, mark);
  held_.insert(held_.end(), mark.begin(), mark.end());
  if (auto written = write_held(); !written) return written.error();
  return std::size_t{0};
}

Result<> FrameKeeper::write_held() {
  if (held_.empty()) return {};
  Result<> written = sink_.write(held_);
  held_.clear();
  return written;
}

}  // namespace fpgacm::recording
