// What a board's soft CPU does on InfiniBand: the C library answers QP 0, and learns the LID.
#pragma once

#include <cstdint>
#include <deque>

#include <fpgacm/device.h>

#include "sim/board/streams.hpp"

namespace fpgacm::board {

class Sma {
 public:
  static constexpr std::uint32_t kTickNs = 4096;

  explicit Sma(std::uint64_t guid);
  Sma(const Sma&) = delete;
  Sma& operator=(const Sma&) = delete;

  /// Empties `requests`. Frames end at their ICRC.
  void serve(std::deque<Frame>& requests, std::deque<Frame>& answers, std::uint32_t now);
  /// 0 until the port is Active.
  [[nodiscard]] std::uint16_t lid() const { return fpgacm_infiniband_lid(&port_); }

 private:
  fpgacm_infiniband port_{};
  fpgacm_board board_{};
  fpgacm_slot unused_slot_{};
  std::uint32_t last_tick_ = 0;
};

}  // namespace fpgacm::board
