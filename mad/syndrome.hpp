// The syndrome of an AETH: three bits of kind, and five of detail. Soft-RoCE's rxe_hdr.h has the
// same codes.
#pragma once

#include <cstdint>

namespace fpgacm::mad::syndrome {

inline constexpr std::uint8_t kDetailMask = 0x1f;

inline constexpr std::uint8_t kAck = 0x1f;  ///< With no credit count.
inline constexpr std::uint8_t kRnr = 0x20;  ///< Receiver not ready. Add a timer code.
// The other NAKs.
inline constexpr std::uint8_t kSequence = 0x60;
inline constexpr std::uint8_t kInvalid = 0x61;
inline constexpr std::uint8_t kAccess = 0x62;
inline constexpr std::uint8_t kOperation = 0x63;

/// With any credit count.
constexpr bool is_ack(std::uint8_t code) { return code <= kAck; }
/// With any timer code.
constexpr bool is_rnr(std::uint8_t code) { return (code & ~kDetailMask) == kRnr; }

}  // namespace fpgacm::mad::syndrome
