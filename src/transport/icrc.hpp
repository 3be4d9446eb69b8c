// The ICRC of a RoCEv2 packet whose IP header a UDP socket has partly hidden.
#pragma once

#include "mad/frame.hpp"

namespace fpgacm::transport {

/// Fits `mad::Crc32`, and uses the processor's carry-less multiply where there is one.
std::uint32_t fast_crc32(std::uint32_t crc, const void* data, std::size_t size);

/// Whether some identification and Don't Fragment bit would make an IPv4 frame's ICRC right. Those
/// are 17 unknown bits, so one damaged packet in 2^15 passes. An IPv6 frame is checked in full.
bool icrc_can_be_right(const mad::Frame& frame);

/// Puts in the identification and Don't Fragment bit that make it so, if there are such.
void restore_identification(MutableBytes frame);
/// Gives a whole RoCEv2 frame another UDP source port and IPv4 identification, and mends its
/// checksums.
void relabel(MutableBytes frame, std::uint16_t source_port, std::uint16_t identification);

}  // namespace fpgacm::transport
