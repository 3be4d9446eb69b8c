#include "fpga_ref/c/record.hpp"

using namespace fpgacm;

static_assert(FPGACM_BUFFER_RECORD_SIZE == mad::BufferRecord::kSize);

bool fpgacm_read_buffer_record(const uint8_t* data, size_t size, fpgacm_buffer* buffer) {
  const auto record = c::known_record({data, size});
  if (!record || record->kind != mad::BufferKind::kMemory) return false;
  *buffer = {record->address, record->length, record->rkey};
  return true;
}

void fpgacm_write_buffer_record(const fpgacm_buffer* buffer, uint8_t* record) {
  const auto bytes = mad::encode_buffer_record({buffer->address, buffer->rkey, buffer->length});
  std::memcpy(record, bytes.data(), bytes.size());
}

bool fpgacm_read_record(const uint8_t* data, size_t size, fpgacm_record* record) {
  const auto ours = c::known_record({data, size});
  if (ours) *record = c::record_of(*ours);
  return ours.has_value();
}

bool fpgacm_write_record(const fpgacm_record* record, uint8_t* bytes) {
  const int has_flags =
      record->kind == FPGACM_RECORD_STREAM ? record->slot_shift & FPGACM_HAS_FLAGS : 0;
  const mad::BufferRecord ours{.kind = static_cast<mad::BufferKind>(record->kind),
                               .stream_version = record->stream_version,
                               .free_running = record->free_running,
                               .has_flags = has_flags != 0,
                               .slot_shift = static_cast<uint8_t>(record->slot_shift - has_flags),
                               .address = record->buffer.address,
                               .length = record->buffer.length,
                               .rkey = record->buffer.rkey};
  return static_cast<bool>(mad::encode_at(ours, {bytes, mad::BufferRecord::kSize}));
}
