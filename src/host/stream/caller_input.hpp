// The sources that a StreamWriter's caller fills, with bytes or with frames.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "data/stream/frame_source.hpp"

namespace fpgacm::host {

/// What the caller has given, which outlasts the sender.
struct CallerInput {
  std::optional<std::uint64_t> announced;
  Bytes pending;  ///< What the caller is in the middle of writing; of a frame, all of it.
  std::optional<data::FrameSource::Outline> frame;  ///< Until all of it is taken, or it is dropped.
  std::uint64_t taken = 0;
  std::uint64_t skipped = 0;
  std::uint64_t untold = 0;  ///< Of those.
  bool finished = false;
};

class CallerBytes final : public data::Source {
 public:
  explicit CallerBytes(CallerInput& input) : input_(input) {}

  Result<std::size_t> read(MutableBytes out) override {
    const std::size_t count = std::min(out.size(), input_.pending.size());
    std::copy_n(input_.pending.begin(), count, out.begin());
    input_.pending = input_.pending.subspan(count);
    input_.taken += count;
    return count;
  }
  [[nodiscard]] bool ended() const override { return input_.finished; }
  [[nodiscard]] std::optional<std::uint64_t> size() const override { return input_.announced; }
  [[nodiscard]] std::uint64_t dropped() const override { return input_.untold; }
  std::uint64_t take_dropped() override { return std::exchange(input_.untold, 0); }

 private:
  CallerInput& input_;
};

class CallerFrames final : public data::FrameSource {
 public:
  explicit CallerFrames(CallerInput& input) : input_(input) {}

 private:
  [[nodiscard]] std::optional<Outline> current() const override {
    return input_.pending.empty() ? std::nullopt : input_.frame;
  }
  void take(std::size_t offset, MutableBytes out, bool is_last) override {
    std::copy_n(input_.pending.begin() + offset, out.size(), out.begin());
    input_.taken += out.size();
    if (!is_last) return;
    input_.pending = {};
    input_.frame.reset();
  }
  [[nodiscard]] bool has_no_more() const override { return input_.finished; }

  CallerInput& input_;
};

}  // namespace fpgacm::host
