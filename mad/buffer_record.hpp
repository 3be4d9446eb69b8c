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
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  std::uint32_t rkey = 0;

  static constexpr void layout(auto& t) {
    t.field("zero", &BufferRecord::zero, at(0), 16);
    t.field("magic", &BufferRecord::magic, at(2), 16, Format::kHex);
    t.field("version", &BufferRecord::version, at(4), 8);
    t.field("kind", &BufferRecord::kind, at(5), 8);
    t.reserved(at(6), 16);
    t.field("address", &BufferRecord::address, at(8), 64, Format::kHex);
    t.field("length", &BufferRecord::length, at(16), 64);
    t.field("rkey", &BufferRecord::rkey, at(24), 32, Format::kHex);
  }
};

constexpr Octets<BufferRecord::kSize> encode_buffer_record(const RemoteBuffer& buffer,
                                                           BufferKind kind = BufferKind::kMemory) {
  Octets<BufferRecord::kSize> bytes{};
  const BufferRecord record{
      .kind = kind, .address = buffer.address, .length = buffer.length, .rkey = buffer.rkey};
  static_cast<void>(encode(record, std::span{bytes}));  // Each member is as wide as its field.
  return bytes;
}

/// The record that `private_data` starts with, of any version.
constexpr std::optional<BufferRecord> find_buffer_record(Bytes private_data) {
  if (private_data.size() < BufferRecord::kSize) return std::nullopt;
  const auto record = decode_at<BufferRecord>(private_data);
  if (record.zero != 0 || record.magic != kBufferRecordMagic) return std::nullopt;
  return record;
}

}  // namespace fpgacm::mad
