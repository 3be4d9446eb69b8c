// What one frame of a simulation's stream holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <fpgacm/expected.hpp>

#include "mad/ethernet.hpp"
#include "mad/frame.hpp"
#include "port/transport.hpp"

namespace fpgacm::hdl {

using Buffer = std::vector<std::uint8_t>;

/// As `framing_e` in the SystemVerilog package.
enum class Framing : std::uint8_t { kRoceV2, kEthernet, kInfiniBand, kMad };

inline constexpr std::size_t kLongestFrame = mad::EthernetHeader::kSize + mad::kMaxFrameSize;

struct BadFrame {
  std::string cause;  ///< Empty for what is no RDMA packet, such as ARP, or is spoiled on purpose.
};

class Wire {
 public:
  Wire(Framing framing, std::uint64_t mac, std::uint64_t peer_mac)
      : framing_(framing), mac_(mac & mad::Mac::kMax), peer_mac_(peer_mac & mad::Mac::kMax) {}

  /// Checks every checksum. The packet borrows `frame`, and later frames go to its sender's MAC.
  Expected<mad::Packet, BadFrame> decode(Bytes frame);
  /// Empty if this framing cannot carry the packet. With a `serial` it is sent as Linux sends: that
  /// is its IPv4 identification, and its UDP source port varies too.
  [[nodiscard]] Buffer encode(const mad::Packet& packet, std::uint16_t serial = 0,
                              port::Variety variety = {true, true}) const;

  [[nodiscard]] bool is_roce() const { return framing_ <= Framing::kEthernet; }
  [[nodiscard]] mad::Link link() const {
    return is_roce() ? mad::Link::kRoceV2 : mad::Link::kInfiniBand;
  }

 private:
  Framing framing_;
  mad::Mac mac_;
  mad::Mac peer_mac_;
  bool sends_uc_ = false;
};

}  // namespace fpgacm::hdl
