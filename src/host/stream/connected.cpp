#include "host/stream/connected.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "data/stream/budget.hpp"
#include "data/stream/record.hpp"
#include "host/api/access.hpp"
#include "os/fork.hpp"

namespace fpgacm::host {
namespace {

// The wait between attempts to reconnect doubles, from the first of these to the second.
constexpr Duration kFirstBackOff = std::chrono::milliseconds{100};
constexpr Duration kLongestBackOff = std::chrono::seconds{5};

bool wants_to_run_free(const ReceiveOptions& options) {
  return options.free_running || options.connect.qp_type == QpType::kUc;
}

Result<data::RingShape> check_receive(const ReceiveOptions& options) {
  if (auto limit = check_max_bytes(options); !limit) return limit.error();
  const QpOptions& qp = options.connect.qp;
  if (qp.queue_pair || qp.verbs_qp != nullptr || qp.handshake_only) {
    return text::invalid_argument("a stream makes its own queue pair");
  }
  if (options.connect.qp_type == QpType::kXrc) {
    return text::invalid_argument("a stream needs an RC or UC queue pair");
  }
  if (qp.liveness && qp.liveness < Milliseconds{1})
    return text::invalid_argument("liveness must be at least 1 ms");
  if (options.dma_buf >= 0 && options.memory.empty() && options.ring_size == 0) {
    return text::invalid_argument("dma_buf needs ring_size, or memory: a mapping of it");
  }
  return data::RingShape::of(options.memory.empty() ? options.ring_size : options.memory.size(),
                             options.slot_size, wants_to_run_free(options));
}

/// A board that is off, is booting or has another host can be the cause.
bool may_pass(const Error& failure) {
  return failure.code != ErrorCode::kInvalidArgument && failure.code != ErrorCode::kUnsupported &&
         failure.code != ErrorCode::kPermissionDenied && failure.code != ErrorCode::kCmClassTaken;
}

}  // namespace

// Only the driver knows how much is locked already, so the way to learn what fits is to try.
Result<std::shared_ptr<ConnectedStream>> ConnectedStream::start(const std::shared_ptr<Core>& core,
                                                                const Peer& peer,
                                                                ReceiveOptions options) {
  if (options.ring_size != 0 || !options.memory.empty() || options.dma_buf >= 0)
    return start_sized(core, peer, options);
  for (options.ring_size = kDefaultRingSize;; options.ring_size /= 2) {
    auto stream = start_sized(core, peer, options);
    const bool may_fit_smaller = !stream && stream.error().code == ErrorCode::kExhausted &&
                                 !core->transport().port().carries_data &&
                                 options.ring_size > kSmallestRing &&
                                 options.ring_size / 2 >= options.slot_size * mad::kLeastSlots;
    if (!may_fit_smaller) return stream;
    core->log()("trying a smaller ring than {} bytes, since {}", options.ring_size,
                stream.error().cause);
  }
}

Result<std::shared_ptr<ConnectedStream>> ConnectedStream::start_sized(
    std::shared_ptr<Core> core, const Peer& peer, const ReceiveOptions& options) {
  const auto shape = check_receive(options);
  if (!shape) return shape.error();
  const auto stream = os::share_in_this_process(std::unique_ptr<ConnectedStream>{
      new ConnectedStream{std::move(core), peer, options, *shape}});
  if (auto made = stream->prepare_ring(); !made) return made.error();
  if (auto opened = stream->open_path(); !opened) return opened.error();
  if (auto started = stream->connect(); !started) {
    stream->abandon();
    return started.error();
  }
  stream->core_->add_pump(*stream, options.own_thread);
  return stream;
}

ConnectedStream::ConnectedStream(std::shared_ptr<Core> core, const Peer& peer,
                                 const ReceiveOptions& options, data::RingShape shape)
    : IncomingStream(std::move(core), peer, options, shape, {.ring_size = shape.size()}),
      back_off_(kFirstBackOff) {
  // The receiver keeps this watch, since how it can depends on the sender's answer.
  const auto asked = std::exchange(options_.connect.qp.liveness, std::nullopt);
  liveness_ = {duration_of(asked.value_or(options_.connect.timeout)), asked || options_.reconnect};
}

Result<> ConnectedStream::prepare_ring() {
  const bool has_adapter = !core_->transport().port().carries_data;
  is_in_dma_buf_ = options_.dma_buf >= 0 && has_adapter;
  if (is_in_dma_buf_ && wants_to_run_free(options_)) return data::cannot_run_free_in_dma_buf();
  if (options_.dma_buf >= 0 && !has_adapter && options_.memory.empty()) {
    return Error{ErrorCode::kUnsupported, "only an adapter can fill a dma-buf that has no mapping",
                 "Give a mapping of it as the ring's memory"};
  }
  return make_ring(!is_in_dma_buf_);
}

Result<> ConnectedStream::connect() {
  earlier_counts_ = queue_pair_counts();
  receiver_.reset();
  connection_.reset();
  endpoint_.reset();

  auto endpoint = make_receiver();
  if (!endpoint) return endpoint.error();
  endpoint_ = std::move(*endpoint);
  ConnectOptions options = options_.connect;
  const auto record = data::write_record(receiver_->offer(wants_to_run_free(options_)));
  options.private_data.insert(options.private_data.begin(), record.begin(), record.end());
  options.qp.queue_pair = Access::queue_pair(core_, endpoint_);
  auto connection = Access::host(core_).start_connect(peer_, options_.service, options);
  if (!connection) return connection.error();
  connection_ = std::move(*connection);
  session().quiet = true;
  if (holds_connections_) session().rtu = Session::Rtu::kToHold;
  session().liveness = liveness_.limit;
  core_->sessions().withdraw_events(session());
  phase_ = Phase::kConnecting;
  return {};
}

Result<std::shared_ptr<data::Endpoint>> ConnectedStream::make_receiver() {
  const auto held = hold_path();
  const auto maker = adapter();
  if (!maker) return maker.error();
  const data::Depths depths = data::stream_depths(ring_.size(), (*maker)->limits());
  auto endpoint = (*maker)->create(options_.connect.qp_type, Role::kActive, depths);
  if (!endpoint) return endpoint;
  // To pin a large ring takes long, so the next connection keeps its registration.
  if (!exposed_.registration) {
    auto ring = (*endpoint)->expose(ring_, fpgacm::Access::kRemoteWrite,
                                    {{options_.dma_buf, options_.dma_buf_offset}});
    if (!ring) return ring.error();
    exposed_ = std::move(*ring);
  }
  auto receiver = data::StreamReceiver::open(**endpoint, exposed_, shape_, depths.receive);
  if (!receiver) return receiver.error();
  receiver_ = std::move(*receiver);
  if (is_in_dma_buf_) receiver_->never_read_ring();
  return path_ ? path_->share(std::move(*endpoint)) : std::move(*endpoint);
}

void ConnectedStream::pump(Time now) {
  if (phase_ == Phase::kOver) return;
  if (core_->port_is_gone() || reader_.has_given_up()) {
    if (phase_ == Phase::kFlowing) static_cast<void>(take_back_receiver());
    return finish(reader_.has_given_up() ? Result<>{} : core_->interruption());
  }
  if (now >= stop_at_) stop(options_.connect.timeout);
  if (phase_ == Phase::kBackingOff && now >= retry_at_ && reader_.is_ring_free() && !connect()) {
    back_off(now);
  }
  if (phase_ == Phase::kConnecting) await_handshake(now);
  if (phase_ == Phase::kFlowing) flow(now);
}

Time ConnectedStream::next_deadline() const {
  if (phase_ == Phase::kOver) return kNever;
  if (phase_ == Phase::kBackingOff && reader_.is_ring_free()) return std::min(stop_at_, retry_at_);
  return phase_ == Phase::kFlowing ? next_step(*receiver_) : stop_at_;
}

void ConnectedStream::await_handshake(Time now) {
  const bool is_held = held().has_value();
  if (!is_held_.exchange(is_held) && is_held) doorbell_.ring(/*is_urgent=*/true);
  if (session().state == Connection::State::kConnecting) return;
  if (!session().was_established) {
    return retry_or_finish(session().error.value_or(cancelled()), now);
  }
  if (auto begun = begin(now); !begun) finish(begun);
}

void ConnectedStream::retry_or_finish(Error failure, Time now) {
  if (!info_ && !(options_.reconnect && may_pass(failure))) return finish(std::move(failure));
  // Or one board that never comes would keep a run of a set length from ending.
  if (!info_ && options_.duration) stop_at_ = after(started_at_, duration_of(*options_.duration));
  last_attempt_ = std::move(failure);
  back_off(now);
}

void ConnectedStream::hold_connections() {
  holds_connections_ = true;
  if (phase_ == Phase::kConnecting) session().rtu = Session::Rtu::kToHold;
}

std::optional<HeldConnection> ConnectedStream::held() const {
  if (phase_ != Phase::kConnecting || session().state != Connection::State::kConnecting ||
      session().rtu != Session::Rtu::kHeld) {
    return std::nullopt;
  }
  const auto record = data::read_record(session().info.private_data, mad::BufferKind::kStream);
  return HeldConnection{session().id, session().info.remote_ca_guid,
                        record && record->length == mad::kUnknownLength};
}

void ConnectedStream::release(const HeldConnection& connection, const Result<>& leave) {
  if (!held() || session().id != connection.id) return;
  session().rtu = Session::Rtu::kAtOnce;
  if (leave) {
    (*core_->driver())->confirm(session());
  } else {
    core_->fail(session(), leave.error());
  }
  pump(core_->transport().now());
}

Result<> ConnectedStream::begin(Time now) {
  const auto held = hold_path();
  auto ring = receiver_->begin(session().info.private_data, liveness_, now);
  if (!ring) return ring.error();
  if (is_in_dma_buf_ && (*ring)->terms().has_frames) {
    return Error{ErrorCode::kUnsupported,
                 "the stream is of frames, whose headers we cannot read in a dma-buf",
                 "Use a ring in the host's memory"};
  }
  if (!info_ && options_.duration) stop_at_ = after(now, duration_of(*options_.duration));
  info_ = session().info;
  port_before_ = std::exchange(session().port_before, nullptr);  // From here on, we diagnose.
  back_off_ = kFirstBackOff;
  last_attempt_.reset();
  phase_ = Phase::kFlowing;
  began_at_ = now;
  reader_.begin(std::move(*ring));
  attach(*receiver_);
  return {};
}

void ConnectedStream::flow(Time now) {
  if (step(*receiver_, now) || session().state != Connection::State::kEstablished) {
    end_connection(take_back_receiver(), now);
  }
}

/// Gives the connection's outcome.
Result<> ConnectedStream::take_back_receiver() {
  const auto held = hold_path();
  if (path_) path_->detach(*receiver_);
  const bool was_closed = session().state != Connection::State::kEstablished;
  // Until the board has the DREQ it goes on sending, and we must not acknowledge what we drop. But
  // after the end of a reliable stream it may still need that acknowledged again.
  if (!receiver_->ring().end() || endpoint_->type() != QpType::kRc) endpoint_->stop();
  receiver_->drain();
  has_had_data_ |= receiver_->ring().has_had_data();
  const std::optional<Result<>>& outcome = receiver_->outcome();
  // A connection that closes stops its queue pair, and then knows the cause better.
  if (outcome && (*outcome || !was_closed || receiver_->was_violated())) return *outcome;
  return session().error.value_or(
      Error{ErrorCode::kDisconnected, "the peer disconnected before the stream's end",
            "Unless it was stopped, it had no ACK from us: either this program was paused, or long "
            "packets no longer get through, as when an MTU falls. In those cases the last close in "
            "'fpgacm info' is that the host fell silent"});
}

void ConnectedStream::end_connection(const Result<>& outcome, Time now) {
  const data::Ring& ring = receiver_->ring();
  if (outcome) return finish(has_had_data_ || ring.end() == 0 ? outcome : no_data());
  if (receiver_->was_violated()) return finish(outcome);
  // No MTU explains a peer that does not even answer a probe, or leaves before it can have retried.
  constexpr Duration kShortestRetries = std::chrono::milliseconds{100};
  const bool is_dead = outcome.error().code == ErrorCode::kTimedOut;
  Error cause = diagnosed(outcome.error(), !is_dead && now - began_at_ >= kShortestRetries);
  if (session().state == Connection::State::kEstablished) core_->fail(session(), outcome.error());
  if (!options_.reconnect || (stop_timeout_ && !has_had_data_)) return finish(std::move(cause));
  reader_.pause(to_string(cause));  // If the stream goes on, no error will give the next step.
  failure_ = std::move(cause);
  if (stop_timeout_) return finish(never_came_back());
  doorbell_.ring(/*is_urgent=*/true);
  retry_at_ = after(now, back_off_);
  phase_ = Phase::kBackingOff;
}

void ConnectedStream::back_off(Time now) {
  back_off_ = std::min(2 * back_off_, kLongestBackOff);
  retry_at_ = after(now, back_off_);
  phase_ = Phase::kBackingOff;
}

void ConnectedStream::finish(Result<> outcome) {
  const bool stays_up = outcome && !stop_timeout_ && !reader_.has_given_up() &&
                        options_.connect.qp_type == QpType::kRc;
  if (connection_ && !stays_up) {
    connection_->start_disconnect(stop_timeout_.value_or(options_.connect.timeout));
  }
  is_held_ = false;
  phase_ = Phase::kOver;
  tell_reader(std::move(outcome));
}

/// Ahead of our DREQ, which by itself does not say whether the reader left early.
void ConnectedStream::confirm_end() {
  if (!connection_ || session().state != Connection::State::kEstablished) return;
  if (!reader_.has_ended() || reader_.has_given_up()) return;
  const auto held = hold_path();
  receiver_->confirm_end();
  if (path_) path_->catch_up();  // Or the worker might send it only behind the DREQ.
}

void ConnectedStream::stop(Milliseconds timeout) {
  stop_at_ = kNever;
  if (!stop_timeout_) stop_timeout_ = timeout;
  const Time now = core_->transport().now();
  if (phase_ == Phase::kConnecting && session().was_established) await_handshake(now);
  if (phase_ == Phase::kFlowing) {
    {
      const auto held = hold_path();
      receiver_->stop(now);
    }
    flow(now);
  } else if (phase_ == Phase::kOver) {
    confirm_end();
    if (connection_) connection_->start_disconnect(timeout);
  } else if (!info_) {
    finish(last_attempt_.value_or(
        Error{ErrorCode::kCancelled, "the stream was stopped before it had connected"}));
  } else {
    finish(has_had_data_ ? never_came_back() : no_data());
  }
}

Error ConnectedStream::never_came_back() const {
  Error error = failure_.value_or(cancelled());
  error.code = ErrorCode::kIncomplete;
  error.cause.insert(0, "the board was not there at the end: ");
  return error;
}

std::optional<Result<>> ConnectedStream::goodbye() const {
  if (phase_ != Phase::kOver) return std::nullopt;
  if (!connection_) return Result<>{};
  if (session().state != Connection::State::kClosed) return std::nullopt;
  if (session().was_established && session().error) return Result<>{*session().error};
  return Result<>{};
}

void ConnectedStream::abandon() {
  core_->remove_pump(*this);
  if (phase_ == Phase::kFlowing) static_cast<void>(take_back_receiver());
  confirm_end();
  phase_ = Phase::kOver;
  connection_.reset();
  receiver_.reset();
  release_queue_pair();
}

IncomingStream::Counts ConnectedStream::queue_pair_counts() const {
  Counts counts = earlier_counts_;
  if (!connection_) return counts;
  for (const Counter& counter : connection_->counters()) counts[counter.name] += counter.value;
  return counts;
}

}  // namespace fpgacm::host
