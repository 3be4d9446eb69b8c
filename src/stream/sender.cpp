#include "stream/sender.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "stream/record.hpp"

namespace fpgacm::data {
namespace {

// Whatever ring a peer offers, these bound what we allocate for it.
constexpr std::size_t kLargestChunk = std::size_t{4} << 20U;
constexpr std::size_t kLargestVersion1Chunk = std::size_t{64} << 10U;
constexpr std::size_t kMostStaging = std::size_t{16} << 20U;
/// Below the depth of a queue pair's send queue.
constexpr std::size_t kMostBuffers = 60;
/// An adapter's memory is locked, and its round trip is short.
constexpr std::size_t kMostLockedBuffers = 8;
constexpr unsigned kCreditReceives = 8;

/// How long a chunk that is not full waits for more.
constexpr Duration kLinger = std::chrono::milliseconds{2};
/// How far a paced sender may catch up after it was held back.
constexpr Duration kLongestBurst = std::chrono::milliseconds{5};
/// Nothing acknowledges the end on UC, so it goes more than once.
constexpr unsigned kUnreliableEnds = 3;

}  // namespace

Result<std::unique_ptr<StreamSender>> StreamSender::open(Endpoint& endpoint, Bytes request,
                                                         std::unique_ptr<Source> source,
                                                         std::uint64_t rate) {
  const auto record = read_record(request, mad::BufferKind::kMemory);
  if (!record) return record.error();
  if (const char* fault = ref::StreamSender::find_fault(*record, endpoint.type())) {
    return Error{ErrorCode::kUnsupported, fault};
  }
  const ref::StreamSender ring{*record, endpoint.type()};
  // It would take such a stream, but call its end a failure and delete the file.
  if (ring.is_version_1() && !source->size() && !source->is_endless()) {
    return Error{ErrorCode::kUnsupported,
                 "this stream's length is not known, and a receiver of version 1 needs it"};
  }
  std::unique_ptr<StreamSender> sender{new StreamSender{endpoint, ring, std::move(source), rate}};
  if (auto prepared = sender->prepare(); !prepared) return prepared.error();
  return sender;
}

StreamSender::StreamSender(Endpoint& endpoint, const ref::StreamSender& ring,
                           std::unique_ptr<Source> source, std::uint64_t rate)
    : endpoint_(endpoint),
      ring_(ring),
      source_(std::move(source)),
      rate_(rate),
      ends_left_(endpoint.type() == QpType::kUc ? kUnreliableEnds : 1) {}

Result<> StreamSender::prepare() {
  buffer_size_ = std::min<std::uint64_t>(
      ring_.slot_size(), ring_.is_version_1() ? kLargestVersion1Chunk : kLargestChunk);
  buffers_ =
      std::min<std::uint64_t>({ring_.slots(), kMostStaging / buffer_size_,
                               endpoint_.verbs() != nullptr ? kMostLockedBuffers : kMostBuffers});
  const auto staging = endpoint_.allocate(buffers_ * buffer_size_, Access::kLocal);
  if (!staging) return staging.error();
  staging_ = staging->bytes;
  for (unsigned i = 0; i < kCreditReceives; ++i) {
    if (auto posted = endpoint_.post_receive(0, {}); !posted) return posted;
  }
  return {};
}

std::vector<std::uint8_t> StreamSender::announcement() const {
  return write_record(ring_.announcement(source_->size().value_or(mad::kUnknownLength)));
}

Result<> StreamSender::on_completion(const Completion& completion) {
  if (completion.kind == Completion::Kind::kWork) {
    --in_flight_;
    return {};
  }
  if (!completion.immediate || !ring_.take_credit(*completion.immediate)) {
    return Error{ErrorCode::kProtocol, "the receiver freed a slot that was never written"};
  }
  return endpoint_.post_receive(0, {});
}

Result<> StreamSender::on_turn(Time now) {
  next_turn_ = kNever;
  starved_ = false;
  while (in_flight_ < buffers_ && ends_left_ > 0) {
    if (auto filled = fill(now); !filled) return filled;
    const bool at_end = filled_ == 0 && source_->ended();
    if (const Time due = at_end ? now : when_to_send(); due > now) {
      next_turn_ = due;
      break;
    }
    if (rate_ > 0) {
      const std::chrono::duration<double> takes{static_cast<double>(filled_) /
                                                static_cast<double>(rate_)};
      paced_until_ =
          std::max(paced_until_, now - kLongestBurst) + std::chrono::round<Duration>(takes);
    }
    if (auto sent = at_end ? send_end() : send_chunk(); !sent) return sent;
  }
  return {};
}

Result<> StreamSender::fill(Time now) {
  if (filled_ == 0) first_byte_at_ = now;
  while (filled_ < capacity() && !source_->ended()) {
    const auto count = source_->read(buffer().subspan(ring_.header_size() + filled_));
    if (!count) return count.error();
    starved_ = *count == 0 && !source_->ended();
    if (starved_) break;
    filled_ += *count;
  }
  return {};
}

Time StreamSender::when_to_send() const {
  if (filled_ == 0 || !ring_.has_free_slot()) return kNever;
  if (filled_ == capacity() || source_->ended()) return paced_until_;
  // A short chunk takes a whole slot. So once the reader falls behind, only full ones go, and the
  // whole of the ring's memory absorbs its stall.
  if (ring_.slots_in_use() > ring_.slots() / mad::kCreditShare) return kNever;
  return std::max(paced_until_, after(first_byte_at_, kLinger));
}

Result<> StreamSender::send_chunk() {
  const MutableBytes chunk = buffer().first(ring_.header_size() + std::exchange(filled_, 0));
  const bool will_send_crc = !ring_.runs_free() && !source_->is_endless();
  if (will_send_crc) crc_ = libdeflate_crc32(crc_, chunk.data(), chunk.size());
  return post(ring_.write(chunk));
}

Result<> StreamSender::send_end() {
  --ends_left_;
  return ring_.runs_free() ? send_chunk() : post({.op = Work::Op::kSend, .immediate = crc_});
}

Result<> StreamSender::post(const Work& work) {
  ++in_flight_;
  next_buffer_ = (next_buffer_ + 1) % buffers_;
  return endpoint_.post(work);
}

MutableBytes StreamSender::buffer() const {
  return staging_.subspan(next_buffer_ * buffer_size_, buffer_size_);
}

AppFactory stream_sender(SourceFactory sources, std::uint64_t rate) {
  return
      [sources = std::move(sources), rate](Endpoint& endpoint, Bytes request) -> Result<OpenedApp> {
        // A peer that offers no buffer may still try the handshake.
        if (!mad::find_buffer_record(request)) return OpenedApp{};
        auto source = sources();
        if (!source) return source.error();
        auto sender = StreamSender::open(endpoint, request, std::move(*source), rate);
        if (!sender) return sender.error();
        std::vector<std::uint8_t> announcement = (*sender)->announcement();
        return OpenedApp{std::move(*sender), std::move(announcement)};
      };
}

}  // namespace fpgacm::data
