// How many packets may be in flight: enough to fill a long path, and too few to swamp a slow peer.
#pragma once

#include <cstdint>

#include "fpga_ref/data/rules.hpp"

namespace fpgacm::ref {

/// It times one packet in each round trip. While answers come about as soon as they ever did, the
/// window grows. When they come later, packets are only waiting in some queue, and it shrinks.
class Window {
 public:
  explicit Window(const DataConfig& config) : config_(config) {}

  void start() { size_ = config_.window; }
  void tick(Ticks elapsed);
  /// Of a packet that goes for the first time. `in_flight` includes it.
  void on_sent(const mad::Bth& bth, std::uint32_t in_flight);
  void on_acknowledged(Psn psn) {
    if (is_timing_ && psn == timed_) end_round();
  }
  void on_loss();

  [[nodiscard]] std::uint32_t size() const { return size_; }
  /// The shortest so far; 0 until there has been one.
  [[nodiscard]] Ticks round_trip() const { return shortest_ == kNeverDue ? 0 : shortest_; }

 private:
  void end_round();
  void resize(std::uint32_t size);

  const DataConfig& config_;
  Psn timed_;
  Ticks waited_ = 0;
  Ticks shortest_ = kNeverDue;
  std::uint16_t size_ = 1;
  bool is_timing_ : 1 = false;
  bool was_full_ : 1 = false;     ///< In this round. A window that is not used does not grow.
  bool has_overrun_ : 1 = false;  ///< It has grown, and then a packet was lost.
};

}  // namespace fpgacm::ref
