// The life of a stream's connections. inflow_reading.cpp has the reader's side.
#include "host/stream/inflow.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "host/api/access.hpp"
#include "stream/record.hpp"

namespace fpgacm::host {
namespace {

// The wait between attempts to reconnect doubles, from the first of these to the second.
constexpr Duration kFirstBackOff = std::chrono::milliseconds{100};
constexpr Duration kLongestBackOff = std::chrono::seconds{5};

Result<> check_receive(const ReceiveOptions& options) {
  const QpOptions& qp = options.connect.qp;
  if (qp.queue_pair || qp.verbs_qp != nullptr || qp.handshake_only) {
    return text::invalid_argument("a stream makes its own queue pair");
  }
  if (options.connect.qp_type == QpType::kXrc) {
    return text::invalid_argument("a stream needs an RC or UC queue pair");
  }
  if (qp.liveness && qp.liveness < Milliseconds{1})
    return text::invalid_argument("liveness must be at least 1 ms");
  if (options.dma_buf >= 0 && options.memory.empty()) {
    return text::invalid_argument("dma_buf needs memory, a mapping of it");
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<Inflow>> Inflow::start(std::shared_ptr<Core> core, const Peer& peer,
                                              const ReceiveOptions& options) {
  if (auto valid = check_receive(options); !valid) return valid.error();
  std::shared_ptr<Inflow> inflow{new Inflow{std::move(core), peer, options}};
  if (auto made = inflow->make_ring(); !made) return made.error();
  if (auto started = inflow->connect(); !started) return started.error();
  inflow->core_->add_pump(*inflow, options.own_thread);
  return inflow;
}

Inflow::Inflow(std::shared_ptr<Core> core, const Peer& peer, const ReceiveOptions& options)
    : core_(std::move(core)), peer_(peer), options_(options), back_off_(kFirstBackOff) {
  // It starts only with the stream, since what it should be depends on the sender's answer.
  liveness_ = std::exchange(options_.connect.qp.liveness, std::nullopt);
  if (options_.reconnect && !liveness_) liveness_ = options_.connect.timeout;
}

Result<> Inflow::make_ring() {
  ring_ = options_.memory;
  const auto shape =
      data::RingShape::of(ring_.empty() ? options_.ring_size : ring_.size(), options_.slot_size);
  if (!shape) return shape.error();
  shape_ = *shape;
  if (ring_.empty()) {
    own_memory_ = os::Mapping{shape_.size()};
    ring_ = own_memory_.bytes();
  }
  if (ring_.empty()) {
    return Error{ErrorCode::kExhausted,
                 fmt::format("there is no memory for a ring of {} bytes", shape_.size()),
                 "Ask for a smaller one"};
  }
  ring_ = ring_.first(shape_.size());
  status_.ring_size = shape_.size();
  return {};
}

Result<> Inflow::connect() {
  earlier_counts_ = connection_counts();
  receiver_.reset();
  connection_.reset();
  qp_.reset();

  Host host = Access::host(core_);
  ConnectOptions options = options_.connect;
  const bool reliable = options.qp_type == QpType::kRc;
  auto qp = host.create_qp({.type = options.qp_type, .receive_depth = shape_.depths().receive});
  if (!qp) return qp.error();
  data::Endpoint& endpoint = *Access::endpoint(*qp);
  const auto ring = endpoint.expose(ring_, fpgacm::Access::kRemoteWrite,
                                    {options_.dma_buf, options_.dma_buf_offset});
  if (!ring) return ring.error();
  const auto offer =
      data::StreamReceiver::offer(endpoint, *ring, shape_, options_.free_running || !reliable);
  if (!offer) return offer.error();

  const std::vector<std::uint8_t> record = data::write_record(*offer);
  options.private_data.insert(options.private_data.begin(), record.begin(), record.end());
  options.qp.queue_pair = *qp;
  auto connection = host.start_connect(peer_, options_.service, options);
  if (!connection) return connection.error();
  qp_ = std::move(*qp);
  connection_ = std::move(*connection);
  session().quiet = true;
  core_->sessions().withdraw_events(session());
  phase_ = Phase::kConnecting;
  return {};
}

void Inflow::pump(Time now) {
  if (phase_ != Phase::kOver && core_->port_is_gone()) return finish(core_->interruption());
  if (phase_ == Phase::kResting && lent_ == 0 && now >= retry_at_ && !connect()) rest(now);
  if (phase_ == Phase::kConnecting) await_handshake(now);
  if (phase_ == Phase::kFlowing) flow(now);
}

Time Inflow::next_deadline() const {
  if (phase_ == Phase::kResting && lent_ == 0) return retry_at_;
  return phase_ == Phase::kFlowing ? silent_at_ : kNever;
}

void Inflow::await_handshake(Time now) {
  if (session().state == Connection::State::kConnecting) return;
  if (!session().was_established) {
    // A first attempt that fails is more likely a mistake than a reboot, so that is not repeated.
    return info_ ? rest(now) : finish(session().error.value_or(cancelled()));
  }
  auto receiver = data::StreamReceiver::begin(*Access::endpoint(*qp_), ring_, shape_,
                                              session().info.private_data);
  if (!receiver) return finish(receiver.error());
  receiver_ = std::move(*receiver);
  info_ = session().info;
  // These outlast the receiver, which an attempt to reconnect destroys.
  status_.free_running = receiver_->runs_free();
  status_.size = receiver_->size();
  base_ = position_;
  back_off_ = kFirstBackOff;
  silent_at_ = kNever;
  phase_ = Phase::kFlowing;
  // A board of version 1 was never told to expect probes, so it gets them only if we are asked to.
  if (options_.connect.qp_type == QpType::kRc && (liveness_ || receiver_->is_version_2())) {
    core_->watch_liveness(session(), liveness_.value_or(options_.connect.timeout));
  }
}

void Inflow::flow(Time now) {
  if (auto taken = take_completions(); !taken) return finish(taken.error());
  if (receiver_->end()) return finish({});
  if (session().state != Connection::State::kEstablished) {
    return lose_connection(
        session().error.value_or(Error{ErrorCode::kDisconnected,
                                       "the peer disconnected before the stream's end",
                                       "See its log, and connect again"}),
        now);
  }
  if (now >= silent_at_) {
    return lose_connection(
        {ErrorCode::kTimedOut, fmt::format("no data came for {} ms", liveness_->count()),
         "Check that the board has power, and that its link is up"},
        now);
  }
  if (auto sent = receiver_->send_credit(); !sent) finish(sent.error());
}

/// A completion that failed is passed over: it closes the connection, which then says why.
Result<> Inflow::take_completions() {
  bool heard = false;
  while (!receiver_->end()) {
    const std::optional<Completion> completion = Access::endpoint(*qp_)->poll();
    if (!completion) break;
    if (completion->status != Completion::Status::kSuccess) continue;
    heard = true;
    if (auto taken = receiver_->take(*completion); !taken) return taken;
    status_.ring_high_water = std::max(status_.ring_high_water, status().ring_fill);
  }
  // Nothing answers a probe on UC, so there silence stands for death.
  const bool watches_silence = liveness_ && options_.connect.qp_type == QpType::kUc;
  if (watches_silence && (heard || silent_at_ == kNever))
    silent_at_ = core_->deadline_after(*liveness_);
  return {};
}

Error Inflow::diagnosed(Error failure, bool is_dead) const {
  if (!info_ || !qp_) return failure;
  rules::Findings dropped = core_->transport().dropped_from(info_->qp.path.remote_gid);
  const std::uint64_t longest =
      std::min<std::uint64_t>(shape_.slot_size, status_.size.value_or(UINT64_MAX));
  auto stall = Access::endpoint(*qp_)->why_stalled(longest);
  if (stall && stall->count == 0) {
    // A guess yields to facts, such as a peer that does not even answer a probe, which is small.
    if (is_dead || !dropped.findings.empty())
      return transport::blame_drops(std::move(failure), dropped);
    if (!failure.next_step.empty()) stall->fix = failure.next_step + ". Or else: " + stall->fix;
  }
  if (stall) dropped.fault(*stall);
  return transport::blame_drops(std::move(failure), dropped);
}

void Inflow::lose_connection(Error cause, Time now) {
  const bool is_dead = session().error && session().error->code == ErrorCode::kTimedOut;
  cause = diagnosed(std::move(cause), is_dead);
  if (!options_.reconnect) return finish(std::move(cause));
  connection_->start_disconnect();
  untold_break_ = std::move(cause.cause);
  retry_at_ = after(now, back_off_);
  phase_ = Phase::kBroken;
}

void Inflow::rest(Time now) {
  back_off_ = std::min(2 * back_off_, kLongestBackOff);
  retry_at_ = after(now, back_off_);
  phase_ = Phase::kResting;
}

void Inflow::finish(std::optional<Error> failure) {
  failure_ = std::move(failure);
  phase_ = Phase::kOver;
  if (failure_ && connection_) connection_->start_disconnect(options_.connect.timeout);
}

void Inflow::stop(Milliseconds timeout) {
  if (phase_ == Phase::kFlowing) flow(core_->transport().now());
  if (connection_) connection_->start_disconnect(timeout);
  if (phase_ == Phase::kOver) return;
  // Until the board has the DREQ it goes on sending, and we must not acknowledge what we drop.
  if (phase_ == Phase::kFlowing) {
    Access::endpoint(*qp_)->stop();
    if (auto taken = take_completions(); !taken) return finish(taken.error());
  }
  finish({});
}

std::optional<Result<>> Inflow::goodbye() const {
  if (!connection_) return Result<>{};
  if (session().state != Connection::State::kClosed) return std::nullopt;
  if (session().was_established && session().error) return Result<>{*session().error};
  return Result<>{};
}

void Inflow::abandon() {
  core_->remove_pump(*this);
  phase_ = Phase::kOver;
  connection_.reset();
  // A chunk that is still out needs the receiver, to learn whether it is intact.
  if (lent_ > 0) return;
  receiver_.reset();
  qp_.reset();
}

std::optional<Result<>> Inflow::first_outcome() const {
  if (info_) return Result<>{};
  if (phase_ != Phase::kOver) return std::nullopt;
  return Result<>{failure_.value_or(cancelled())};
}

}  // namespace fpgacm::host
