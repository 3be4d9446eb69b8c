// Our own record for private data: where the peer may read or write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/work.hpp>

#include "mad/field.hpp"

namespace fpgacm::mad {

inline constexpr std::uint16_t kBufferRecordMagic = 0x4652;  // "FR"
inline constexpr std::uint8_t kBufferRecordVersion = 1;

inline constexpr std::uint8_t kStreamVersion = 2;
inline constexpr std::uint64_t kUnknownLength = ~std::uint64_t{0};
inline constexpr std::size_t kLeastSlots = 8;
inline constexpr unsigned kLeastSlotShift = 8;
/// A receiver sends a credit at the latest when it has freed one part in this many of its ring.
inline constexpr std::size_t kCreditShare = 8;
/// A sender keeps this many receives posted, for credits and probes.
inline constexpr unsigned kSenderReceives = 8;

/// What a sender says of its stream.
namespace stream_flag {
inline constexpr std::uint32_t kPacked = 1U << 0U;  ///< Chunks abut, and credits count bytes.
inline constexpr std::uint32_t kFrames = 1U << 1U;  ///< The bytes are fragments of frames.
/// A receiver refuses a stream that has one of these which it does not know, and ignores the rest.
inline constexpr std::uint32_t kMustBeKnown = 0xffff;
inline constexpr std::uint32_t kNoCrc = 1U << 16U;
inline constexpr std::uint32_t kAnswersProbes = 1U << 17U;
}  // namespace stream_flag

enum class BufferKind : std::uint8_t {
  kMemory = 0,
  kStream = 1,  ///< No memory: the sender is about to stream `length` bytes.
};

/// The two leading zero bytes keep Linux from taking it for an IP CM header.
struct BufferRecord {
  static constexpr const char* kName = "BUFFER_RECORD";
  static constexpr std::size_t kSize = 28;

  std::uint16_t zero = 0;
  std::uint16_t magic = kBufferRecordMagic;
  std::uint8_t version = kBufferRecordVersion;
  BufferKind kind{};
  std::uint8_t stream_version = 0;  ///< 0 where the memory is no ring.
  bool free_running = false;        ///< Of a ring, a wish; of a stream, a fact.
  bool takes_flags = false;         ///< Of a ring.
  bool has_flags = false;           ///< Of a stream: `rkey` holds them, and `slot_shift` counts.
  std::uint8_t slot_shift = 0;      ///< No chunk has more than 2^n bytes.
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  std::uint32_t rkey = 0;

  [[nodiscard]] constexpr std::uint32_t flags() const { return has_flags ? rkey : 0; }

  static constexpr void layout(auto& t) {
    t.field("zero", &BufferRecord::zero, at(0), 16);
    t.field("magic", &BufferRecord::magic, at(2), 16, Format::kHex);
    t.field("version", &BufferRecord::version, at(4), 8);
    t.field("kind", &BufferRecord::kind, at(5), 8);
    t.field("stream_version", &BufferRecord::stream_version, at(6), 8);
    t.field("free_running", &BufferRecord::free_running, at(7), 1);
    t.field("takes_flags", &BufferRecord::takes_flags, at(7, 1), 1);
    t.field("has_flags", &BufferRecord::has_flags, at(7, 2), 1);
    t.field("slot_shift", &BufferRecord::slot_shift, at(7, 3), 5);
    t.field("address", &BufferRecord::address, at(8), 64, Format::kHex);
    t.field("length", &BufferRecord::length, at(16), 64);
    t.field("rkey", &BufferRecord::rkey, at(24), 32, Format::kHex);
  }
};

constexpr Octets<BufferRecord::kSize> encode_buffer_record(const RemoteBuffer& buffer) {
  Octets<BufferRecord::kSize> bytes{};
  const BufferRecord record{
      .address = buffer.address, .length = buffer.length, .rkey = buffer.rkey};
  static_cast<void>(encode(record, std::span{bytes}));  // Each of these is as wide as its field.
  return bytes;
}

/// How far a chunk at `place` moves a packed stream on: its length, and with it what is left of the
/// ring if the longest chunk would not fit there.
constexpr std::uint64_t packed_span(std::uint64_t place, std::uint64_t length,
                                    std::uint64_t longest, std::uint64_t ring_size) {
  return ring_size - place - length < longest ? ring_size - place : length;
}

/// The record that `private_data` starts with, of any version.
constexpr std::optional<BufferRecord> find_buffer_record(Bytes private_data) {
  if (private_data.size() < BufferRecord::kSize) return std::nullopt;
  const auto record = decode_at<BufferRecord>(private_data);
  if (record.zero != 0 || record.magic != kBufferRecordMagic) return std::nullopt;
  return record;
}

}  // namespace fpgacm::mad
