// fpgacm_sma beside ref::InfiniBandPort. Each step returns how they differ after it, or nothing.
#pragma once

#include <map>
#include <optional>

#include "fpga_ref/link/infiniband/port.hpp"
#include "rtl/sma/agent.hpp"

namespace fpgacm::board {

class PortLockstep {
 public:
  PortLockstep(const Design& design, std::uint64_t seed);

  /// The frame ends at its ICRC.
  std::string send(const Buffer& frame);
  /// Requests, time, traffic, losses of the link and resets, by the seed.
  std::string run(int steps);

  [[nodiscard]] const ref::PortSettings& settings() const { return model_->settings(); }

  /// How often each thing has happened, to show that a run reaches it.
  std::map<std::string, int> seen;

 private:
  std::string step();
  std::string let_time_pass();
  void lose_the_link();
  void send_data();
  void reset();
  std::string compare_settings();

  ref::InfiniBandConfig config_;
  Agent rtl_;
  std::optional<ref::InfiniBandPort> model_;
};

}  // namespace fpgacm::board
