// The public calls of a Stream and its Chunks.
#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "data/stream/budget.hpp"
#include "host/stream/connected.hpp"
#include "host/stream/wait.hpp"
#include "mad/buffer_record.hpp"
#include "os/locked_memory.hpp"

namespace fpgacm {
namespace {

Error nothing_came(Milliseconds timeout) {
  return {ErrorCode::kTimedOut, fmt::format("no data came for {} ms", timeout.count()),
          "Check that the peer is still up, and sends to our QPN from the agreed PSN"};
}

bool is_inherited(const host::IncomingStream& incoming) {
  return incoming.core().loop().is_inherited();
}

}  // namespace

std::string to_string(Gap::Cause cause) {
  switch (cause) {
    case Gap::Cause::kLost: return "lost";
    case Gap::Cause::kOverrun: return "overrun";
    case Gap::Cause::kBreak: return "break";
    case Gap::Cause::kDropped: return "dropped";
  }
  return "unknown";
}

std::string to_string(Proof proof) {
  if (proof == Proof::kWhole) return "whole";
  return proof == Proof::kUpToLastByte ? "up_to_last_byte" : "none";
}

Chunk::Chunk(Chunk&& other) noexcept
    : incoming_(std::move(other.incoming_)),
      bytes_(std::exchange(other.bytes_, {})),
      offset_(other.offset_),
      ring_offset_(other.ring_offset_),
      immediate_(other.immediate_),
      gaps_(std::move(other.gaps_)),
      batch_(std::move(other.batch_)),
      loan_(std::exchange(other.loan_, std::nullopt)),
      intact_(other.intact_) {}

Chunk& Chunk::operator=(Chunk&& other) noexcept {
  Chunk taken{std::move(other)};
  std::swap(incoming_, taken.incoming_);
  std::swap(bytes_, taken.bytes_);
  std::swap(loan_, taken.loan_);
  offset_ = taken.offset_;
  ring_offset_ = taken.ring_offset_;
  immediate_ = taken.immediate_;
  gaps_ = std::move(taken.gaps_);
  batch_ = std::move(taken.batch_);
  intact_ = taken.intact_;
  return *this;
}

Chunk::~Chunk() { give_back(); }

bool Chunk::give_back() {
  if (!loan_ || is_inherited(*incoming_)) return intact_;
  intact_ = incoming_->reader().give_back(*std::exchange(loan_, std::nullopt), bytes_.size());
  if (!intact_) incoming_->doorbell().ring(/*is_urgent=*/true);  // There is a gap to tell of.
  incoming_->follow_reader();
  return intact_;
}

Stream::Stream(std::shared_ptr<host::IncomingStream> incoming) : incoming_(std::move(incoming)) {}

Stream::Stream(Stream&& other) noexcept = default;

Stream& Stream::operator=(Stream&& other) noexcept {
  Stream taken{std::move(other)};
  std::swap(incoming_, taken.incoming_);
  return *this;
}

Stream::~Stream() {
  if (!incoming_ || is_inherited(*incoming_)) return;
  const host::Lock lock = incoming_->core().lock();
  incoming_->abandon();
}

std::optional<Result<Chunk>> Stream::take() {
  auto delivery = incoming_->reader().next();
  if (!delivery) return std::nullopt;
  incoming_->follow_reader();
  if (!*delivery) return incoming_->with_cause_of_gaps(delivery->error());
  Chunk chunk;
  if ((*delivery)->loan) chunk.incoming_ = incoming_;
  chunk.bytes_ = (*delivery)->bytes;
  chunk.offset_ = (*delivery)->offset;
  if (const auto& origin = (*delivery)->origin) {
    chunk.ring_offset_ = origin->ring_offset;
    chunk.immediate_ = origin->immediate;
  } else if (!chunk.bytes_.empty()) {
    chunk.ring_offset_ = chunk.bytes_.data() - incoming_->ring().data();
  }
  chunk.gaps_ = std::move((*delivery)->gaps);
  chunk.batch_ = std::move((*delivery)->batch);
  chunk.loan_ = (*delivery)->loan;
  return chunk;
}

Result<Chunk> Stream::next(Milliseconds timeout) {
  if (is_inherited(*incoming_)) return host::inherited_host();
  // With no worker, it is the wait that keeps the ring filling, even with chunks in hand.
  std::optional<Result<Chunk>> chunk = incoming_->has_worker() ? take() : std::nullopt;
  if (chunk) return std::move(*chunk);
  const auto has_chunk = [&] { return (chunk = take()).has_value(); };
  const auto waited = host::wait_for(std::array{incoming_.get()}, has_chunk, timeout);
  if (!waited) return waited.error();
  if (*waited) return std::move(*chunk);
  incoming_->doorbell().rearm_descriptor([&] { return ready(); });
  if (timeout <= Milliseconds{}) return nothing_came(timeout);  // Such a caller asks often.
  const host::Lock lock = incoming_->core().lock();
  return incoming_->diagnosed(nothing_came(timeout));
}

Result<> Stream::wait_connected(Milliseconds timeout) {
  if (is_inherited(*incoming_)) return host::inherited_host();
  const host::StreamReader& reader = incoming_->reader();
  const auto is_settled = [&] { return reader.status().connected || reader.is_ready(); };
  const auto waited = host::wait_for(std::array{incoming_.get()}, is_settled, timeout);
  if (!waited) return waited.error();
  const host::Lock lock = incoming_->core().lock();
  if (*waited) return incoming_->first_outcome();
  Error late = incoming_->last_attempt().value_or(Error{});
  late.code = ErrorCode::kTimedOut;
  late.cause = fmt::format("the stream has not connected within {} ms{}{}", timeout.count(),
                           late.cause.empty() ? "" : ": ", late.cause);
  return late;
}

bool Stream::ready() const { return is_inherited(*incoming_) || incoming_->reader().is_ready(); }

Result<int> Stream::descriptor() {
  if (is_inherited(*incoming_)) return host::inherited_host();
  const host::Lock lock = incoming_->core().lock();
  if (!incoming_->runs_by_itself()) {
    return Error{ErrorCode::kUnsupported,
                 "this stream moves only inside your calls, so it has no descriptor to wait on"};
  }
  const int descriptor = incoming_->doorbell().open_descriptor();
  if (descriptor < 0) return text::system_error("cannot make the stream's descriptor", errno);
  return descriptor;
}

bool Stream::ended() const { return is_inherited(*incoming_) || incoming_->reader().has_ended(); }

void Stream::stop() {
  if (is_inherited(*incoming_)) return;
  const host::Lock lock = incoming_->core().lock();
  incoming_->stop(kDefaultTimeout);
}

Result<> Stream::close(Milliseconds timeout) {
  if (is_inherited(*incoming_)) return {};
  host::Core& core = incoming_->core();
  const host::Lock lock = core.lock();
  const Time deadline = core.deadline_after(timeout);
  incoming_->stop(timeout);
  if (core.run_until([&] { return incoming_->goodbye().has_value(); }, deadline)) {
    return *incoming_->goodbye();
  }
  return core.transport().now() < deadline ? core.interruption() : host::no_drep("the peer");
}

std::optional<Result<>> Stream::outcome() const {
  return is_inherited(*incoming_) ? Result<>{} : incoming_->reader().outcome();
}

StreamStatus Stream::status() const {
  return is_inherited(*incoming_) ? StreamStatus{} : incoming_->reader().status();
}

std::vector<Counter> Stream::counters() const {
  if (is_inherited(*incoming_)) return {};
  const host::Lock lock = incoming_->core().lock();
  return incoming_->counters();
}

std::optional<ConnectionInfo> Stream::info() const {
  const host::Lock lock = incoming_->core().lock();
  return incoming_->info();
}

Peer Stream::peer() const { return incoming_->peer(); }

std::optional<Guid> Stream::guid() const {
  const std::optional<ConnectionInfo> latest = info();
  if (!latest || latest->remote_ca_guid == Guid{}) return std::nullopt;
  return latest->remote_ca_guid;
}

std::vector<std::uint8_t> Stream::private_data() const {
  const std::optional<ConnectionInfo> latest = info();
  if (!latest || latest->private_data.size() < mad::BufferRecord::kSize) return {};
  return {latest->private_data.begin() + mad::BufferRecord::kSize, latest->private_data.end()};
}

std::size_t Host::default_ring_size(std::size_t streams) const {
  const host::Lock lock = core_->lock();
  const std::optional<std::uint64_t> limit = os::locked_memory_limit();
  if (!limit || core_->transport().port().carries_data) return kDefaultRingSize;
  return data::ring_size_within(*limit, streams, kDefaultRingSize);
}

Result<Stream> Host::start_receive(const Peer& peer, const ReceiveOptions& options) {
  if (core_->loop().is_inherited()) return host::inherited_host();
  const host::Lock lock = core_->lock();
  auto incoming = host::ConnectedStream::start(core_, peer, options);
  if (!incoming) return incoming.error();
  return Stream{std::move(*incoming)};
}

Result<Stream> Host::receive(const Peer& peer) { return receive(peer, {}); }

Result<Stream> Host::receive(const Peer& peer, const ReceiveOptions& options) {
  Result<Stream> stream = start_receive(peer, options);
  if (!stream) return stream;
  if (auto connected = stream->wait_connected(); !connected) return connected.error();
  return stream;
}

Result<> Host::wait_any(std::span<Stream* const> streams, Milliseconds timeout) {
  std::vector<host::IncomingStream*> awaited;
  for (const Stream* stream : streams) {
    if (&stream->incoming_->core() != core_.get()) {
      return text::invalid_argument("one of the streams belongs to another Host");
    }
    if (!stream->ended()) awaited.push_back(stream->incoming_.get());
  }
  if (awaited.empty()) return {};
  const auto is_ready = [](host::IncomingStream* each) { return each->reader().is_ready(); };
  const auto waited = host::wait_for(
      awaited, [&] { return std::ranges::any_of(awaited, is_ready); }, timeout);
  if (!waited) return waited.error();
  return *waited ? Result<>{} : nothing_came(timeout);
}

}  // namespace fpgacm
