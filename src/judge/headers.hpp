// What a receiver checks of any one packet, mostly in silence. `explain`, `check`, the scoreboard
// and the live commands all judge by these.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "judge/finding.hpp"
#include "mad/frame.hpp"

namespace fpgacm::judge {

/// What the rules predict for a packet, from best to worst.
enum class Fate : std::uint8_t {
  kTaken,
  kDoubtful,  ///< Some receivers drop it and others do not. Or the capture may be to blame.
  kDropped,
};

/// A frame as it came.
struct Arrival {
  mad::Link link{};
  const mad::Frame& frame;
  bool icrc_is_right = true;
  Bytes ethernet{};           ///< Its Ethernet header and tags, where they are known.
  std::uint64_t number = 0;   ///< For findings to cite.
  bool names_mistake = true;  ///< In a bad ICRC, which takes a search.
};

/// Lengths, checksums, the UDP port and the ICRC. Adds what is wrong to `found`.
Fate check_frame(const Arrival& arrival, Findings& found);
/// The BTH and the padding, and the envelope and header of a MAD.
Fate check_packet(const mad::Packet& packet, std::uint64_t number, Findings& found);

/// Adds one reason why a RoCEv2 frame of `size` bytes was dropped, for a receiver that sees no more
/// of it than a UDP socket shows. `frame` is what `salvage` made of it.
void explain_drop(const std::optional<mad::Frame>& frame, bool icrc_is_right, std::size_t size,
                  Findings& found);

Finding wrong_udp_port(std::uint64_t number, std::uint16_t port);
/// For a bad ICRC of which no more is known.
Finding bad_icrc(std::uint64_t number);

/// Reads what `mad::decode_frame` refuses but was surely meant for an RDMA receiver, so that
/// `check_frame` can say what is wrong with it. The packet borrows `storage`, the rest `bytes`.
std::optional<mad::Frame> salvage(mad::Link link, Bytes bytes, std::vector<std::uint8_t>& storage);

}  // namespace fpgacm::judge
