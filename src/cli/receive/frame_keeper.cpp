#include "cli/receive/frame_keeper.hpp"

#include <tuple>

#include <fpgacm/frames.hpp>

#include "mad/fragment_header.hpp"

namespace fpgacm::cli {

Result<> FrameKeeper::take(Bytes chunk, std::size_t unfinished_size) {
  // Only a board that sends little but headers can reach this.
  constexpr std::size_t kMostHeld = kLongestFrame + kLongestFrame / 4;
  const Bytes settled = chunk.first(chunk.size() - unfinished_size);
  if (!settled.empty() || held_.size() > kMostHeld) {
    if (auto written = write_held(); !written) return written;
    if (auto written = write_(settled); !written) return written;
    ends_in_gap_ = false;
  }
  held_.insert(held_.end(), chunk.begin() + settled.size(), chunk.end());
  return {};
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
  Result<> written = write_(held_);
  held_.clear();
  return written;
}

}  // namespace fpgacm::cli
