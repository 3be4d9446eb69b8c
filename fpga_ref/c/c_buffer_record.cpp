#include "fpga_ref/c/bridge.hpp"
#include "mad/buffer_record.hpp"

using namespace fpgacm;

static_assert(FPGACM_BUFFER_RECORD_SIZE == mad::BufferRecord::kSize);

bool fpgacm_read_buffer_record(const uint8_t* data, size_t size, fpgacm_buffer* buffer) {
  const auto record = mad::find_buffer_record({data, size});
  if (!record || record->version != mad::kBufferRecordVersion ||
      record->kind != mad::BufferKind::kMemory)
    return false;
  *buffer = {record->address, record->length, record->rkey};
  return true;
}

void fpgacm_write_buffer_record(const fpgacm_buffer* buffer, uint8_t* record) {
  const auto bytes = mad::encode_buffer_record({buffer->address, buffer->rkey, buffer->length});
  std::memcpy(record, bytes.data(), bytes.size());
}
