// The subnet management agent (SMA): the attributes of a node with one port, and their M_Key.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "fpga_ref/config.hpp"
#include "fpga_ref/link/infiniband/config.hpp"
#include "mad/smp.hpp"

namespace fpgacm::ref {

/// All that a subnet manager can change.
struct PortSettings {
  mad::PortInfo info;
  std::array<PKey, mad::kPKeysPerBlock> pkeys{kDefaultPKey};
  mad::SlToVlTable lanes{};

  friend constexpr bool operator==(const PortSettings&, const PortSettings&) = default;
};

class SubnetAgent {
 public:
  struct Answer {
    std::uint16_t status = 0;
    bool link_went_down = false;
  };

  explicit SubnetAgent(const InfiniBandConfig& config);

  /// Puts the attribute in the SMP's data, after a Set has changed it. A Set that fails changes
  /// nothing. Empty if the M_Key is wrong, which gets no answer.
  std::optional<Answer> serve(const mad::Header& header, mad::Mad& smp);

  void tick(Ticks elapsed);
  [[nodiscard]] Ticks ticks_until_due() const;

  [[nodiscard]] const PortSettings& settings() const { return settings_; }
  /// For the port, whose traffic changes the state and the counts of violations.
  mad::PortInfo& info() { return settings_.info; }
  [[nodiscard]] Guid port_guid() const { return config_.port_guid; }

 private:
  void note_wrong_key();
  Answer set(mad::SmpAttribute attribute, Bytes data);
  void get(mad::SmpAttribute attribute, bool hide_key, MutableBytes data) const;
  [[nodiscard]] mad::NodeInfo node_info() const;

  InfiniBandConfig config_;
  PortSettings settings_;
  Ticks ticks_per_second_;
  // The M_Key's lease runs from a wrong key until a right one. No seconds: it is not running.
  std::uint16_t lease_seconds_ = 0;
  Ticks rest_of_second_ = 0;
};

}  // namespace fpgacm::ref
