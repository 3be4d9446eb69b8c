// The sender's part of frames (docs/wire-formats.md): the header of each fragment. It is three
// counters, and never touches the data.
#pragma once

#include <cstddef>
#include <cstdint>

#include "mad/fragment_header.hpp"

namespace fpgacm::ref {

class FrameSender {
 public:
  static constexpr std::size_t kHeaderSize = mad::FragmentHeader::kSize;

  /// The room that a fragment with this much data takes.
  static constexpr std::size_t room_for(std::size_t length) {
    return kHeaderSize + mad::padded(length, mad::kLeastAlignShift);
  }
  /// The most data that a fragment may have in this much room.
  static constexpr std::size_t length_in(std::size_t room) {
    return room < kHeaderSize
               ? 0
               : (room - kHeaderSize) & ~((std::size_t{1} << mad::kLeastAlignShift) - 1);
  }

  /// Puts the header ahead of `length` bytes that lie in `room`, and pads them. Says how much of it
  /// that has used.
  std::size_t write(MutableBytes room, std::uint16_t channel, std::uint64_t tag, std::size_t length,
                    bool is_last);
  /// The source has dropped this many frames, of which an unfinished one is the first.
  void drop(std::uint32_t count);
  /// No fragment has told of the last drop yet. If none is about to, `write` one with no data.
  [[nodiscard]] bool has_untold_drop() const { return has_untold_drop_; }
  /// How much of the current frame has been written.
  [[nodiscard]] std::uint32_t offset() const { return offset_; }

 private:
  std::uint32_t number_ = 0;
  std::uint32_t dropped_ = 0;
  std::uint32_t offset_ = 0;
  bool has_untold_drop_ = false;
};

}  // namespace fpgacm::ref
