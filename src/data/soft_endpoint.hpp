// One queue pair of a SoftAdapter: the data engine, with its memory and its clock.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "data/endpoint.hpp"
#include "data/soft_adapter.hpp"
#include "data/tick_clock.hpp"
#include "fpga_ref/queue_pair.hpp"

namespace fpgacm::data {

class SoftEndpoint final : public Endpoint {
 public:
  /// SRQ numbers count from this in each XRC target, since no two of them share a domain.
  static constexpr Srqn kFirstSrq{1};

  /// `depths.srqs` is zero for all but an XRC target.
  SoftEndpoint(SoftAdapter& adapter, Qpn qpn, QpType type, Depths depths);
  ~SoftEndpoint() override;

  [[nodiscard]] Qpn qpn() const override { return qpn_; }
  [[nodiscard]] QpType type() const override { return type_; }
  Result<> activate(const QpAttributes& attributes) override;
  void stop() override;
  Result<Memory> allocate(std::size_t size, Access access) override;
  Result<> post_receive(std::uint64_t id, MutableBytes buffer) override;
  Result<> post(const Work& work) override;
  std::optional<Completion> poll() override { return engine_.poll_completion(); }
  [[nodiscard]] std::vector<Srqn> srqs() const override;

  [[nodiscard]] const ref::QueuePair& engine() const { return engine_; }

 private:
  friend class SoftAdapter;
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };

  Result<> post_receive_at(std::size_t srq, std::uint64_t id, MutableBytes buffer) override;
  bool handle(const mad::Packet& packet);
  void transmit();
  void detach();
  void advance_clock();
  void reschedule();
  [[nodiscard]] Result<> check_owned(Bytes bytes) const;

  SoftAdapter* adapter_;  ///< Null once it is gone.
  Qpn qpn_;
  QpType type_;
  Depths depths_;
  mad::Random random_;
  ref::QueuePair engine_;
  // Each queue is allocated at its first use, since many connections never carry data.
  std::vector<Work> works_;
  std::vector<ref::Receive> receives_;
  std::vector<ref::ReceiveQueue> srqs_;
  std::vector<ref::Region> regions_;
  std::vector<std::unique_ptr<void, Free>> blocks_;
  TickClock clock_;
  Time due_ = kNever;
  bool had_data_ = false;
};

}  // namespace fpgacm::data
