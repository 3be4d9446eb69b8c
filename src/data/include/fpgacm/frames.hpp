// Frames: the events that a stream may carry in place of plain bytes. See docs/streams.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

namespace fpgacm {

namespace mad {
struct FragmentHeader;
}

/// A receiver joins a frame's fragments in memory, and ends the stream at a longer one.
inline constexpr std::size_t kLongestFrame = std::size_t{256} << 20U;

struct Frame {
  Bytes data;  ///< At least one byte.
  std::uint64_t tag = 0;
  /// Among all that the source made, from 0 in each connection: it skips those that are missing.
  std::uint64_t number = 0;
  std::uint16_t channel = 0;
};

/// Frames that are not there, or not whole, ahead of the fragment at `offset` in the bytes.
struct MissingFrames {
  std::size_t offset = 0;
  std::uint64_t dropped = 0;  ///< By the source.
  std::uint64_t lost = 0;     ///< After that.
  /// In a file: the numbers start again here, as after a reconnection, or its stream was cut short.
  /// What is missing is not known.
  bool is_break = false;
};

/// The whole frames that end in some bytes. Each points into those, unless it came in fragments.
struct FrameBatch {
  std::vector<Frame> frames;
  std::vector<MissingFrames> missing;
  std::vector<std::vector<std::uint8_t>> joined;  ///< The data of those that came in fragments.
  std::size_t unfinished_size = 0;  ///< The last so many bytes are of a frame that has not ended.
};

/// Takes the frames out of a stream's bytes: a Stream has one, and you need one only for a file
/// that `--receive` wrote.
class FrameReader {
 public:
  /// Adds to `batch`, and says how many bytes it has used. It stops ahead of a fragment that is not
  /// all there, and at the first end of a frame once it has used `enough`. kProtocol if the bytes
  /// do not start with a fragment; a fault further on is the next call's.
  Result<std::size_t> read(Bytes bytes, FrameBatch& batch, std::size_t enough = SIZE_MAX);
  /// It holds the start of a frame.
  [[nodiscard]] bool is_in_frame() const { return !partial_.empty(); }
  /// A reader at the same place that lacks the start of that frame, to go back to if the next bytes
  /// turn out to have been overwritten.
  [[nodiscard]] FrameReader without_data() const;

 private:
  void take(const mad::FragmentHeader& header, Bytes data, std::size_t offset, FrameBatch& batch);
  MissingFrames catch_up(const mad::FragmentHeader& header);
  void join(const mad::FragmentHeader& header, Bytes data, FrameBatch& batch);

  std::uint64_t number_ = 0;  ///< Of the first frame that is neither given nor reported.
  std::uint32_t dropped_ = 0;
  bool is_in_cut_frame_ = false;  ///< The one before `number_`, whose other fragments may follow.
  std::vector<std::uint8_t> partial_;
};

/// The frames of `--send-frames`. Empty if this is one of them, and otherwise what is wrong with
/// it.
std::optional<std::string> find_frame_pattern_fault(const Frame& frame);

}  // namespace fpgacm
