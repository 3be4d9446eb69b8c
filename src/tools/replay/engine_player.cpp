// Our CM engine, on either side.
#include <map>

#include "cm/engine.hpp"
#include "cm/sidr.hpp"
#include "mad/qp_rules.hpp"
#include "tools/replay/path.hpp"
#include "tools/replay/player.hpp"

namespace fpgacm::replay {
namespace {

template <class Message>
cm::LocalQp qp_of(const Message& message, Qpn qpn) {
  return {.qpn = qpn,
          .psn = message.starting_psn,
          .responder_resources = message.responder_resources,
          .initiator_depth = message.initiator_depth,
          .rnr_retry_count = message.rnr_retry_count,
          .flow_control = message.end_to_end_flow_control,
          .srq = message.srq};
}

// Of a type that we lack too, so that the difference is in the field that is at fault.
QpType nearest_type(const mad::Req& req) {
  if (req.transport_service_type == mad::TransportService::kExtended) return QpType::kXrc;
  return mad::qp_type_of(req).value_or(QpType::kRc);
}

// A call that the engine refuses sends nothing, and that is the difference to report.
class EnginePlayer final : public Player {
 public:
  EnginePlayer(const Script& script, const cm::Config& config, std::size_t connections)
      : script_(script),
        slots_(connections),
        links_(connections),
        engine_(config, {slots_, links_, queues_.outbox, queues_.events, queues_.services}) {}

  void receive(Time now, const Step& step, const mad::Datagram& datagram) override {
    if (step.type() == Type::kReq) return receive_req(now, step, datagram);
    if (step.type() == Type::kSidrReq) {
      sidr_ = cm::answer_sidr(offers_for(script_, step), datagram);
    } else if (const auto lookup = lookups_.find(step.connection); lookup != lookups_.end()) {
      lookup->second.handle_datagram(now, datagram);
    } else {
      engine_.handle_datagram(now, datagram);
    }
  }

  void prompt(Time now, const Step& step, const mad::Datagram& datagram) override {
    if (step.type() == Type::kReq) return connect(now, step);
    if (step.type() == Type::kSidrReq) return look_up(now, step);
    const auto found = handles_.find(step.connection);
    if (found != handles_.end()) static_cast<void>(act(now, found->second, datagram.mad));
  }

  void data_arrived(std::size_t connection) override {
    const auto found = handles_.find(connection);
    if (found != handles_.end()) static_cast<void>(engine_.data_arrived(found->second));
  }

  std::optional<mad::Datagram> transmit(Time now) override {
    if (sidr_) return std::exchange(sidr_, std::nullopt);
    while (engine_.poll_event()) {
    }
    engine_.handle_timeout(now);
    return engine_.poll_transmit();
  }

  [[nodiscard]] Time next_deadline() const override { return engine_.next_deadline(); }

 private:
  void receive_req(Time now, const Step& step, const mad::Datagram& datagram) {
    const ServiceId service = mad::decode_cm<mad::Req>(datagram.mad).service_id;
    if (refusal_of(script_, step) != RejectReason::kInvalidServiceId)
      static_cast<void>(engine_.listen(service));
    engine_.handle_datagram(now, datagram);
    engine_.stop_listening(service);
    while (const auto event = engine_.poll_event()) {
      if (event->kind == cm::Event::Kind::kRequest) handles_[step.connection] = event->connection;
    }
  }

  void connect(Time now, const Step& step) {
    const auto req = mad::decode_cm<mad::Req>(step.mad());
    const auto path = path_for(script_, step);
    if (!path) return;
    // With no recoveries, each new REQ of the trace is the application's doing.
    cm::ConnectParams params{.path = *path,
                             .service = req.service_id,
                             .type = nearest_type(req),
                             .qp = qp_of(req, req.local_qpn),
                             .timers = {.remote_response_timeout = req.remote_cm_response_timeout,
                                        .local_response_timeout = req.local_cm_response_timeout,
                                        .max_retries = req.max_cm_retries,
                                        .max_recoveries = 0},
                             .private_data = req.private_data};
    params.qp.retry_count = req.retry_count;
    if (mad::has_alternate_path(req))
      params.alternate = mad::from_wire(req.alternate, *path).reversed();
    if (const auto handle = engine_.connect(now, params)) handles_[step.connection] = *handle;
  }

  // No field says how often a lookup is repeated, so each copy goes out when the trace has it.
  void look_up(Time now, const Step& step) {
    const auto req = mad::decode_cm<mad::SidrReq>(step.mad());
    const cm::LookupParams params{.path = step.datagram.path.reversed(),
                                  .service = req.service_id,
                                  .private_data = req.private_data,
                                  .seed = step.connection};
    auto& lookup = lookups_.try_emplace(step.connection, now, params).first->second;
    sidr_ = lookup.poll_transmit(lookup.next_deadline());
  }

  cm::Outcome<> act(Time now, cm::Handle handle, const mad::Mad& like) {
    const cm::Slot* slot = engine_.inspect(handle);
    if (slot == nullptr) return {};
    switch (type_of(like)) {
      case Type::kRep: {
        const auto rep = mad::decode_cm<mad::Rep>(like);
        const QpType type = mad::qp_type_of(slot->req).value_or(QpType::kRc);
        cm::LocalQp qp = qp_of(rep, mad::qpn_of(rep, type));
        qp.migrates = rep.failover == mad::Failover::kAccepted;
        return engine_.accept(now, handle, qp, rep.private_data);
      }
      case Type::kRej: return reject(now, handle, mad::decode_cm<mad::Rej>(like));
      case Type::kMra: return engine_.ask_for_time(handle);
      case Type::kRtu: return engine_.confirm(handle);
      case Type::kDreq: return engine_.close(now, handle);
      case Type::kLap: {
        const auto wire = mad::decode_cm<mad::Lap>(like).alternate;
        return engine_.propose_path(now, handle, mad::from_wire(wire, slot->data_path).reversed());
      }
      case Type::kApr: return engine_.answer_path(handle, mad::decode_cm<mad::Apr>(like).status);
      default: return {};
    }
  }

  cm::Outcome<> reject(Time now, cm::Handle handle, const mad::Rej& rej) {
    // The engine has to find a stale connection by itself.
    if (rej.reason == RejectReason::kStaleConnection) return {};
    if (engine_.reject(handle, {rej.reason, mad::ari_of(rej), rej.private_data})) return {};
    return engine_.close(now, handle);
  }

  const Script& script_;
  std::vector<cm::Slot> slots_;
  std::vector<cm::Links> links_;
  cm::FixedStorage<0> queues_;
  cm::Engine engine_;
  std::map<std::size_t, cm::Handle> handles_;
  std::map<std::size_t, cm::SidrRequester> lookups_;
  std::optional<mad::Datagram> sidr_;
};

}  // namespace

std::unique_ptr<Player> make_engine(const Script& script, std::size_t node, std::size_t connections,
                                    Timers timers) {
  // With no ACK delay, a REQ's ACK timeout is the least that its path allows.
  cm::Config config{.ca_guid = Guid{node + 1}, .seed = node, .ack_delay = 0};
  // Sixteen sends, each of a timeout and two packet lifetimes, and the wait after the last.
  if (timers == Timers::kAsAsked) config.patience = 17 * 3 * mad::timeout_of(mad::kMaxExponent);
  return std::make_unique<EnginePlayer>(script, config, connections);
}

}  // namespace fpgacm::replay
