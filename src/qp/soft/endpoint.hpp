// One queue pair of a SoftAdapter: the data engine, with a clock and a place in its schedule.
#pragma once

#include "qp/soft/adapter.hpp"
#include "qp/soft/engine_endpoint.hpp"
#include "qp/tick_clock.hpp"

namespace fpgacm::data {

class SoftEndpoint final : public EngineEndpoint {
 public:
  SoftEndpoint(SoftAdapter& adapter, Qpn qpn, QpType type, Depths depths);
  ~SoftEndpoint() override;

  void stop() override;
  Result<> post(const Work& work) override;

 private:
  friend class SoftAdapter;

  void handle(const mad::Packet& packet);
  void transmit();
  void detach();
  void advance_clock();
  void reschedule();

  SoftAdapter* adapter_;  ///< Null once it is gone.
  TickClock clock_;
  Time due_ = kNever;
  bool had_data_ = false;
};

}  // namespace fpgacm::data
