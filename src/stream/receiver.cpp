#include <libdeflate.h>

#include "stream/record.hpp"
#include "stream/stream.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

Error broken_stream(std::string cause) {
  return {ErrorCode::kProtocol, std::move(cause),
          "Compare the sender with the stream's description in the manual's wire formats"};
}

}  // namespace

Result<StreamReceiver> StreamReceiver::prepare(Endpoint& endpoint) {
  const auto ring = endpoint.allocate(kStreamSlots * kStreamChunk, Access::kRemoteWrite);
  if (!ring) return ring.error();
  for (std::size_t i = 0; i <= kStreamSlots; ++i) {  // One for each slot, and one for the end.
    if (const auto posted = endpoint.post_receive(0, {}); !posted) return posted.error();
  }
  return StreamReceiver{endpoint, *ring};
}

std::vector<std::uint8_t> StreamReceiver::request_data() const {
  return write_record(ring_.remote, mad::BufferKind::kMemory);
}

Result<> StreamReceiver::begin(Bytes reply_data) {
  const auto stream = read_record(reply_data, mad::BufferKind::kStream);
  if (!stream) {
    return Error{ErrorCode::kProtocol, "the peer offers no stream: " + stream.error().cause,
                 "Run it as 'fpgacm device --send FILE'"};
  }
  size_ = stream->length;
  return {};
}

Bytes StreamReceiver::bytes_of(const Completion& completion) const {
  if (completion.kind != Completion::Kind::kWritten || completion.length > kStreamChunk) return {};
  return ring_.bytes.subspan(chunks_ % kStreamSlots * kStreamChunk, completion.length);
}

Result<> StreamReceiver::take(const Completion& completion, const Sink& sink) {
  if (completion.kind == Completion::Kind::kReceived) return take_end(completion);
  if (completion.kind == Completion::Kind::kWork) {
    --credits_in_flight_;
  } else if (auto taken = take_chunk(completion, sink); !taken) {
    return taken;
  }
  // A credit covers all before it, so while the sender is slow to acknowledge, they can wait.
  if (credited_ == chunks_ || credits_in_flight_ == kStreamSlots || received_ == size_) return {};
  credited_ = chunks_;
  ++credits_in_flight_;
  return endpoint_->post({.op = Work::Op::kSend, .immediate = credited_});
}

Result<> StreamReceiver::take_chunk(const Completion& completion, const Sink& sink) {
  if (completion.immediate != chunks_) {
    return broken_stream(fmt::format("chunk {} came where chunk {} was due",
                                     completion.immediate.value_or(0), chunks_));
  }
  if (completion.length == 0 || completion.length > kStreamChunk ||
      completion.length > size_ - received_) {
    return broken_stream(fmt::format("chunk {} has {} bytes, with {} left and slots of {}", chunks_,
                                     completion.length, size_ - received_, kStreamChunk));
  }
  const Bytes chunk =
      ring_.bytes.subspan(chunks_++ % kStreamSlots * kStreamChunk, completion.length);
  crc_ = libdeflate_crc32(crc_, chunk.data(), chunk.size());
  received_ += chunk.size();
  if (auto kept = sink(chunk); !kept) return kept;
  return endpoint_->post_receive(0, {});
}

Result<> StreamReceiver::take_end(const Completion& completion) {
  if (received_ != size_) {
    return broken_stream(fmt::format("the stream ended after {} of {} bytes", received_, size_));
  }
  if (completion.immediate != crc_) {
    return broken_stream(fmt::format("the data has CRC-32 {:#010x}, but the sender's is {:#010x}",
                                     crc_, completion.immediate.value_or(0)));
  }
  done_ = true;
  return {};
}

}  // namespace fpgacm::data
