// An instrument on the `s_*` ports, and the check of what the host gets from it. Its data is 64-bit
// counters: from 0 in a stream of bytes, and from its number times 2^32 in a frame.
#pragma once

#include "mad/fragment_header.hpp"
#include "mad/random.hpp"
#include "rtl/bench/scenario.hpp"
#include "sim/board/streams.hpp"

namespace fpgacm::board::bench {

class Source {
 public:
  Source(const Circuit& circuit, const Board& board, const Scenario& scenario);

  void drive(Ps elapsed);
  void sample(Ps elapsed);

  [[nodiscard]] bool is_quiet() const { return !pins_.valid && offset_ == 0; }

  std::uint64_t made = 0;
  Ps last_beat{};

 private:
  [[nodiscard]] bool has_data(Ps elapsed);
  void offer();

  StreamPins pins_;
  Pin channel_;
  Board board_;
  Load load_;
  Ps duration_, next_burst_{};
  mad::Random random_;
  double beats_a_cycle_, allowance_ = 0;
  std::int64_t burst_left_ = 0;
  std::uint32_t offset_ = 0;  // In the frame.
  bool is_offering_ = false;
};

/// Counts as `Outcome` does.
class Ledger {
 public:
  Ledger(const Board& board, const Load& load)
      : has_frames_(board.has_frames), longest_frame_(load.longest_frame) {}

  /// The stream's next chunk starts here.
  void move_to(std::uint64_t offset);
  void take(Bytes chunk);

  std::uint64_t arrived = 0;
  std::uint64_t reported = 0;

 private:
  void take_fragment(const mad::FragmentHeader& header, Bytes data);

  bool has_frames_;
  std::uint32_t longest_frame_;
  std::uint64_t offset_ = 0;
  std::uint32_t frame_ = 0, frame_offset_ = 0;  // What is due.
  bool had_gap_ = false;
};

}  // namespace fpgacm::board::bench
