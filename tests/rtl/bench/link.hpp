// A MAC with no FIFO, and the cable behind it. Both directions run at the line's rate.
#pragma once

#include <deque>
#include <optional>

#include "mad/random.hpp"
#include "rtl/bench/scenario.hpp"
#include "sim/board/streams.hpp"

namespace fpgacm::board::bench {

/// The preamble, the FCS and the gap.
inline constexpr std::int64_t kWireOverhead = 24;
inline constexpr std::size_t kLeastFrame = 60;

class Link {
 public:
  Link(const Circuit& circuit, const Board& board, const Scenario& scenario);

  void drive(Ps now);
  void sample(Ps now);

  void send_to_board(Ps now, Buffer frame);
  std::optional<Buffer> take_at_host(Ps now);

  double loss = 0;
  std::uint64_t lost = 0;

 private:
  struct Flight {
    Ps arrival;  ///< Of its start at the board, or of its end at the host.
    Buffer bytes;
    bool is_bad = false;
  };

  bool loses();

  StreamPins rx_, tx_;
  Ps period_, byte_time_, delay_;
  mad::Random random_;
  std::deque<Flight> to_board_, to_host_;
  Ps rx_free_{}, tx_free_{};  // When each wire has sent all that it was given.
  std::size_t rx_offset_ = 0;
  Buffer leaving_;
};

}  // namespace fpgacm::board::bench
