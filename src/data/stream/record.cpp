#include "data/stream/record.hpp"

#include "text/format.hpp"

namespace fpgacm::data {

std::vector<std::uint8_t> write_record(const mad::BufferRecord& record) {
  std::vector<std::uint8_t> bytes(mad::BufferRecord::kSize);
  static_cast<void>(
      mad::encode_at(record, bytes));  // No slot is so large that its shift does not fit.
  return bytes;
}

Result<mad::BufferRecord> read_record(Bytes private_data, std::optional<mad::BufferKind> kind) {
  const auto record = mad::find_buffer_record(private_data);
  if (!record) return Error{ErrorCode::kProtocol, "the private data holds no buffer record"};
  if (record->version != mad::kBufferRecordVersion) {
    return Error{ErrorCode::kProtocol,
                 fmt::format("the buffer record has version {}, and only {} is known",
                             record->version, mad::kBufferRecordVersion),
                 "Update fpgacm on the older side"};
  }
  if (kind && record->kind != *kind) {
    return Error{ErrorCode::kProtocol,
                 fmt::format("the buffer record is of kind {}, not {}",
                             static_cast<unsigned>(record->kind), static_cast<unsigned>(*kind))};
  }
  if (record->kind == mad::BufferKind::kMemory && record->length > ~record->address) {
    return Error{ErrorCode::kProtocol, "the buffer record runs past the end of the address space"};
  }
  return *record;
}

}  // namespace fpgacm::data
