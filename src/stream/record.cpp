#include "stream/record.hpp"

#include "text/format.hpp"

namespace fpgacm::data {

std::vector<std::uint8_t> write_record(const RemoteBuffer& buffer, mad::BufferKind kind) {
  const auto bytes = mad::encode_buffer_record(buffer, kind);
  return {bytes.begin(), bytes.end()};
}

Result<RemoteBuffer> read_record(Bytes private_data, std::optional<mad::BufferKind> kind) {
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
  if (record->length > ~record->address) {
    return Error{ErrorCode::kProtocol, "the buffer record runs past the end of the address space"};
  }
  return RemoteBuffer{record->address, record->rkey, record->length};
}

}  // namespace fpgacm::data
