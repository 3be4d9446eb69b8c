// A stream's bytes, made from frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "data/stream/source.hpp"
#include "fpga_ref/data/frame_sender.hpp"

namespace fpgacm::data {

class FrameSource : public Source {
 public:
  struct Outline {
    std::uint64_t tag = 0;
    std::size_t length = 0;
    std::uint16_t channel = 0;

    bool operator==(const Outline&) const = default;
  };

  Result<std::size_t> read(MutableBytes out) final;
  [[nodiscard]] bool ended() const final { return has_no_more() && !sender_.has_untold_drop(); }
  [[nodiscard]] std::size_t wanted_room() const final;
  [[nodiscard]] bool has_frames() const final { return true; }
  [[nodiscard]] std::uint64_t dropped_frames() const final { return dropped_; }

  /// An unfinished frame is the first of them.
  void drop(std::uint32_t count);

 private:
  /// The frame to send now; empty if there is none yet.
  [[nodiscard]] virtual std::optional<Outline> current() const = 0;
  /// Copies a part of that one. After the last part, the next frame is the current one.
  virtual void take(std::size_t offset, MutableBytes out, bool is_last) = 0;
  [[nodiscard]] virtual bool has_no_more() const = 0;

  ref::FrameSender sender_;
  std::uint64_t dropped_ = 0;
};

/// As `App::send_frames`.
SourceFactory frame_pattern_source(std::optional<std::uint64_t> size, std::uint32_t frame_size);

}  // namespace fpgacm::data
