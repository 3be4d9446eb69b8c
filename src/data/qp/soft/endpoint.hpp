// One queue pair of a SoftAdapter: the data engine, with a clock and a place in its schedule.
#pragma once

#include "data/qp/soft/adapter.hpp"
#include "data/qp/soft/engine_endpoint.hpp"
#include "data/qp/soft/stall_signs.hpp"
#include "data/qp/tick_clock.hpp"

namespace fpgacm::data {

class SoftEndpoint final : public EngineEndpoint {
 public:
  SoftEndpoint(SoftAdapter& adapter, Qpn qpn, QpType type, Depths depths);
  ~SoftEndpoint() override;

  void stop() override;
  Result<> reset() override;
  Result<> post(const Work& work) override;
  [[nodiscard]] bool can_probe() const override { return type() == QpType::kRc; }
  void probe() override;
  std::uint64_t signs_of_life() override { return in_.packets; }
  [[nodiscard]] Counts counts() const override;
  [[nodiscard]] std::optional<judge::Finding> why_stalled(std::size_t longest) const override;

 private:
  friend class SoftAdapter;
  /// The engine's own counts have 32 bits, which these outgrow within hours.
  struct Traffic {
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;
  };

  void handle(const mad::Packet& packet);
  void transmit();
  void detach();
  void advance_clock();
  void reschedule();

  SoftAdapter* adapter_;  ///< Null once it is gone.
  TickClock clock_;
  Time due_ = kNever;
  Traffic in_;
  Traffic out_;
  StallSigns signs_;
  bool has_had_data_ = false;
  bool has_failed_ = false;
};

}  // namespace fpgacm::data
