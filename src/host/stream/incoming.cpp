#include "host/stream/incoming.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace fpgacm::host {

Duration duration_of(Milliseconds span) {
  return span < std::chrono::duration_cast<Milliseconds>(kNever) ? span : kNever;
}

IncomingStream::IncomingStream(std::shared_ptr<Core> core, const Peer& peer,
                               const ReceiveOptions& options, data::RingShape shape,
                               const StreamStatus& start)
    : core_(std::move(core)),
      peer_(peer),
      options_(options),
      shape_(shape),
      reader_(options, start),
      doorbell_(core_->loop().events()) {}

Result<> IncomingStream::make_ring(bool has_pages) {
  if (options_.memory.empty()) {
    own_memory_ = has_pages ? os::Mapping{shape_.size()} : os::Mapping::reserve(shape_.size());
  }
  ring_ = options_.memory.empty() ? own_memory_.bytes() : options_.memory.first(shape_.size());
  if (!ring_.empty()) return {};
  return Error{ErrorCode::kExhausted,
               fmt::format("there is no memory for a ring of {} bytes", shape_.size()),
               "Ask for a smaller one"};
}

Result<> IncomingStream::open_path() {
  if (!options_.own_thread) return {};
  auto path = core_->workers().open_path(peer_);
  if (!path) return path.error();
  path_ = std::move(*path);
  has_worker_ = path_ != nullptr;
  return {};
}

std::unique_lock<data::DataPath> IncomingStream::hold_path() const {
  return path_ ? std::unique_lock{*path_} : std::unique_lock<data::DataPath>{};
}

Result<data::Adapter*> IncomingStream::adapter() const {
  return path_ ? &path_->adapter() : core_->adapter();
}

void IncomingStream::attach(data::ChunkReceiver& receiver) {
  receiver_is_done_ = false;
  doorbell_.ring(/*is_urgent=*/true);
  if (!path_) return;
  path_->attach({&receiver, &doorbell_, [this] {
                   receiver_is_done_ = true;
                   core_->workers().wake_control();
                 }});
}

bool IncomingStream::step(data::ChunkReceiver& receiver, Time now) {
  if (path_) return receiver_is_done_;
  has_backlog_ = !receiver.catch_up(now);
  if (receiver.take_news()) doorbell_.ring(/*is_urgent=*/true);
  return receiver.outcome().has_value();
}

Time IncomingStream::next_step(const data::ChunkReceiver& receiver) const {
  if (path_) return stop_at_;
  return has_backlog_ ? Time{} : std::min(stop_at_, receiver.next_deadline());
}

void IncomingStream::tell_reader(Result<> outcome) {
  if (!outcome) failure_ = outcome.error();
  reader_.finish(std::move(outcome));
  doorbell_.ring(/*is_urgent=*/true);
}

void IncomingStream::release_queue_pair() {
  endpoint_.reset();
  exposed_ = {};
  if (std::exchange(path_, nullptr)) core_->workers().close_path(peer_);
}

void IncomingStream::hasten_credits() const {
  if (path_) path_->hasten_credits();
}

void IncomingStream::follow_reader() {
  if (has_worker_ && !reader_.has_given_up() && !(reader_.is_paused() && reader_.is_ring_free())) {
    return;
  }
  const Lock lock = core_->lock();
  pump(core_->transport().now());
}

Error IncomingStream::with_cause_of_gaps(Error verdict) const {
  const Lock lock = core_->lock();
  const bool is_diagnosed = failure_ && failure_->cause == verdict.cause;
  if (is_diagnosed || verdict.code != ErrorCode::kIncomplete) return verdict;
  return core_->port_health().diagnosed(std::move(verdict), port_before_);
}

Error IncomingStream::no_data() const {
  return diagnosed({ErrorCode::kIncomplete, "the board was connected, but no byte came from it",
                    "Check that it was started, and sends to our QPN from the agreed PSN"});
}

Error IncomingStream::diagnosed(Error failure, bool may_guess) const {
  if (!info_ || !endpoint_) return failure;
  if (endpoint_->verbs() != nullptr)
    return core_->port_health().diagnosed(std::move(failure), port_before_);
  const auto held = hold_path();
  const Gid& peer = info_->qp.path.remote_gid;
  judge::Findings dropped = core_->transport().dropped_from(peer);
  if (path_ && path_->port() != nullptr) {
    for (const judge::Finding& each : path_->port()->dropped_from(peer).findings) {
      if (std::ranges::count(dropped.findings, each.code, &judge::Finding::code) == 0) {
        dropped.findings.push_back(each);
      }
    }
  }
  auto stall = endpoint_->why_stalled(
      std::min<std::uint64_t>(shape_.slot_size, reader_.status().size.value_or(UINT64_MAX)));
  if (stall && stall->count == 0) {
    if (!may_guess || !has_handshake() || !dropped.findings.empty())
      return port::blame_drops(std::move(failure), dropped);
    if (!failure.next_step.empty()) stall->fix = failure.next_step + ". Or else: " + stall->fix;
  }
  if (stall) dropped.fault(*stall);
  return port::blame_drops(std::move(failure), dropped);
}

Result<> IncomingStream::first_outcome() const {
  return info_ ? Result<>{} : failure_.value_or(cancelled());
}

std::vector<Counter> IncomingStream::counters() const {
  const StreamStatus now = reader_.status();
  std::vector<Counter> counters{{"stream.bytes", now.bytes},
                                {"stream.gaps", now.gaps},
                                {"stream.lost_bytes", now.lost_bytes},
                                {"stream.breaks", now.breaks},
                                {"stream.duplicates", reader_.duplicates()},
                                {"ring.size", now.ring_size},
                                {"ring.fill", now.ring_fill},
                                {"ring.high_water", now.ring_high_water}};
  if (now.has_frames) {
    counters.insert(counters.end(), {{"stream.frames", now.frames},
                                     {"stream.dropped_frames", now.dropped_frames},
                                     {"stream.lost_frames", now.lost_frames}});
  }
  for (const auto& [name, value] : queue_pair_counts()) counters.push_back({name, value});
  return counters;
}

}  // namespace fpgacm::host
