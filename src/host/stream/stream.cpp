// The public calls of a Stream and its Chunks.
#include <algorithm>
#include <utility>

#include <fpgacm/stream.hpp>

#include "host/api/access.hpp"
#include "host/stream/inflow.hpp"

namespace fpgacm {
namespace {

Error nothing_came(const host::Core& core, Time deadline, Milliseconds timeout) {
  if (core.transport().now() < deadline) return core.interruption();
  return {ErrorCode::kTimedOut, fmt::format("no data came for {} ms", timeout.count()),
          "Check that the peer is still up, and sends to our QPN from the agreed PSN"};
}

}  // namespace

std::string to_string(Gap::Cause cause) {
  switch (cause) {
    case Gap::Cause::kLost: return "lost";
    case Gap::Cause::kOverrun: return "overrun";
    case Gap::Cause::kBreak: return "break";
  }
  return "unknown";
}

Chunk::Chunk(Chunk&& other) noexcept { *this = std::move(other); }

Chunk& Chunk::operator=(Chunk&& other) noexcept {
  if (this == &other) return *this;
  give_back();
  inflow_ = std::move(other.inflow_);
  bytes_ = std::exchange(other.bytes_, {});
  offset_ = other.offset_;
  gaps_ = std::move(other.gaps_);
  lent_ = std::exchange(other.lent_, std::nullopt);
  intact_ = other.intact_;
  return *this;
}

Chunk::~Chunk() { give_back(); }

bool Chunk::give_back() {
  if (!lent_) return intact_;
  const host::Turn turn = inflow_->core().turn();
  intact_ = inflow_->give_back(*std::exchange(lent_, std::nullopt), offset_, bytes_.size());
  return intact_;
}

Stream::Stream(std::shared_ptr<host::Inflow> inflow) : inflow_(std::move(inflow)) {}

Stream::Stream(Stream&& other) noexcept = default;

Stream& Stream::operator=(Stream&& other) noexcept {
  Stream taken{std::move(other)};
  std::swap(inflow_, taken.inflow_);
  return *this;
}

Stream::~Stream() {
  if (!inflow_) return;
  const host::Turn turn = inflow_->core().turn();
  inflow_->abandon();
}

Result<Chunk> Stream::next(Milliseconds timeout) {
  host::Core& core = inflow_->core();
  const host::Turn turn = core.turn();
  const Time deadline = core.deadline_after(timeout);
  for (;;) {
    // Serving first, even with chunks in hand, is what sends the credits and keeps the ring
    // filling.
    if (!core.run_until([&] { return inflow_->is_ready(); }, deadline)) {
      const Error why = nothing_came(core, deadline, timeout);
      // A caller that only looks in, with no wait, does so often.
      return why.code == ErrorCode::kTimedOut && timeout > Milliseconds{} ? inflow_->diagnosed(why)
                                                                          : why;
    }
    if (auto chunk = inflow_->next()) return std::move(*chunk);
  }
}

bool Stream::ready() const {
  const host::Turn turn = inflow_->core().turn();
  return inflow_->is_ready();
}

bool Stream::ended() const {
  const host::Turn turn = inflow_->core().turn();
  return inflow_->has_ended();
}

void Stream::stop() {
  const host::Turn turn = inflow_->core().turn();
  inflow_->stop(kDefaultTimeout);
}

Result<> Stream::close(Milliseconds timeout) {
  host::Core& core = inflow_->core();
  const host::Turn turn = core.turn();
  const Time deadline = core.deadline_after(timeout);
  inflow_->stop(timeout);
  if (core.run_until([&] { return inflow_->goodbye().has_value(); }, deadline)) {
    return *inflow_->goodbye();
  }
  return core.transport().now() < deadline ? core.interruption() : host::no_drep("the peer");
}

StreamStatus Stream::status() const {
  const host::Turn turn = inflow_->core().turn();
  return inflow_->status();
}

std::vector<Counter> Stream::counters() const {
  const host::Turn turn = inflow_->core().turn();
  return inflow_->counters();
}

std::optional<ConnectionInfo> Stream::info() const {
  const host::Turn turn = inflow_->core().turn();
  return inflow_->info();
}

Error host::Access::diagnosed(const Stream& stream, Error failure) {
  const host::Turn turn = stream.inflow_->core().turn();
  return stream.inflow_->diagnosed(std::move(failure));
}

Result<Stream> Host::start_receive(const Peer& peer, const ReceiveOptions& options) {
  const host::Turn turn = core_->turn();
  auto inflow = host::Inflow::start(core_, peer, options);
  if (!inflow) return inflow.error();
  return Stream{std::move(*inflow)};
}

Result<Stream> Host::receive(const Peer& peer) { return receive(peer, {}); }

Result<Stream> Host::receive(const Peer& peer, const ReceiveOptions& options) {
  const host::Turn turn = core_->turn();
  Result<Stream> stream = start_receive(peer, options);
  if (!stream) return stream;
  const host::Inflow& inflow = *stream->inflow_;
  if (!core_->run_until([&] { return inflow.first_outcome().has_value(); })) {
    return core_->interruption();
  }
  if (const Result<> outcome = *inflow.first_outcome(); !outcome) return outcome.error();
  return stream;
}

Result<> Host::wait_any(std::span<Stream* const> streams, Milliseconds timeout) {
  const host::Turn turn = core_->turn();
  const auto is_foreign = [&](const Stream* stream) {
    return &stream->inflow_->core() != core_.get();
  };
  if (std::ranges::any_of(streams, is_foreign)) {
    return text::invalid_argument("one of the streams belongs to another Host");
  }
  const auto has_news = [](const Stream* stream) {
    return stream->inflow_->is_ready() && !stream->inflow_->has_ended();
  };
  const auto has_ended = [](const Stream* stream) { return stream->inflow_->has_ended(); };
  const auto done = [&] {
    return std::ranges::any_of(streams, has_news) || std::ranges::all_of(streams, has_ended);
  };
  const Time deadline = core_->deadline_after(timeout);
  if (core_->run_until(done, deadline)) return {};
  return nothing_came(*core_, deadline, timeout);
}

}  // namespace fpgacm
