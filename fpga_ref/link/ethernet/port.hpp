// A RoCEv2 port that needs no IP stack: it answers ARP, neighbour discovery and ping by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "fpga_ref/link/ethernet/ip_agent.hpp"
#include "fpga_ref/link/ethernet/neighbours.hpp"
#include "fpga_ref/link/port.hpp"
#include "mad/ethernet.hpp"
#include "mad/frame.hpp"

namespace fpgacm::ref {

/// Holds any frame that carries a packet.
inline constexpr std::size_t kMaxEthernetFrame = mad::kMaxEthernetHeaders + mad::kMaxFrameSize;

struct EthernetConfig {
  mad::Mac mac;            ///< `mad::mac_of` makes one from a GUID.
  Gid ip;                  ///< IPv4 or IPv6. The port also has the link-local address of its MAC.
  std::uint16_t vlan = 0;  ///< 0 for none.
  /// In the tag, where a switch's flow control looks for it. With 0, each peer is answered with its
  /// own.
  std::uint8_t priority = 0;
  Mtu mtu = Mtu::k4096;  ///< Frames of 1,500 bytes carry 1024.
  std::uint32_t tick_ns = 1'000'000;
};

/// What is wrong, in words, or null if a port can run with this.
const char* find_fault(const EthernetConfig& config);

/// Its frames start at the destination MAC, and have no FCS. It has no routes: a packet goes to
/// the MAC that its peer's last one came from, which may be a router's.
class EthernetPort final : public Port {
 public:
  explicit EthernetPort(const EthernetConfig& config, mad::Crc32 crc32 = mad::portable_crc32);

  std::optional<mad::Packet> read(Bytes bytes) override;
  /// A packet to an unknown neighbour is dropped, and `poll_frame` asks for its MAC.
  Bytes write(const mad::Packet& packet, MutableBytes out) override;

  Bytes poll_frame(MutableBytes out) override;
  void tick(Ticks elapsed) override { neighbours_.tick(elapsed); }
  [[nodiscard]] Ticks ticks_until_due() const override;

  [[nodiscard]] const OwnAddresses& addresses() const { return own_; }

 private:
  std::optional<mad::Packet> read_ip(const mad::EthernetFrame& ethernet);
  std::optional<mad::Packet> read_roce(const mad::EthernetFrame& ethernet);
  void act_on(const Verdict& verdict, const mad::Envelope& heard);

  [[nodiscard]] bool joins_us_to_a_peer(const Path& path) const;
  [[nodiscard]] mad::Envelope envelope_to(Neighbours::Hop hop, mad::EtherType type) const;
  Bytes say(const Remark& remark, std::uint8_t priority, MutableBytes out);

  OwnAddresses own_;
  std::uint16_t vlan_;
  std::uint8_t priority_;
  std::uint8_t answer_priority_ = 0;
  Neighbours neighbours_;
  std::optional<Remark> answer_;
};

}  // namespace fpgacm::ref
