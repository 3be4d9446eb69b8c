// Buffers that wait for a message. Each holds its own completion, so completions cannot overflow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <fpgacm/work.hpp>

#include "mad/ring.hpp"

namespace fpgacm::ref {

struct Receive {
  MutableBytes buffer;
  Completion completion;
};

class ReceiveQueue {
 public:
  ReceiveQueue() = default;
  /// With a number, it is one of an XRC target's SRQs.
  explicit ReceiveQueue(std::span<Receive> storage, Srqn number = {})
      : receives_(storage), number_(number) {}

  [[nodiscard]] Srqn number() const { return number_; }

  bool post(std::uint64_t id, MutableBytes buffer) {
    return receives_.push({buffer,
                           {.kind = Completion::Kind::kReceived,
                            .status = Completion::Status::kFlushed,
                            .id = id,
                            .srq = number_}});
  }

  /// The one that the next message takes, or null.
  Receive* current() { return finished_ < receives_.size() ? &receives_[finished_] : nullptr; }
  void finish(Completion::Status status) { receives_[finished_++].completion.status = status; }

  std::optional<Completion> poll_completion() {
    if (finished_ == 0) return std::nullopt;
    --finished_;
    return receives_.pop()->completion;
  }
  /// The receives that remain after those.
  std::optional<Completion> poll_flushed() {
    if (receives_.empty()) return std::nullopt;
    return receives_.pop()->completion;
  }

 private:
  Ring<Receive> receives_;
  Srqn number_;
  std::size_t finished_ = 0;
};

}  // namespace fpgacm::ref
