// What an InfiniBand port is told once, at boot. The subnet manager tells it the rest.
#pragma once

#include <cstdint>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "mad/crc.hpp"

namespace fpgacm::ref {

struct InfiniBandConfig {
  Guid node_guid;
  Guid port_guid;  ///< May equal the node's.
  /// What `ibnetdiscover` shows, cut to 64 bytes. Borrowed for the port's life; may be null.
  const char* description = nullptr;
  std::uint32_t tick_ns = 1'000'000;
  std::uint32_t vendor_id = 0;  ///< An OUI, of 24 bits.
  std::uint32_t revision = 0;
  std::uint16_t device_id = 0;

  // What the link can do, in the codes of `mad::PortInfo`.
  Mtu mtu = Mtu::k4096;
  std::uint8_t width = 2;  ///< 4X
  /// As verbs give it: 1, 2 or 4 for SDR, DDR or QDR; 16, 32, 64 or 128 for FDR, EDR, HDR or NDR.
  std::uint8_t speed = 4;
  std::uint8_t lanes = 1;  ///< Lane 0 alone.

  mad::Crc32 crc32 = mad::portable_crc32;
};

/// What is wrong, in words, or null if a port can run with this.
const char* find_fault(const InfiniBandConfig& config);

}  // namespace fpgacm::ref
