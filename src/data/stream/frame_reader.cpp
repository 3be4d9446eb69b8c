#include <utility>

#include <fpgacm/frames.hpp>

#include "data/stream/terms.hpp"
#include "judge/fragments.hpp"
#include "mad/fragment_header.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

using judge::only_counts;
using mad::FragmentHeader;

Error too_long(std::uint32_t number) {
  return {ErrorCode::kExhausted,
          fmt::format("frame {} has more than {} bytes, which is the limit", number, kLongestFrame),
          "Check that the board marks the last fragment of each frame"};
}

}  // namespace

Result<std::size_t> FrameReader::read(Bytes bytes, FrameBatch& batch, std::size_t enough) {
  std::size_t used = 0;
  const auto unless_some_used = [&](Error fault) {
    return used > 0 ? Result<std::size_t>{used} : std::move(fault);
  };
  while (bytes.size() - used >= FragmentHeader::kSize) {
    const auto header = mad::decode_at<FragmentHeader>(bytes.subspan(used));
    if (!judge::is_fragment(header))
      return unless_some_used(data::stream_violation(judge::why_no_fragment(header)));
    if (std::uint64_t{header.offset} + header.length > kLongestFrame) {
      return unless_some_used(too_long(header.number));
    }
    const std::size_t start = used + mad::padded(FragmentHeader::kSize, header.align_shift);
    const std::size_t end = start + mad::padded(std::size_t{header.length}, header.align_shift);
    if (end > bytes.size()) break;
    take(header, bytes.subspan(start, header.length), used, batch);
    batch.unfinished_size = is_in_frame() ? batch.unfinished_size + (end - used) : 0;
    used = end;
    if (used >= enough && !is_in_frame()) break;
  }
  return used;
}

FrameReader FrameReader::without_data() const {
  FrameReader same;
  same.number_ = number_;
  same.dropped_ = dropped_;
  same.is_in_cut_frame_ = is_in_cut_frame_;
  return same;
}

void FrameReader::take(const FragmentHeader& header, Bytes data, std::size_t offset,
                       FrameBatch& batch) {
  if (header.ends_short) {
    batch.missing.push_back({.offset = offset, .lost = is_in_frame() ? 1U : 0U, .is_break = true});
    *this = {};
    return;
  }
  const auto number = static_cast<std::uint32_t>(number_);
  const bool is_rest_of_cut_frame =
      is_in_cut_frame_ && header.number + 1 == number && (header.offset > 0 || header.length == 0);
  if (is_rest_of_cut_frame) return;
  MissingFrames missing = catch_up(header);
  if (!only_counts(header) && header.offset == partial_.size()) {
    join(header, data, batch);
  } else if (!only_counts(header)) {
    partial_.clear();
    ++missing.lost;
    ++number_;
    is_in_cut_frame_ = true;
  }
  missing.offset = offset;
  if (missing.dropped > 0 || missing.lost > 0 || missing.is_break) batch.missing.push_back(missing);
}

/// Moves on to the fragment's frame, and says what lay between.
MissingFrames FrameReader::catch_up(const FragmentHeader& header) {
  const std::uint32_t skipped = header.number - static_cast<std::uint32_t>(number_);
  std::uint32_t dropped = header.dropped - std::exchange(dropped_, header.dropped);
  // The source has given up a frame that we had already reported as cut.
  if (std::exchange(is_in_cut_frame_, false) && dropped > 0 && dropped - 1 == skipped) --dropped;
  const bool repeats_data = skipped == 0 && header.length > 0 && header.offset < partial_.size();
  const bool goes_back = judge::counts_go_back(skipped, dropped);
  if (!repeats_data && !goes_back) {
    if (skipped > 0) partial_.clear();
    number_ += skipped;
    return {.dropped = dropped, .lost = skipped - dropped};
  }
  const bool was_in_frame = is_in_frame();
  partial_.clear();
  number_ = header.number;
  return {.lost = was_in_frame ? 1U : 0U, .is_break = true};
}

void FrameReader::join(const FragmentHeader& header, Bytes data, FrameBatch& batch) {
  if (header.offset > 0 || !header.is_last) {
    partial_.insert(partial_.end(), data.begin(), data.end());
    if (!header.is_last) return;
    data = batch.joined.emplace_back(std::exchange(partial_, {}));
  }
  batch.frames.push_back({data, header.tag, number_++, header.channel});
}

}  // namespace fpgacm
