// Why a responder would refuse a request for its memory.
#pragma once

#include <optional>

#include <fpgacm/work.hpp>

#include "judge/finding.hpp"
#include "tools/trace/flows/window.hpp"

namespace fpgacm::trace {

class RemoteMemory {
 public:
  struct Proof {
    mad::Reth target;
    std::uint64_t frame = 0;
    Position position = 0;
  };

  /// `offered` is the buffer record in the responder's REQ or REP.
  explicit RemoteMemory(std::optional<RemoteBuffer> offered = {}) : offered_(offered) {}

  /// The responder has taken this request.
  void learn(const Sent& taken) { proven_ = Proof{taken.target, taken.frame, taken.position}; }
  [[nodiscard]] const std::optional<Proof>& last_taken() const { return proven_; }

  /// A fault that is plain from the request and the buffer record alone.
  [[nodiscard]] std::optional<judge::Finding> against_record(const Sent& sent) const;
  /// The likely cause of a remote access error.
  [[nodiscard]] judge::Finding why_refused(const Sent& sent) const;

 private:
  std::optional<RemoteBuffer> offered_;
  std::optional<Proof> proven_;
};

std::optional<judge::Finding> misaligned_atomic(const Sent& sent);

}  // namespace fpgacm::trace
