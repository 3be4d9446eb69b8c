// Ethernet frames: the host's, and the others that a board sees on a real network.
#pragma once

#include "mad/frame.hpp"
#include "rtl/bench/scenario.hpp"
#include "sim/board/streams.hpp"

namespace fpgacm::board::bench {

inline constexpr std::uint64_t kBoardMac = 0x0200'0000'0007;
inline constexpr std::uint32_t kBoardIp = 0xc000'0207;

Buffer frame_to_board(mad::Packet packet, unsigned vlan);
/// It borrows the frame, which must be sound.
mad::Packet packet_from_board(Bytes frame, unsigned vlan);
/// In turn: broadcasts of 60 and 1,514 bytes, a jumbo frame for the board's address, and a RoCE
/// packet on another VLAN.
Buffer foreign_frame(std::uint64_t count, unsigned vlan);

}  // namespace fpgacm::board::bench
