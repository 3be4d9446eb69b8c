// Between the C API's record and ours.
#pragma once

#include "fpga_ref/c/bridge.hpp"
#include "mad/buffer_record.hpp"

namespace fpgacm::c {

// Flags have no member of their own in C, so firmware that fills in or copies a record member by
// member can neither set them by accident nor leave them behind.
inline fpgacm_record record_of(const mad::BufferRecord& ours) {
  const bool has_flags = ours.kind == mad::BufferKind::kStream && ours.has_flags;
  return {{ours.address, ours.length, ours.rkey},
          static_cast<uint8_t>(ours.kind),
          ours.stream_version,
          ours.free_running,
          static_cast<uint8_t>(ours.slot_shift | (has_flags ? FPGACM_HAS_FLAGS : 0))};
}

inline std::optional<mad::BufferRecord> known_record(Bytes private_data) {
  const std::optional<mad::BufferRecord> record = mad::find_buffer_record(private_data);
  if (record && record->version == mad::kBufferRecordVersion) return record;
  return std::nullopt;
}

}  // namespace fpgacm::c
