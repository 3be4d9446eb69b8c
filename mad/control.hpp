// Our own records for a board's registers, and for who it is: docs/wire-formats.md specifies them.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/ids.hpp>

#include "mad/field.hpp"

namespace fpgacm::mad {

inline constexpr std::uint16_t kKeyRecordMagic = 0x464b;  // "FK"
inline constexpr std::uint16_t kIdentityMagic = 0x4649;   // "FI"
inline constexpr std::uint8_t kIdentityVersion = 1;

/// First in the private data of a REQ for registers. With a key of 0 it is also what a REJ says of
/// a wrong key. The zero bytes are there for the same reason as a buffer record's.
struct KeyRecord {
  static constexpr const char* kName = "KEY_RECORD";
  static constexpr std::size_t kSize = 16;

  std::uint16_t zero = 0;
  std::uint16_t magic = kKeyRecordMagic;
  std::uint64_t key = 0;

  static constexpr void layout(auto& t) {
    t.field("zero", &KeyRecord::zero, at(0), 16);
    t.field("magic", &KeyRecord::magic, at(2), 16, Format::kHex);
    t.reserved(at(4), 32);
    t.field("key", &KeyRecord::key, at(8), 64, Format::kHex);
  }
};

/// In the REP, behind the window's buffer record.
struct WindowLimits {
  static constexpr const char* kName = "WINDOW_LIMITS";
  static constexpr std::size_t kSize = 4;

  std::uint8_t read_shift = 0;  ///< No READ may have more than 2^n bytes, which the board keeps.
  std::uint8_t word_shift = 0;  ///< Addresses and lengths are multiples of 2^n bytes.

  static constexpr void layout(auto& t) {
    t.field("read_shift", &WindowLimits::read_shift, at(0), 8);
    t.field("word_shift", &WindowLimits::word_shift, at(1), 8);
    t.reserved(at(2), 16);
  }
};

namespace capability {
inline constexpr std::uint32_t kRegisters = 1U << 0U;
inline constexpr std::uint32_t kNeedsKey = 1U << 1U;
inline constexpr std::uint32_t kStream = 1U << 2U;
inline constexpr std::uint32_t kFrames = 1U << 3U;
inline constexpr std::uint32_t kRc = 1U << 4U;
inline constexpr std::uint32_t kUc = 1U << 5U;
}  // namespace capability

/// The whole private data of a SIDR_REP. A lookup takes no slot, so a board answers it however busy
/// it is. The counters run from boot, and wrap.
struct Identity {
  static constexpr const char* kName = "IDENTITY";
  static constexpr std::size_t kSize = 136;

  std::uint16_t magic = kIdentityMagic;
  std::uint8_t version = kIdentityVersion;
  std::uint8_t last_close = 0;  ///< Why a stream last ended, as a `ref::Cause`; 0 if none has.
  std::uint32_t capabilities = 0;
  Guid guid;
  Octets<32> name{};  ///< UTF-8, padded with zeros.
  std::uint32_t design_version = 0;
  std::uint8_t streams = 0;   ///< That are connected now.
  std::uint8_t controls = 0;  ///< Likewise, connections to the registers.
  Lid stream_lid;             ///< These two are of one stream's receiver.
  Gid stream_gid;
  std::uint64_t window_size = 0;
  std::uint64_t fault_address = 0;  ///< Of the latest of the `register_errors`.
  std::uint64_t sent_bytes = 0;     ///< Of streams.
  std::uint32_t uptime = 0;         ///< In seconds.
  std::uint32_t connections = 0;
  std::uint32_t refusals = 0;
  std::uint32_t naks = 0;  ///< Received.
  std::uint32_t timeouts = 0;
  std::uint32_t stalls = 0;  ///< Times that a stream had data, and no credit.
  std::uint32_t dropped_frames = 0;
  std::uint32_t bad_packets = 0;
  std::uint32_t register_errors = 0;
  std::uint32_t wrong_keys = 0;

  static constexpr void layout(auto& t) {
    t.field("magic", &Identity::magic, at(0), 16, Format::kHex);
    t.field("version", &Identity::version, at(2), 8);
    t.field("last_close", &Identity::last_close, at(3), 8);
    t.field("capabilities", &Identity::capabilities, at(4), 32, Format::kHex);
    t.field("guid", &Identity::guid, at(8), 64);
    t.field("name", &Identity::name, at(16), 32 * 8, Format::kText);
    t.field("design_version", &Identity::design_version, at(48), 32, Format::kHex);
    t.field("streams", &Identity::streams, at(52), 8);
    t.field("controls", &Identity::controls, at(53), 8);
    t.field("stream_lid", &Identity::stream_lid, at(54), 16);
    t.field("stream_gid", &Identity::stream_gid, at(56), 128);
    t.field("window_size", &Identity::window_size, at(72), 64);
    t.field("fault_address", &Identity::fault_address, at(80), 64, Format::kHex);
    t.field("sent_bytes", &Identity::sent_bytes, at(88), 64);
    t.field("uptime", &Identity::uptime, at(96), 32);
    t.field("connections", &Identity::connections, at(100), 32);
    t.field("refusals", &Identity::refusals, at(104), 32);
    t.field("naks", &Identity::naks, at(108), 32);
    t.field("timeouts", &Identity::timeouts, at(112), 32);
    t.field("stalls", &Identity::stalls, at(116), 32);
    t.field("dropped_frames", &Identity::dropped_frames, at(120), 32);
    t.field("bad_packets", &Identity::bad_packets, at(124), 32);
    t.field("register_errors", &Identity::register_errors, at(128), 32);
    t.field("wrong_keys", &Identity::wrong_keys, at(132), 32);
  }
};

}  // namespace fpgacm::mad
