// Between the C API's record and ours.
#pragma once

#include "fpga_ref/c/bridge.hpp"
#include "mad/buffer_record.hpp"

namespace fpgacm::c {

inline fpgacm_record record_of(const mad::BufferRecord& ours) {
  return {{ours.address, ours.length, ours.rkey},
          static_cast<uint8_t>(ours.kind),
          ours.stream_version,
          ours.free_running,
          ours.slot_shift};
}

inline std::optional<mad::BufferRecord> known_record(Bytes private_data) {
  const std::optional<mad::BufferRecord> record = mad::find_buffer_record(private_data);
  if (record && record->version == mad::kBufferRecordVersion) return record;
  return std::nullopt;
}

}  // namespace fpgacm::c
