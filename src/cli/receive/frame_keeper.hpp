// What of a stream of frames goes into its file. A file that a good run leaves has only whole
// frames, and any other shows by itself that something is missing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

namespace fpgacm::cli {

class FrameKeeper {
 public:
  using Write = std::function<Result<>(Bytes)>;

  explicit FrameKeeper(Write write) : write_(std::move(write)) {}

  /// The last `unfinished_size` bytes are held back until their frame ends.
  Result<> take(Bytes chunk, std::size_t unfinished_size);
  /// Ahead of telling where in the file the gap lies.
  Result<> note_gap();
  /// Says how many bytes it leaves out, of a frame that a good stop cut.
  Result<std::size_t> end(bool was_cut);

 private:
  Result<> write_held();

  Write write_;
  std::vector<std::uint8_t> held_;
  bool ends_in_gap_ = false;  ///< Any later fragment would show it by its number.
};

}  // namespace fpgacm::cli
