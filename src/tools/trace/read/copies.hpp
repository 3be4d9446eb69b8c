// Tells a frame that the capture has twice from one that was sent twice.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "tools/trace/message.hpp"

namespace fpgacm::trace {

class Copies {
 public:
  /// A mirror of two ports shows a frame again this soon, just as it was.
  static constexpr Duration kMirrorDelay = std::chrono::microseconds{50};
  /// A bridge or a router does this soon, with another link header.
  static constexpr Duration kForwardingDelay = std::chrono::milliseconds{10};

  /// `place` stands for where the frame was captured: its interface and its link header.
  bool is_copy(const Message& message, std::uint32_t place);

 private:
  static constexpr std::size_t kRemembered = 16384;
  static constexpr int kPairWeight = 4;
  static constexpr int kSureOfMirror = 4 * kPairWeight;

  struct Original {
    std::uint64_t fingerprint = 0;
    Time time{};
    std::uint32_t place = 0;
    std::uint32_t naks_before = 0;
    bool was_mirrored = false;
    bool is_resent = false;  ///< The frame was seen before, and only once.
  };

  /// Small enough to stay in the cache, which `recent_` is not. Most frames read nothing else.
  struct Pointer {
    std::uint16_t hint = 0;  ///< Some more bits of the fingerprint.
    std::uint16_t index = 0;
  };

  bool suspect_mirror(const Original& original);
  [[nodiscard]] bool could_be_mirrored(const Original& original, const Message& message) const;

  /// By fingerprint. A collision lets a copy through.
  std::vector<Pointer> pointers_{kRemembered};
  std::vector<Original> recent_{kRemembered};  ///< A ring, in the order of the capture.
  std::uint16_t next_ = 0;
  std::uint32_t naks_ = 0;
  int suspicion_ = kSureOfMirror;  ///< Each pair of frames raises it, and each new frame lowers it.
  bool has_mirror_ = false;
};

}  // namespace fpgacm::trace
