#include <libdeflate.h>

#include <algorithm>
#include <utility>

#include "stream/record.hpp"
#include "stream/stream.hpp"

namespace fpgacm::data {
namespace {

class StreamSender final : public App {
 public:
  StreamSender(Endpoint& endpoint, StreamSource source, const RemoteBuffer& ring,
               MutableBytes staging)
      : endpoint_(endpoint), source_(std::move(source)), ring_(ring), staging_(staging) {}

  Result<> start() override { return send_more(); }

  Result<> on_completion(const Completion& completion) override {
    if (completion.kind == Completion::Kind::kWork) {
      ++completed_;
      return send_more();
    }
    const std::uint32_t credit = completion.immediate.value_or(0);
    if (!completion.immediate || credit - freed_ > chunks_ - freed_) {
      return Error{ErrorCode::kProtocol, "the receiver freed a slot that was never written"};
    }
    freed_ = credit;
    if (auto posted = endpoint_.post_receive(0, {}); !posted) return posted;
    return send_more();
  }

 private:
  // A slot is free again when the receiver has emptied its copy and our WRITE has let go of ours.
  [[nodiscard]] bool has_free_slot() const {
    return chunks_ - freed_ < kStreamSlots && chunks_ - completed_ < kStreamSlots;
  }

  Result<> send_more() {
    while (sent_ < source_.size && has_free_slot()) {
      if (auto written = write_chunk(); !written) return written;
    }
    if (sent_ < source_.size || std::exchange(ended_, true)) return {};
    return endpoint_.post({.op = Work::Op::kSend, .immediate = crc_});
  }

  Result<> write_chunk() {
    const std::size_t slot = chunks_ % kStreamSlots;
    const std::size_t room = staging_.size() / kStreamSlots;
    const MutableBytes chunk =
        staging_.subspan(slot * room, std::min<std::uint64_t>(room, source_.size - sent_));
    if (auto read = source_.read(sent_, chunk); !read) return read;
    crc_ = libdeflate_crc32(crc_, chunk.data(), chunk.size());
    sent_ += chunk.size();
    return endpoint_.post({.op = Work::Op::kWrite,
                           .local = chunk,
                           .remote_address = ring_.address + slot * (ring_.length / kStreamSlots),
                           .rkey = ring_.rkey,
                           .immediate = chunks_++});
  }

  Endpoint& endpoint_;
  StreamSource source_;
  RemoteBuffer ring_;
  MutableBytes staging_;
  std::uint64_t sent_ = 0;
  std::uint32_t chunks_ = 0;  // These three wrap.
  std::uint32_t completed_ = 0;
  std::uint32_t freed_ = 0;
  std::uint32_t crc_ = 0;
  bool ended_ = false;
};

Result<OpenedApp> open_sender(Endpoint& endpoint, const RemoteBuffer& ring, StreamSource source) {
  if (endpoint.type() != QpType::kRc) return Error{ErrorCode::kUnsupported, "a stream needs RC"};
  if (ring.length < kStreamSlots) {
    return Error{ErrorCode::kProtocol, "the buffer is too small for a stream's eight slots"};
  }
  const std::size_t chunk = std::min<std::uint64_t>(ring.length / kStreamSlots, kStreamChunk);
  const auto staging = endpoint.allocate(chunk * kStreamSlots, Access::kLocal);
  if (!staging) return staging.error();
  for (std::size_t i = 0; i < kStreamSlots; ++i) {
    if (const auto posted = endpoint.post_receive(0, {}); !posted) return posted.error();
  }
  auto announcement = write_record({.length = source.size}, mad::BufferKind::kStream);
  return OpenedApp{
      std::make_unique<StreamSender>(endpoint, std::move(source), ring, staging->bytes),
      std::move(announcement)};
}

}  // namespace

AppFactory stream_sender(std::function<Result<StreamSource>()> open) {
  return [open = std::move(open)](Endpoint& endpoint, Bytes request) -> Result<OpenedApp> {
    // A peer that offers no buffer may still try the handshake.
    if (!mad::find_buffer_record(request)) return OpenedApp{};
    const auto ring = read_record(request, mad::BufferKind::kMemory);
    if (!ring) return ring.error();
    auto source = open();
    if (!source) return source.error();
    return open_sender(endpoint, *ring, std::move(*source));
  };
}

}  // namespace fpgacm::data
