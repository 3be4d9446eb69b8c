#include "host/stream/inlet.hpp"

#include "data/qp/soft/adapter.hpp"
#include "host/api/access.hpp"
#include "host/stream/inlet_terms.hpp"
#include "mad/qp_rules.hpp"
#include "os/fork.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace host {
namespace {

StreamStatus first_status_of(const data::InletTerms& terms) {
  const bool is_blind = terms.layout == Layout::kWrites || !terms.is_reliable;
  return {.ring_size = terms.capacity(),
          .proof = !terms.sees_packets && is_blind ? Proof::kNone : Proof::kUpToLastByte};
}

// Such a board cannot be asked for RC instead.
Error with_advice_for_inlet(Error failure, QpType type) {
  if (failure.code == ErrorCode::kUnsupported && type == QpType::kUc)
    text::advice("Turn the adapter's RoCE off, and use {}", OptionId::kTransportUdp)
        .put_in(failure);
  return failure;
}

}  // namespace

InletStream::InletStream(std::shared_ptr<Core> core, const Peer& peer,
                         const ReceiveOptions& options, const data::InletTerms& terms)
    : IncomingStream(std::move(core), peer, options, terms.shape, first_status_of(terms)),
      terms_(terms) {}

Result<std::shared_ptr<InletStream>> InletStream::open(const std::shared_ptr<Core>& core,
                                                       const Peer& peer, const InletOptions& inlet,
                                                       const ReceiveOptions& options) {
  const auto terms = inlet_terms(inlet, options, core->transport().port().carries_data);
  if (!terms) return terms.error();
  const auto stream = os::share_in_this_process(
      std::unique_ptr<InletStream>{new InletStream{core, peer, options, *terms}});
  Result<> made = stream->make_ring();
  if (made) made = stream->find_path();
  // A worker's socket takes only QPNs of its own block, so the Host's thread serves a chosen one.
  if (made && !options.connect.qp.qpn) made = stream->open_path();
  if (made) made = stream->make_receiver(inlet);
  if (made && (inlet.peer_qpn || !terms->is_reliable))
    made = stream->activate(inlet.peer_qpn.value_or(Qpn{}));
  if (!made) {
    stream->abandon();
    return made.error();
  }
  core->add_pump(*stream, options.own_thread);
  return stream;
}

// The MTU is the board's, whatever the link's is: Holoscan's packets of 1,408 bytes need 4096.
Result<> InletStream::find_path() {
  const ConnectOptions& connect = options_.connect;
  const auto path = Access::host(core_).resolve(peer_, connect.path, connect.timeout);
  if (!path) return path.error();
  qp_ = {.type = connect.qp_type, .path = *path, .rq_psn = connect.qp.psn.value_or(Psn{})};
  qp_.path.mtu = connect.path.mtu.value_or(Mtu::k1024);
  if (const auto& chosen = connect.path.traffic_class) qp_.path.traffic_class = *chosen;
  if (!terms_.is_reliable) return {};
  qp_.min_rnr_timer = connect.qp.min_rnr_timer;
  qp_.timeout = 14;  // It sends no request, so any will do but 0, which some adapters refuse.
  return {};
}

Result<> InletStream::make_receiver(const InletOptions& inlet) {
  const auto held = hold_path();
  const auto maker = adapter();
  if (!maker) return maker.error();
  const data::Depths depths = data::inlet_depths(terms_, (*maker)->limits());
  auto endpoint =
      data::create_endpoint(**maker, qp_.type, Role::kActive, depths, options_.connect.qp.qpn);
  if (!endpoint) return with_advice_for_inlet(endpoint.error(), qp_.type);
  // FERoCE sends R_Key 0 whatever it is told, and Holoscan's own host gives it address 0.
  const auto unless_chosen = [&](auto chosen) {
    return terms_.sees_packets && !chosen ? decltype(chosen){0} : chosen;
  };
  auto ring = terms_.layout == Layout::kSends
                  ? (*endpoint)->expose(ring_, fpgacm::Access::kLocal, {})
                  : (*endpoint)->expose(ring_, fpgacm::Access::kRemoteWrite,
                                        {.address = unless_chosen(inlet.address),
                                         .rkey = unless_chosen(inlet.rkey)});
  if (!ring) return ring.error();
  exposed_ = std::move(*ring);
  if (terms_.layout == Layout::kSends) exposed_.remote = {.length = ring_.size()};
  auto receiver = data::InletReceiver::open(**endpoint, exposed_, terms_, depths,
                                            [this] { return port_drops(); });
  if (!receiver) return receiver.error();
  receiver_ = std::move(*receiver);
  qp_.qp_num = (*endpoint)->qpn();
  endpoint_ = path_ ? path_->share(std::move(*endpoint)) : std::move(*endpoint);
  return {};
}

