#include "fpga_ref/data/frame_sender.hpp"

#include <algorithm>

namespace fpgacm::ref {

std::size_t FrameSender::write(MutableBytes room, std::uint16_t channel, std::uint64_t tag,
                               std::size_t length, bool is_last) {
  const mad::FragmentHeader header{.channel = channel,
                                   .is_last = is_last,
                                   .tag = tag,
                                   .number = number_,
                                   .dropped = dropped_,
                                   .offset = offset_,
                                   .length = static_cast<std::uint32_t>(length)};
  static_cast<void>(mad::encode_at(header, room));  // Each member is as wide as its field.
  const std::size_t used = room_for(length);
  std::fill(room.begin() + kHeaderSize + length, room.begin() + used, 0);
  has_untold_drop_ = false;
  offset_ += header.length;
  if (is_last && offset_ > 0) {
    ++number_;
    offset_ = 0;
  }
  return used;
}

void FrameSender::drop(std::uint32_t count) {
  if (count == 0) return;
  number_ += count;
  dropped_ += count;
  offset_ = 0;
  has_untold_drop_ = true;
}

}  // namespace fpgacm::ref
