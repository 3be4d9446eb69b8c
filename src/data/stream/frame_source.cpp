#include "data/stream/frame_source.hpp"

#include <algorithm>

namespace fpgacm::data {

using ref::FrameSender;

Result<std::size_t> FrameSource::read(MutableBytes out) {
  const std::optional<Outline> frame = current();
  if (!frame) return sender_.has_untold_drop() ? sender_.write(out, 0, 0, 0, false) : 0;
  const std::size_t left = frame->length - sender_.offset();
  const std::size_t length = std::min(left, FrameSender::length_in(out.size()));
  take(sender_.offset(), out.subspan(FrameSender::kHeaderSize, length), length == left);
  return sender_.write(out, frame->channel, frame->tag, length, length == left);
}

// All of the frame: one that would fit a chunk is then never split, so its reader need not copy it.
std::size_t FrameSource::wanted_room() const {
  const std::optional<Outline> frame = current();
  return FrameSender::room_for(frame ? frame->length - sender_.offset() : 0);
}

void FrameSource::drop(std::uint32_t count) {
  sender_.drop(count);
  dropped_ += count;
}

}  // namespace fpgacm::data
