#include "rtl/bench/source.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace fpgacm::board::bench {
namespace {

// From one byte up, and most are short.
std::uint32_t length_of(std::uint64_t frame, std::uint32_t longest) {
  const std::uint64_t hash = (frame + 1) * 0x9e37'79b9'7f4a'7c15;
  return 1 + static_cast<std::uint32_t>(((hash >> 16U) % longest) >> (2 * (hash >> 62U)));
}
std::uint16_t channel_of(std::uint64_t frame) { return static_cast<std::uint16_t>(frame * 40503); }
std::uint64_t tag_of(std::uint64_t frame) { return ~frame * 0x0123'4567'89ab'cdef; }

bool counts_from(std::uint64_t counter, Bytes data) {
  std::size_t at = 0;
  for (; at + 8 <= data.size(); at += 8, ++counter) {
    if (std::memcmp(data.data() + at, &counter, 8) != 0) return false;
  }
  return std::memcmp(data.data() + at, &counter, data.size() - at) == 0;
}

}  // namespace

Source::Source(const Circuit& circuit, const Board& board, const Scenario& scenario)
    : pins_(circuit, "s"),
      channel_(circuit["s_tdest"]),
      board_(board),
      load_(scenario.load),
      duration_(scenario.duration),
      random_(scenario.seed + 1) {
  const Ps period = board.source_period == Ps{} ? board.period : board.source_period;
  beats_a_cycle_ = load_.gbps * static_cast<double>(period.count()) /
                   static_cast<double>(8000 * pins_.data.bytes.size());
}

bool Source::has_data(Ps elapsed) {
  if (load_.burst_bytes > 0 && elapsed >= next_burst_) {
    const double share = load_.is_triggered ? -std::log((random_.next() + 1.0) / 0x1p32) : 1;
    next_burst_ += std::chrono::duration_cast<Ps>(load_.burst_every * share);
    burst_left_ += static_cast<std::int64_t>(load_.burst_bytes);
  }
  return offset_ > 0 || (elapsed < duration_ && (load_.burst_bytes == 0 || burst_left_ > 0));
}

void Source::drive(Ps elapsed) {
  allowance_ = std::min(allowance_, 1.0) + beats_a_cycle_;
  if (is_offering_) return;
  is_offering_ = has_data(elapsed) && allowance_ >= 1;
  pins_.valid.bytes[0] = is_offering_ ? 1 : 0;
  if (is_offering_) offer();
}

void Source::offer() {
  const std::size_t lanes = pins_.data.bytes.size();
  std::uint64_t counter = board_.has_frames ? (made << 32U) + offset_ / 8 : made / 8;
  for (std::size_t at = 0; at < lanes; at += 8, ++counter)
    std::memcpy(&pins_.data.bytes[at], &counter, 8);
  std::size_t size = lanes;
  if (board_.has_frames) {
    const std::size_t left = length_of(made, load_.longest_frame) - offset_;
    size = std::min(left, lanes);
    pins_.last.set(left <= lanes ? 1 : 0);
    channel_.set(channel_of(made));
    pins_.user.set(tag_of(made));
  }
  pins_.keep.set(~std::uint64_t{0} >> (64 - size));
  allowance_ -= 1;
  burst_left_ -= static_cast<std::int64_t>(size);
}

void Source::sample(Ps elapsed) {
  require(pins_.ready || !board_.never_waits, "s_tready fell");
  if (!pins_.moves()) return;
  is_offering_ = false;
  last_beat = elapsed;
  const auto lanes = static_cast<std::uint32_t>(pins_.data.bytes.size());
  if (!board_.has_frames) {
    made += lanes;
  } else if (pins_.last) {
    ++made;
    offset_ = 0;
  } else {
    offset_ += lanes;
  }
}

void Ledger::move_to(std::uint64_t offset) {
  require(offset >= offset_, "the stream's offset went back");
  if (!has_frames_) reported += offset - offset_;
  had_gap_ = had_gap_ || offset > offset_;
  offset_ = offset;
}

void Ledger::take(Bytes chunk) {
  if (!has_frames_) {
    require(counts_from(offset_ / 8, chunk), "a chunk's bytes are not those of its offset");
    arrived += chunk.size();
  }
  offset_ += chunk.size();
  while (has_frames_ && !chunk.empty()) {
    require(chunk.size() >= mad::FragmentHeader::kSize, "a chunk ends inside a fragment's header");
    const auto header = mad::decode_at<mad::FragmentHeader>(chunk);
    require(header.magic == mad::kFragmentMagic && header.align_shift <= mad::kMostAlignShift,
            "a fragment has no header");
    const std::size_t start = mad::padded(mad::FragmentHeader::kSize, header.align_shift);
    const std::size_t end = start + mad::padded<std::size_t>(header.length, header.align_shift);
    require(end <= chunk.size(), "a fragment crosses a chunk's end");
    take_fragment(header, chunk.subspan(start, header.length));
    chunk = chunk.subspan(end);
  }
}

void Ledger::take_fragment(const mad::FragmentHeader& header, Bytes data) {
  require(header.number >= frame_, "a frame's number went back");
  if (header.number > frame_) frame_offset_ = 0;
  reported += header.number - frame_;
  frame_ = header.number;
  require(had_gap_ ? header.dropped <= reported : header.dropped == reported,
          "the missing frames are not those that the source says it dropped");
  require(counts_from((std::uint64_t{frame_} << 32U) + header.offset / 8, data),
          "a fragment's bytes are not its frame's");
  require(header.offset == frame_offset_ || had_gap_, "a frame's fragments do not follow on");
  if (header.offset == frame_offset_) frame_offset_ += header.length;
  if (!header.is_last) return;

  const std::uint32_t length = length_of(frame_, longest_frame_);
  require(header.offset + header.length == length, "a frame has the wrong length");
  require(header.channel == channel_of(frame_) && header.tag == tag_of(frame_),
          "a frame has the wrong channel or tag");
  ++(frame_offset_ == length ? arrived : reported);
  ++frame_;
  frame_offset_ = 0;
}

}  // namespace fpgacm::board::bench
