#include <utility>

#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/exchange/responder.hpp"
#include "mad/random.hpp"

using namespace fpgacm;

static_assert(FPGACM_EXCHANGE_PORT == mad::kExchangePort);
static_assert(FPGACM_EXCHANGE_SIZE == mad::ExchangeMessage::kSize);

namespace {

ref::ExchangeTimers exchange_timers(std::uint32_t tick_ns) {
  // 69 s, 1.1 s and 268 ms.
  return {ref::ticks_of(24, tick_ns), ref::ticks_of(18, tick_ns), ref::ticks_of(16, tick_ns)};
}

class OneExchange {
 public:
  OneExchange(const ref::Config& config, const fpgacm_port& port)
      : config_(config),
        port_(port),
        random_(config.seed),
        responder_({&slot_, 1}, exchange_timers(config.tick_ns)) {
    responder_.serve(config.services);
  }

  ref::ExchangeResponder& responder() { return responder_; }

  void take(const ref::ExchangeStep& step, std::uint8_t cause = FPGACM_DISCONNECTED) {
    using Event = ref::ExchangeStep::Event;
    if (step.send) outgoing_ = step.send;
    if (step.event == Event::kEstablished) established_ = true;
    if (step.event == Event::kClosed || step.event == Event::kReplaced) {
      closed_ = describe(FPGACM_CLOSED);
      closed_->cause = step.event == Event::kClosed ? cause : std::uint8_t{FPGACM_PEER_RESTARTED};
    }
    if (step.event == Event::kOpened || step.event == Event::kReplaced) open();
  }

  bool poll_event(fpgacm_event& event) {
    if (std::exchange(established_, false)) {
      event = describe(FPGACM_ESTABLISHED);
    } else if (closed_) {
      event = *std::exchange(closed_, std::nullopt);
    } else if (std::exchange(opened_, false)) {
      event = describe(FPGACM_OPENED);
      event.private_data = theirs_.private_data.data();
      event.private_data_size = theirs_.private_data.size();
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] bool drained() const { return !outgoing_ && !opened_ && !established_ && !closed_; }

  bool accept(Bytes data) {
    if (opened_ || slot_.state != ref::ExchangeSlot::State::kOpened ||
        !mad::assign(ours_.private_data, data))
      return false;
    take(responder_.accept(0, ours_));
    return true;
  }

  std::optional<ref::ExchangeDatagram> poll_datagram() {
    if (!outgoing_) accept({});
    return std::exchange(outgoing_, std::nullopt);
  }

 private:
  [[nodiscard]] fpgacm_event describe(std::uint8_t kind) const {
    fpgacm_event event{.kind = kind, .service_id = theirs_.service_id.value};
    c::set_qp(event.qp, qp_);
    return event;
  }

  void open() {
    theirs_ = responder_.received();
    if ((config_.qp_types & ref::mask_of(theirs_.qp_type)) == 0) {
      outgoing_ = responder_.refuse(0, RejectReason::kInvalidTransportType).send;
      return;
    }
    const bool roce = port_.link != FPGACM_INFINIBAND;
    const Path path{.local_gid = std::bit_cast<Gid>(port_.gid),
                    .remote_gid = theirs_.gid,
                    .local_lid = Lid{port_.lid},
                    .remote_lid = theirs_.lid,
                    .pkey = PKey{port_.pkey},
                    .sl = theirs_.sl,
                    .hop_limit = static_cast<std::uint8_t>(roce ? 64 : 0)};
    ours_ = {.gid = path.local_gid,
             .qp_type = theirs_.qp_type,
             .qpn = config_.first_qpn,
             .mtu = config_.mtu,
             .receive_psn = random_.psn(),
             .lid = path.local_lid,
             .pkey = path.pkey,
             .responder_resources = config_.responder_resources,
             .initiator_depth = config_.initiator_depth,
             .sl = path.sl};
    qp_ = mad::qp_attributes(Role::kPassive, ours_, theirs_, path);
    if (qp_.type == QpType::kRc) qp_.retry_cnt = qp_.rnr_retry = 7;
    opened_ = true;
  }

  ref::Config config_;
  fpgacm_port port_;
  mad::Random random_;
  ref::ExchangeSlot slot_;
  ref::ExchangeResponder responder_;
  mad::ExchangeMessage ours_;
  mad::ExchangeMessage theirs_;
  QpAttributes qp_;

  // Outputs that wait to be polled.
  std::optional<ref::ExchangeDatagram> outgoing_;
  bool opened_ = false;
  bool established_ = false;
  std::optional<fpgacm_event> closed_;
};

}  // namespace

const char* fpgacm_exchange_init(fpgacm_exchange* exchange, const fpgacm_device_config* config,
                                 const fpgacm_port* port) {
  const ref::Config ours = c::config_of(*config);
  if (const char* fault = ref::find_fault(ours, 1)) return fault;
  new (exchange) OneExchange{ours, *port};
  return nullptr;
}

void fpgacm_exchange_handle(fpgacm_exchange* exchange, const fpgacm_udp_peer* from,
                            const uint8_t* datagram, size_t size) {
  OneExchange& ours = c::held<OneExchange>(exchange);
  if (!ours.drained()) return;
  ours.take(ours.responder().handle({std::bit_cast<Gid>(from->ip), from->port}, {datagram, size}),
            FPGACM_PEER_DISCONNECTED);
}

void fpgacm_exchange_tick(fpgacm_exchange* exchange, uint32_t elapsed) {
  OneExchange& ours = c::held<OneExchange>(exchange);
  ours.responder().tick(elapsed);
  while (const auto step = ours.responder().poll_timer()) ours.take(*step, FPGACM_PEER_SILENT);
}

bool fpgacm_exchange_poll_event(fpgacm_exchange* exchange, fpgacm_event* event) {
  return c::held<OneExchange>(exchange).poll_event(*event);
}

bool fpgacm_exchange_accept(fpgacm_exchange* exchange, const uint8_t* data, size_t size) {
  return c::held<OneExchange>(exchange).accept({data, size});
}

bool fpgacm_exchange_poll_datagram(fpgacm_exchange* exchange, fpgacm_udp_peer* to,
                                   uint8_t* datagram) {
  const auto out = c::held<OneExchange>(exchange).poll_datagram();
  if (!out) return false;
  std::memcpy(to->ip, out->peer.ip.bytes.data(), sizeof(to->ip));
  to->port = out->peer.port;
  return static_cast<bool>(mad::encode_at(out->message, {datagram, FPGACM_EXCHANGE_SIZE}));
}

void fpgacm_exchange_data_arrived(fpgacm_exchange* exchange) {
  OneExchange& ours = c::held<OneExchange>(exchange);
  ours.take(ours.responder().data_arrived(0));
}

void fpgacm_exchange_disconnect(fpgacm_exchange* exchange) {
  OneExchange& ours = c::held<OneExchange>(exchange);
  ours.take(ours.responder().close(0));
}
