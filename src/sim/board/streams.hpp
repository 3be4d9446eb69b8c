// Frames into a circuit's AXI4-Stream ports, and out of them. `drive` comes before the circuit
// settles, and `sample` after.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "sim/board/circuit.hpp"

namespace fpgacm::board {

using Buffer = std::vector<std::uint8_t>;

struct Frame {
  Buffer bytes;
  std::uint64_t user = 0;  ///< Of its last beat.

  friend bool operator==(const Frame&, const Frame&) = default;
};

struct StreamPins {
  /// `prefix` is "rx" for rx_tdata and so on. There need be no tkeep or tuser.
  StreamPins(const Circuit& circuit, const std::string& prefix);

  [[nodiscard]] bool moves() const { return valid && ready; }

  Pin data, keep, user, last, valid, ready;
};

class StreamIn {
 public:
  StreamIn(const Circuit& circuit, const std::string& prefix) : pins_(circuit, prefix) {}
  explicit StreamIn(const StreamPins& pins) : pins_(pins) {}

  /// A beat that is on offer stays so, even if it `pauses`.
  void drive(bool pauses = false);
  void sample();
  void clear();

  std::deque<Frame> frames;

 private:
  StreamPins pins_;
  std::size_t offset_ = 0;
  bool is_offering_ = false;
};

class StreamOut {
 public:
  StreamOut(const Circuit& circuit, const std::string& prefix) : pins_(circuit, prefix) {}

  void drive(bool stalls = false) const { pins_.ready.set(stalls ? 0 : 1); }
  void sample();
  void clear();

  std::deque<Frame> frames;
  std::uint64_t beats = 0;
  std::uint64_t gaps = 0;  ///< Cycles inside a frame with no beat on offer.

 private:
  StreamPins pins_;
  Buffer partial_;
};

}  // namespace fpgacm::board
