// An InfiniBand port that a subnet manager can find and bring up. Frames run from LRH to VCRC.
#pragma once

#include "fpga_ref/link/infiniband/config.hpp"
#include "fpga_ref/link/infiniband/performance_agent.hpp"
#include "fpga_ref/link/infiniband/subnet_agent.hpp"
#include "fpga_ref/link/port.hpp"

namespace fpgacm::ref {

/// It answers SMPs, and each Get or Set on QP 1. Other packets pass once it is Active.
class InfiniBandPort final : public Port {
 public:
  /// `find_fault` must have passed the config.
  explicit InfiniBandPort(const InfiniBandConfig& config);

  std::optional<mad::Packet> read(Bytes bytes) override;
  /// The port chooses the lane, by the packet's SL, and the source LID but for its path bits.
  Bytes write(const mad::Packet& packet, MutableBytes out) override;
  Bytes poll_frame(MutableBytes out) override;
  void tick(Ticks elapsed) override { subnet_.tick(elapsed); }
  [[nodiscard]] Ticks ticks_until_due() const override;

  /// The physical link went down. The port waits for the subnet manager again.
  void link_lost();
  /// True once for each time that the manager has taken the link down, but not before the answer
  /// to that has been polled. Send the answer, then have your link core train again. The port has
  /// already done what `link_lost` does.
  bool poll_retrain();

  /// For a link core, `info` has the state, `lanes_operational`, `neighbour_mtu`, and the widths
  /// and speeds that are enabled. They may change with any `read`.
  [[nodiscard]] const PortSettings& settings() const { return subnet_.settings(); }

 private:
  [[nodiscard]] bool is_own(Lid lid) const;
  [[nodiscard]] bool is_addressed_to_us(const Path& path) const;
  [[nodiscard]] bool fits_link(const mad::Packet& packet) const;
  [[nodiscard]] bool ends_here(const mad::Header& header, const mad::Packet& smp) const;
  [[nodiscard]] Lid source_lid(Lid wanted) const;

  bool admit(mad::Packet& packet);
  void take_smp(const mad::Packet& packet);
  /// False if the MAD is for the device behind the port.
  bool take_general(const mad::Packet& packet);
  void begin_answer(const mad::Packet& request);
  void finish_answer(mad::Header header, std::uint16_t status);
  Bytes transmit(const mad::Packet& packet, MutableBytes out);
  Bytes discard(std::uint32_t& cause);
  void publish_state();

  SubnetAgent subnet_;
  PerformanceAgent performance_;
  mad::Datagram answer_;
  enum class Waiting : std::uint8_t { kNothing, kSmp, kGeneral } waiting_ = Waiting::kNothing;
  bool must_retrain_ = false;
};

}  // namespace fpgacm::ref
