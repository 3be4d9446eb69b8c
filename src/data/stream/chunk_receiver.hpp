// What a worker steps: it takes what one queue pair has received to a ring that a reader shares.
#pragma once

#include <optional>
#include <utility>

#include "data/stream/readable_ring.hpp"
#include "mad/timing.hpp"

namespace fpgacm::data {

class ChunkReceiver {
 public:
  ChunkReceiver() = default;
  ChunkReceiver(const ChunkReceiver&) = delete;
  ChunkReceiver& operator=(const ChunkReceiver&) = delete;
  virtual ~ChunkReceiver() = default;

  /// Steps until the queue pair has no more completions. False if it stopped short of that, so that
  /// others may have their turn.
  virtual bool catch_up(Time now) = 0;
  [[nodiscard]] virtual Time next_deadline() const = 0;
  [[nodiscard]] virtual const ReadableRing& ring() const = 0;

  /// Empty while it goes on.
  [[nodiscard]] const std::optional<Result<>>& outcome() const { return outcome_; }
  /// Whether the reader has been shown anything since the last call.
  bool take_news() { return std::exchange(has_news_, false); }

 protected:
  void end(Result<> outcome) {
    if (!outcome_) outcome_ = std::move(outcome);
  }

  std::optional<Result<>> outcome_;
  bool has_news_ = false;
};

}  // namespace fpgacm::data
