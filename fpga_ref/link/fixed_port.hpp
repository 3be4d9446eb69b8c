// A port with a fixed address and no agents, for a board whose own logic brings the link up.
#pragma once

#include "fpga_ref/link/port.hpp"

namespace fpgacm::ref {

/// Its frames start at the LRH, the GRH or the IP header, as `mad::Link` says.
class FixedPort final : public Port {
 public:
  /// InfiniBand goes by `lid`, and RoCE by `gid`.
  FixedPort(mad::Link link, Lid lid, const Gid& gid, PKey pkey,
            mad::Crc32 crc32 = mad::portable_crc32);

  std::optional<mad::Packet> read(Bytes bytes) override;
  Bytes write(const mad::Packet& packet, MutableBytes out) override { return frame(packet, out); }

 private:
  PKey pkey_;
};

}  // namespace fpgacm::ref
