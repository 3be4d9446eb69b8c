// What a trace shows of each pair of ports: who can be heard, at which MAC address and on which
// VLAN. Ethernet drops what is misaddressed in silence, and only the other direction tells.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "judge/headers.hpp"
#include "tools/trace/glimpse.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

/// "02:00:00:00:00:01".
std::string mac_text(mad::Mac mac);

class Neighbours {
 public:
  /// Of pairs, and of addresses from ARP. Beyond it they are learnt again.
  static constexpr std::size_t kMostKnown = 16384;

  Neighbours() = default;
  Neighbours(const Neighbours&) = delete;
  Neighbours& operator=(const Neighbours&) = delete;

  void glimpse(const Glimpse& seen);
  /// `suspected` gets what healthy networks show too, and is to blame only if something is lost.
  judge::Fate check(const Message& message, judge::Findings& found, judge::Findings& suspected);

  /// Whether the trace has anything at all that went this way.
  [[nodiscard]] bool has_heard(const Address& from, const Address& to) const {
    return direction(from, to).frame != 0;
  }
  /// The frame of the last RDMA packet that went this way, or 0.
  [[nodiscard]] std::uint64_t last_packet(const Address& from, const Address& to) const {
    return direction(from, to).last_packet;
  }
  /// The MAC address that it was sent to.
  [[nodiscard]] std::optional<mad::Mac> next_hop(const Address& from, const Address& to) const {
    return direction(from, to).destination;
  }

 private:
  struct Direction {
    std::uint64_t frame = 0;  ///< The first. 0 until it has been heard.
    std::optional<std::uint16_t> vlan;
    std::optional<mad::Mac> source;  ///< Of its RDMA packets.
    std::optional<mad::Mac> destination;
    std::uint64_t last_packet = 0;
    std::optional<mad::Link> link;
    std::uint64_t link_frame = 0;
  };
  struct Claim {
    mad::Mac mac;
    std::uint64_t frame = 0;
  };
  using Ends = std::pair<Address, Address>;
  using Pair = std::array<Direction, 2>;

  [[nodiscard]] Direction direction(const Address& from, const Address& to) const;
  std::pair<Direction&, Direction&> there_and_back(const Address& from, const Address& to);
  judge::Fate check_mac(const Message& message, const Direction& back, judge::Findings& found,
                        judge::Findings& suspected) const;

  std::map<Ends, Pair> pairs_;
  std::pair<const Ends, Pair>* latest_ = nullptr;
  std::map<Gid, Claim> by_arp_;
};

}  // namespace fpgacm::trace
