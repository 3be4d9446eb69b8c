// The data engine as an Endpoint: its queues and its memory. Its owner moves its packets.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <list>
#include <memory>
#include <vector>

#include "data/qp/endpoint.hpp"
#include "fpga_ref/data/queue_pair.hpp"
#include "mad/random.hpp"
#include "os/mapping.hpp"

namespace fpgacm::data {

/// What one of the engine's ticks stands for on a host.
inline constexpr Duration kEngineTick = std::chrono::microseconds{1};

class EngineEndpoint : public Endpoint {
 public:
  /// SRQ numbers count from this in each XRC target, since no two of them share a domain.
  static constexpr Srqn kFirstSrq{1};

  /// `depths.srqs` is zero for all but an XRC target. `seed` makes addresses and R_Keys.
  EngineEndpoint(Qpn qpn, QpType type, Depths depths, std::uint64_t seed);

  [[nodiscard]] Qpn qpn() const final { return qpn_; }
  [[nodiscard]] QpType type() const final { return type_; }
  Result<> activate(const QpAttributes& attributes) final;
  Result<> reset() override;
  void stop() override { engine_.stop(); }
  Result<Memory> allocate(std::size_t size, Access access) final;
  Result<Memory> expose(MutableBytes bytes, Access access, const Exposure& as) final;
  Result<> post_receive(std::uint64_t id, MutableBytes buffer) final;
  Result<> post(const Work& work) override;
  std::optional<Completion> poll() final;
  [[nodiscard]] std::optional<Error> fault() const final;
  [[nodiscard]] std::vector<Srqn> srqs() const final;
  [[nodiscard]] bool can_probe() const override { return type_ == QpType::kRc; }
  void probe() override { post_probe(); }
  std::uint64_t signs_of_life() override { return engine_.counters().packets_in; }

  void set_tap(RequestTap* tap) final { tap_ = tap; }

  /// Gives the engine a packet, past any tap. True if it was the peer's.
  bool take(const mad::Packet& packet);
  ref::QueuePair& engine() { return engine_; }
  [[nodiscard]] const ref::QueuePair& engine() const { return engine_; }

 protected:
  /// As `probe`. False if it posted nothing.
  bool post_probe();
  /// As it was activated.
  [[nodiscard]] const QpAttributes& attributes() const { return attributes_; }

 private:
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };

  Result<> post_receive_at(std::size_t srq, std::uint64_t id, MutableBytes buffer) final;
  void lend_works();
  std::optional<Completion> poll_engine();
  [[nodiscard]] Result<> check_owned(Bytes bytes) const;

  Qpn qpn_;
  QpType type_;
  Depths depths_;
  mad::Random random_;
  QpAttributes attributes_;
  ref::QueuePair engine_;
  RequestTap* tap_ = nullptr;
  // Each queue is allocated at its first use, since many connections never carry data.
  std::vector<Work> works_;
  std::vector<ref::Receive> receives_;
  std::vector<ref::ReceiveQueue> srqs_;
  std::vector<ref::Region> regions_;
  std::vector<std::unique_ptr<void, Free>> blocks_;
  std::vector<os::Mapping> mappings_;
  std::uint32_t unpolled_works_ = 0;    ///< The owner's.
  std::uint32_t unfinished_works_ = 0;  ///< Still in the engine, a probe included.
  std::list<Completion> set_aside_;     ///< Taken from the engine to reach a probe's.
};

}  // namespace fpgacm::data
