// The frames of `--send-frames`. Each can be checked by itself: see docs/streams.md.
#include <array>
#include <memory>

#include <fpgacm/frames.hpp>
#include <fpgacm/pattern.hpp>

#include "data/stream/frame_source.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

constexpr std::uint16_t channel_of(std::uint64_t number) { return number % 4; }

constexpr std::uint64_t tag_of(std::uint64_t number, std::size_t length) {
  return number << 32U | length;
}

constexpr std::uint64_t pattern_offset_of(std::uint64_t number) {
  return static_cast<std::uint32_t>(number) * sizeof(std::uint64_t);
}

/// Most are short, some fill a packet, and one in 64 can span several of the usual chunks.
constexpr std::size_t varied_length(std::uint64_t number) {
  constexpr std::array<std::size_t, 7> kLongest{1, 8, 64, 256, 256, 1500, 9000};
  constexpr std::size_t kRarely = 64;
  constexpr std::size_t kLongestOfAll = 300'000;
  const std::uint64_t scattered = number * 0x9e37'79b9'7f4a'7c15 >> 32U;
  const bool is_rare = number % kRarely == kRarely - 1;
  return 1 + scattered % (is_rare ? kLongestOfAll : kLongest[number % kLongest.size()]);
}

class PatternFrames final : public data::FrameSource {
 public:
  PatternFrames(std::optional<std::uint64_t> size, std::size_t frame_size)
      : size_(size), frame_size_(frame_size) {}

  [[nodiscard]] bool is_endless() const override { return !size_; }

 private:
  [[nodiscard]] std::optional<Outline> current() const override {
    if (has_no_more()) return std::nullopt;
    const std::size_t length = frame_size_ != 0 ? frame_size_ : varied_length(number_);
    return Outline{tag_of(number_, length), length, channel_of(number_)};
  }

  void take(std::size_t offset, MutableBytes out, bool is_last) override {
    fill_pattern(pattern_offset_of(number_) + offset, out);
    if (!is_last) return;
    ++number_;
    made_ += offset + out.size();
  }

  [[nodiscard]] bool has_no_more() const override { return size_ && made_ >= *size_; }

  std::optional<std::uint64_t> size_;
  std::size_t frame_size_;
  std::uint64_t number_ = 0;
  std::uint64_t made_ = 0;
};

}  // namespace

data::SourceFactory data::frame_pattern_source(std::optional<std::uint64_t> size,
                                               std::uint32_t frame_size) {
  return [=]() -> Result<std::unique_ptr<Source>> {
    return std::unique_ptr<Source>{std::make_unique<PatternFrames>(size, frame_size)};
  };
}

std::optional<std::string> find_frame_pattern_fault(const Frame& frame) {
  if (const std::uint64_t tag = tag_of(frame.number, frame.data.size()); frame.tag != tag) {
    return fmt::format("frame {}, of {} bytes, has the tag {:#018x}, and the pattern has {:#018x}",
                       frame.number, frame.data.size(), frame.tag, tag);
  }
  if (frame.channel != channel_of(frame.number)) {
    return fmt::format("frame {} is on channel {}, and the pattern has it on {}", frame.number,
                       frame.channel, channel_of(frame.number));
  }
  const std::uint64_t offset = pattern_offset_of(frame.number);
  const std::optional<std::size_t> fault = find_pattern_fault(offset, frame.data);
  if (!fault) return std::nullopt;
  return fmt::format("byte {} of frame {} is {:#04x}, and the pattern has {:#04x} there", *fault,
                     frame.number, frame.data[*fault], pattern_byte(offset + *fault));
}

}  // namespace fpgacm
