// A packet with its link's addressing headers and checksums. Ethernet headers are not part of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/expected.hpp>

#include "mad/crc.hpp"
#include "mad/packet.hpp"

namespace fpgacm::mad {

/// Holds any frame with a payload of `kMaxPayload`.
inline constexpr std::size_t kMaxFrameSize = kMaxPayload + 96;

/// An answer should not inherit a hop limit that routers have counted down.
inline constexpr std::uint8_t kReplyHopLimit = 255;

enum class FrameError : std::uint8_t {
  kOtherTraffic,  ///< Not an RDMA transport packet.
  kTruncated,     ///< Shorter than its headers say.
  kMalformed,     ///< Its lengths or versions contradict each other.
  kNoRoom,        ///< Encoding: the buffer is too small or the payload too long.
  kTooWide,       ///< Encoding: a value does not fit its field.
};

struct Framing {
  Link link = Link::kInfiniBand;
  std::uint16_t udp_source_port = kRoceV2Port;
  Crc32 crc32 = portable_crc32;
  std::uint16_t ipv4_identification = 0;
};

/// Returns the part of `out` that it filled. IPv4 goes out with Don't Fragment, and UDP with no
/// checksum.
Expected<Bytes, FrameError> encode_frame(const Framing& framing, const Packet& packet,
                                         MutableBytes out);

/// Writes only the headers ahead of the BTH. `out` is the frame, through its ICRC.
Encoded encode_link_headers(const Framing& framing, const Path& path, MutableBytes out,
                            std::uint8_t virtual_lane = 0);

/// The views borrow the bytes that were decoded.
struct Frame {
  Packet packet;  ///< Its path is as the receiver sees it, with hop limit 255 if it is global.
  Bytes covered;  ///< What the ICRC covers.
  std::size_t bth_offset = 0;
  Bytes trailer;  ///< The ICRC and all that follows: the VCRC, or a link's padding.

  [[nodiscard]] std::uint32_t stored_icrc() const;
};

/// Goes by the lengths in the headers, and checks no CRC.
Expected<Frame, FrameError> decode_frame(Link link, Bytes bytes);
/// Into a new Frame, for a reader of millions: copying one takes longer than decoding it.
Expected<void, FrameError> decode_frame(Link link, Bytes bytes, Frame& frame);

bool icrc_is_right(Link link, const Frame& frame, Crc32 crc32 = portable_crc32);

/// False also where the frame has no VCRC, which some captures leave out.
bool vcrc_is_right(const Frame& frame);

enum class Checksum : std::uint8_t { kIcrc, kVcrc, kIpv4Header };

/// The first that is wrong, of those that an adapter checks. A frame may end ahead of its VCRC,
/// since a link layer further out can be what adds and checks that.
std::optional<Checksum> wrong_checksum(Link link, const Frame& frame, Crc32 crc32 = portable_crc32);

/// The size of the headers ahead of the BTH.
std::size_t link_headers_size(Link link, const Path& path);

}  // namespace fpgacm::mad
