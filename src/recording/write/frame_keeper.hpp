// What of a stream of frames goes into its files. They part between frames. A good run leaves only
// whole frames, and any other shows by itself that something is missing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "recording/write/sink.hpp"

namespace fpgacm::recording {

class FrameKeeper {
 public:
  explicit FrameKeeper(Sink& sink) : sink_(sink) {}

  /// Whole fragments. The last `unfinished_size` bytes are held back until their frame ends.
  Result<> take(Bytes fragments, std::size_t unfinished_size);
  /// Ahead of telling where in the file the gap lies.
  Result<> note_gap();
  /// Says how many bytes it leaves out, of a frame that a good stop cut.
  Result<std::size_t> end(bool was_cut);

 private:
  Result<> write_frames(Bytes& settled);
  Result<> write_held();

  Sink& sink_;
  std::vector<std::uint8_t> held_;
  bool ends_in_gap_ = false;  ///< Any later fragment would show it by its number.
};

}  // namespace fpgacm::recording