Result<> InletStream::activate(Qpn peer_qpn) {
  if (info_ && (!terms_.is_reliable || peer_qpn == qp_.dest_qp_num)) return {};
  if (info_) {
    return text::invalid_argument(
        fmt::format("the board's QPN was given as {}, and now as {}", qp_.dest_qp_num, peer_qpn));
  }
  if (!peer_qpn.fits() || (terms_.is_reliable && !mad::is_data_qp(peer_qpn)))
    return text::invalid_argument("on RC the board's QPN must be from 2 to 0xfffffe");
  qp_.dest_qp_num = peer_qpn;
  const auto held = hold_path();
  if (auto active = endpoint_->activate(qp_); !active) return active;
  info_ = ConnectionInfo{.qp = qp_};
  port_before_ = core_->port_health().baseline();
  port_drops_before_ += port_drops();
  is_flowing_ = true;
  reader_.begin(receiver_->queue());
  attach(*receiver_);
  return {};
}

Result<> InletStream::start() {
  if (!info_) return text::invalid_argument("RC needs the board's QPN, to send it ACKs");
  const Time now = core_->transport().now();
  if (options_.duration) stop_at_ = after(now, duration_of(*options_.duration));
  const auto held = hold_path();
  receiver_->begin(now);
  return {};
}

void InletStream::pump(Time now) {
  if (!is_flowing_) return;
  if (core_->port_is_gone() || reader_.has_given_up()) {
    static_cast<void>(take_back_receiver());
    return tell_reader(reader_.has_given_up() ? Result<>{} : core_->interruption());
  }
  if (step(*receiver_, now) || now >= stop_at_) stop({});
}

Time InletStream::next_deadline() const { return is_flowing_ ? next_step(*receiver_) : kNever; }

// Such a board cannot be asked whether it has sent more, so what has come by now is all.
void InletStream::stop(Milliseconds /*timeout*/) {
  if (!is_flowing_) return;
  const Result<> outcome = take_back_receiver();
  if (outcome) return tell_reader(receiver_->ring().has_had_data() ? outcome : no_data());
  const bool is_explained = outcome.error().code == ErrorCode::kProtocol && terms_.sees_packets;
  tell_reader(is_explained ? outcome.error() : diagnosed(outcome.error()));
}

Result<> InletStream::take_back_receiver() {
  const auto held = hold_path();
  is_flowing_ = false;
  endpoint_->catch_up();
  if (path_) path_->detach(*receiver_);
  endpoint_->stop();
  return receiver_->drain(core_->transport().now());
}

// Only a port of the board's own tells whose packets it has dropped.
std::uint64_t InletStream::port_drops() const {
  if (!path_ || path_->port() == nullptr) return 0;
  const port::Drops drops = path_->port()->drops();
  return drops.malformed + drops.bad_crc + drops.wrong_pkey + drops.queue_full - port_drops_before_;
}

void InletStream::abandon() {
  core_->remove_pump(*this);
  if (is_flowing_) static_cast<void>(take_back_receiver());
  {
    const auto held = hold_path();
    receiver_.reset();
  }
  release_queue_pair();
}

IncomingStream::Counts InletStream::queue_pair_counts() const {
  const auto held = hold_path();
  Counts counts{{"port.dropped", port_drops()}};
  for (const auto& [name, value] : endpoint_ ? endpoint_->counts() : data::Counts{})
    counts[name] = value;
  return counts;
}

}  // namespace host

Inlet::Inlet(std::shared_ptr<host::InletStream> incoming)
    : incoming_(std::move(incoming)),
      stream_(Stream{incoming_}),
      qp_(incoming_->attributes()),
      ring_(incoming_->remote()) {}

Result<> Inlet::set_peer_qpn(Qpn peer_qpn) {
  if (incoming_->core().loop().is_inherited()) return host::inherited_host();
  if (!stream_) return text::invalid_argument("the inlet's stream has been started already");
  const host::Lock lock = incoming_->core().lock();
  return incoming_->activate(peer_qpn);
}

Result<Stream> Inlet::start(std::optional<Qpn> peer_qpn) {
  if (incoming_->core().loop().is_inherited()) return host::inherited_host();
  if (!stream_) return text::invalid_argument("the inlet's stream has been started already");
  const host::Lock lock = incoming_->core().lock();
  Result<> started = peer_qpn ? incoming_->activate(*peer_qpn) : Result<>{};
  if (started) started = incoming_->start();
  if (!started) return started.error();
  return *std::exchange(stream_, std::nullopt);
}

Bytes Inlet::memory() const { return incoming_->ring(); }

Result<Inlet> Host::inlet(const Peer& peer, const InletOptions& layout) {
  return inlet(peer, layout, {});
}

Result<Inlet> Host::inlet(const Peer& peer, const InletOptions& layout,
                          const ReceiveOptions& options) {
  if (core_->loop().is_inherited()) return host::inherited_host();
  const host::Lock lock = core_->lock();
  auto incoming = host::InletStream::open(core_, peer, layout, options);
  if (!incoming) return incoming.error();
  return Inlet{std::move(*incoming)};
}

}  // namespace fpgacm
