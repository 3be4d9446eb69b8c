#include "host/backend/engine/driver.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "cm/engine.hpp"
#include "host/backend/driver_rules.hpp"
#include "host/common/failures.hpp"
#include "host/common/private_data.hpp"
#include "host/resolve/path_options.hpp"
#include "mad/ip_cm.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;

cm::Timers timers_for(const ConnectOptions& options, Time deadline) {
  const Duration wait = options.response_timeout
                            ? std::clamp<Milliseconds>(*options.response_timeout, 1ms, 1h)
                            : std::clamp<Milliseconds>(options.timeout / 16, 100ms, 1s);
  const std::uint8_t exponent = mad::exponent_of(wait);
  return {exponent, exponent, options.max_retries, wait, deadline, !options.response_timeout};
}

// What the driver keeps for a session, beside the engine's slot.
struct Link {
  Session* session = nullptr;
  std::string peer;  // For messages.
  Time started{};
  Time deadline = kNever;
  PathOptions path_options;
  std::optional<Resolver::Ticket> resolving;
  std::optional<cm::Handle> handle;
  std::optional<Error> fault;  // Our own reason for closing it.
};

class EngineDriver final : public Driver {
 public:
  explicit EngineDriver(const Environment& environment)
      : env_(environment),
        random_(~env_.seed),
        qpns_(random_.next(), port().ids),
        slots_(env_.max_connections),
        table_links_(env_.max_connections),
        engine_({.ca_guid = port().node_guid,
                 .seed = env_.seed,
                 .max_mtu = port().mtu,
                 .ids = port().ids},
                {slots_, table_links_, outbox_, events_, services_}) {}

  Result<> listen(ServiceId service) override {
    if (auto claimed = env_.transport.claim_requests(); !claimed) return claimed;
    if (engine_.listen(service)) return {};
    return too_many_services();
  }

  Result<> listen_for_lookups(ServiceId /*service*/,
                              const std::vector<mad::SidrOffer>& /*offers*/) override {
    return env_.transport.claim_requests();
  }

  Result<> connect(Session& session, const Peer& peer, const ConnectOptions& options,
                   Time deadline) override {
    if (links_.size() >= env_.max_connections) return refusal_error({cm::Refusal::Code::kFull});
    if (auto ours = check_qpn(session, options.qp); !ours) return ours;
    Link& link = links_[session.id] = {&session, to_string(peer), now(), deadline, options.path};
    resolve(link, peer, [this, &link, options, ipv4 = ipv4_address(peer)](const Path& path) {
      return send_req(link, path, options, ipv4);
    });
    return {};
  }

  Result<> accept(Session& session, const AcceptOptions& options) override {
    Link& link = links_.at(session.id);
    if (auto ours = check_qpn(session, options.qp); !ours) return ours;
    const auto accepted =
        engine_.accept(now(), *link.handle, local_qp(link, options.qp), options.private_data);
    if (!accepted) return refusal_error(accepted.error());
    if (const auto active = activate(link); !active) {
      engine_.poll_transmit();  // The REP must not leave.
      abort(link, active.error());
    }
    drain();
    return {};
  }

  Result<> reject(Session& session, Bytes private_data) override {
    const auto rejected =
        engine_.reject(*links_.at(session.id).handle, {.private_data = private_data});
    if (!rejected) return refusal_error(rejected.error());
    drain();
    return {};
  }

  void confirm(Session& session) override {
    send_rtu(links_.at(session.id));
    drain();
  }

  void close(Session& session, Time deadline) override {
    Link& link = links_.at(session.id);
    if (!link.handle) return end(link, cancelled());
    // It refuses only if our DREQ is already out, for a stale connection.
    static_cast<void>(engine_.close(now(), *link.handle, deadline));
    drain();
  }

  [[nodiscard]] bool has_alternate_paths() const override { return true; }

  Result<> propose_path(Session& session, const Path& path, Time deadline) override {
    const auto proposed =
        engine_.propose_path(now(), *links_.at(session.id).handle, path, deadline);
    if (!proposed) return refusal_error(proposed.error());
    drain();
    return {};
  }

  void data_arrived(Session& session) override {
    if (engine_.data_arrived(*links_.at(session.id).handle)) drain();
  }

  void handle(const mad::Packet& packet) override {
    const auto datagram = mad::datagram_of(packet);
    if (!datagram) {
      ++stray_packets_;
      return;
    }
    if (mad::cm_attribute(datagram->mad) == mad::Req::kAttribute) {
      engine_.set_max_mtu(env_.transport.mtu_towards(packet.path.remote_gid));
    }
    const std::uint64_t unmatched = engine_.counters().unmatched;
    engine_.handle_datagram(now(), *datagram);
    if (engine_.counters().unmatched != unmatched) note_unmatched(*datagram);
    drain();
  }

  void service() override {
    for (const Time due = now(); engine_.next_deadline() <= due;) {
      engine_.handle_timeout(due);
      drain();
    }
  }

  [[nodiscard]] Time next_deadline() const override { return engine_.next_deadline(); }

  void add_counters(std::vector<Counter>& counters) const override {
    const cm::Counters& cm = engine_.counters();
    counters.insert(counters.end(), {{"cm.received", cm.received},
                                     {"cm.sent", cm.sent},
                                     {"cm.slots_in_use", engine_.slots_in_use()},
                                     {"cm.resent", cm.resent},
                                     {"cm.duplicates", cm.duplicates},
                                     {"cm.stale", cm.stale},
                                     {"cm.rejected_when_full", cm.rejected_when_full},
                                     {"cm.dropped.malformed", cm.malformed},
                                     {"cm.dropped.unmatched", cm.unmatched},
                                     {"cm.dropped.unexpected", cm.unexpected},
                                     {"cm.dropped.overflow", cm.overflow},
                                     {"cm.dropped.not_a_mad", stray_packets_},
                                     {"cm.dropped.unsent", unsent_}});
  }

 private:
  [[nodiscard]] Time now() const { return env_.transport.now(); }
  [[nodiscard]] const port::PortInfo& port() const { return env_.transport.port(); }

  // With another process's QPN, the peer would take that one's connection for stale.
  [[nodiscard]] Result<> check_qpn(const Session& session, const QpOptions& options) const {
    return options.qpn && !session.endpoint ? port::check_chosen_qpn(port(), *options.qpn)
                                            : Result<>{};
  }

  cm::LocalQp local_qp(const Link& link, const QpOptions& options) {
    if (link.session->ack_delay) engine_.set_ack_delay(*link.session->ack_delay);
    return {.qpn = qpns_.choose(*link.session, options),
            .psn = options.psn,
            .responder_resources = options.responder_resources,
            .initiator_depth = options.initiator_depth,
            .retry_count = options.retry_count,
            .rnr_retry_count = options.rnr_retry_count,
            .min_rnr_timer = options.min_rnr_timer,
            .migrates = link.session->can_migrate()};
  }

  void resolve(Link& link, const Peer& peer, std::function<Result<>(const Path&)> use) {
    const auto done = [this, &link, use = std::move(use)](const Result<Path>& path) {
      link.resolving.reset();
      const Result<> used = path ? use(with_ack_timeout(*path, *link.session)) : path.error();
      if (!used) abort(link, used.error());
      drain();
    };
    link.resolving = env_.resolver.resolve(peer, link.path_options, link.deadline, done,
                                           link.session->info.service);
  }

  Result<> send_req(Link& link, const Path& path, const ConnectOptions& options,
                    const std::optional<Gid>& ipv4) {
    const ServiceId service = link.session->info.service;
    const auto source_port = static_cast<std::uint16_t>(random_.next() | 0x8000U);
    const auto data = with_ip_cm_header(service, path, source_port, options.private_data, ipv4);
    const bool may_meet_linux = env_.transport.descriptor() >= 0;  // Not on virtual time.
    const auto handle = engine_.connect(
        now(), {path, service, options.qp_type, local_qp(link, options.qp),
                timers_for(options, link.deadline), data, options.alternate_path, may_meet_linux});
    if (!handle) return refusal_error(handle.error());
    link.session->info.qp.path = path;
    env_.transport.forget_dropped(path.remote_gid);
    adopt(link, *handle);
    return {};
  }

  void adopt(Link& link, cm::Handle handle) {
    link.handle = handle;
    by_handle_[handle] = &link;
  }

  void abort(Link& link, Error error) {
    if (!link.handle) return end(link, std::move(error));
    link.fault = std::move(error);
    static_cast<void>(engine_.close(now(), *link.handle));  // If it is closing already, so be it.
  }

  void end(Link& link, std::optional<Error> error) {
    Session& session = *link.session;
    if (link.resolving) env_.resolver.cancel(*link.resolving);
    if (link.handle) by_handle_.erase(*link.handle);
    links_.erase(session.id);
    env_.sessions.closed(session, std::move(error));
  }

  void drain() {
    for (;;) {
      while (const auto event = engine_.poll_event()) dispatch(*event);
      const auto datagram = engine_.poll_transmit();
      if (!datagram) return;
      const auto sent = env_.transport.send(mad::packet_of(*datagram));
      if (!sent) on_unsent(*datagram, sent.error());
    }
  }

  // An answer that cannot be sent is as good as lost, but a REQ's sender should hear why.
  void on_unsent(const mad::Datagram& datagram, const Error& error) {
    ++unsent_;
    if (mad::cm_attribute(datagram.mad) != mad::CmAttribute::kReq) return;
    const CommId id = mad::decode_cm<mad::Req>(datagram.mad).local_comm_id;
    for (const auto& [handle, link] : by_handle_) {
      if (engine_.inspect(handle)->local_id == id) return abort(*link, error);
    }
  }

  void dispatch(const cm::Event& event) {
    using Kind = cm::Event::Kind;
    if (event.kind == Kind::kRequest) return on_request(event);
    const auto found = by_handle_.find(event.connection);
    if (found == by_handle_.end()) return;  // A request that we turned down unseen.
    Link& link = *found->second;
    switch (event.kind) {
      case Kind::kReply: return on_reply(link, mad::decode_cm<mad::Rep>(event.message));
      case Kind::kRetrying: return env_.log("trying again, since {}", why(link, event).cause);
      case Kind::kNeedsPath: return on_redirect(link, event.redirect);
      case Kind::kPathProposed: return on_path_proposed(link);
      case Kind::kPathAnswered: return on_path_answered(link, event);
      case Kind::kEstablished: return env_.sessions.established(*link.session);
      default: return on_end(link, event);
    }
  }

  void on_request(const cm::Event& event) {
    const cm::Slot& slot = *engine_.inspect(event.connection);
    const mad::Req& req = slot.req;
    if (!mad::find_pkey(port().pkeys, req.pkey)) {
      static_cast<void>(
          engine_.reject(event.connection, {RejectReason::kInvalidGid, port().gid.bytes}));
      return;
    }
    const Bytes data = mad::consumer_data(req.service_id, slot.data_path, req.private_data);
    Session& session = env_.sessions.requested({.service = req.service_id,
                                                .remote_ca_guid = req.local_ca_guid,
                                                .qp = {.type = *mad::qp_type_of(req),
                                                       .role = Role::kPassive,
                                                       .path = slot.data_path,
                                                       .dest_qp_num = req.local_qpn},
                                                .private_data = {data.begin(), data.end()}});
    adopt(links_[session.id] = {&session, to_string(slot.data_path.remote_gid), now()},
          event.connection);
  }

  void on_reply(Link& link, const mad::Rep& rep) {
    link.session->info.remote_ca_guid = rep.local_ca_guid;
    link.session->info.private_data.assign(rep.private_data.begin(), rep.private_data.end());
    if (const auto active = activate(link); !active) return abort(link, active.error());
    if (link.session->rtu == Session::Rtu::kAtOnce) return send_rtu(link);
    link.session->rtu = Session::Rtu::kHeld;
    static_cast<void>(engine_.hold_reply(*link.handle, kNever));  // It has just told of the REP.
  }

  void send_rtu(Link& link) {
    if (const auto confirmed = engine_.confirm(*link.handle); !confirmed) {
      abort(link, refusal_error(confirmed.error()));
    }
  }

  Result<> activate(Link& link) {
    link.session->info.remote_qp = engine_.remote_attributes(*link.handle);
    return link.session->activate(as_member(port(), *engine_.attributes(*link.handle)));
  }

  void on_path_proposed(Link& link) {
    const cm::Slot& slot = *engine_.inspect(*link.handle);
    QpAttributes qp = link.session->info.qp;
    mad::set_alternate(qp, *slot.proposed, slot.rep);
    auto status = mad::AprStatus::kUnsupported;
    if (link.session->can_migrate()) {
      status = load_alternate(link, qp) ? mad::AprStatus::kLoaded : mad::AprStatus::kRejected;
    }
    static_cast<void>(engine_.answer_path(*link.handle, status));  // It has just asked us to.
    link.session->info.remote_qp = engine_.remote_attributes(*link.handle);
  }

  void on_path_answered(Link& link, const cm::Event& event) {
    std::optional<Result<>>& answer = link.session->path_answer;
    if (event.cause == cm::Cause::kNone) {
      answer = load_alternate(link, *engine_.attributes(*link.handle));
      link.session->info.remote_qp = engine_.remote_attributes(*link.handle);
    } else if (event.cause == cm::Cause::kRejected) {
      answer = path_declined(link.peer, mad::decode_cm<mad::Apr>(event.message).status);
    } else {
      answer = Error{ErrorCode::kTimedOut, link.peer + " did not answer the LAP",
                     "Linux never does. The connection goes on as it was"};
    }
  }

  static Result<> load_alternate(Link& link, const QpAttributes& offered) {
    Session& session = *link.session;
    QpAttributes qp = session.info.qp;
    qp.alt_path = offered.alt_path;
    qp.alt_timeout = offered.alt_timeout;
    Result<> loaded = session.endpoint ? session.endpoint->load_alternate(qp) : Result<>{};
    if (loaded) session.info.qp = qp;
    return loaded;
  }

  void on_redirect(Link& link, const Gid& gid) {
    env_.log("{} redirects us to {}", link.peer, gid);
    link.path_options.dlid.reset();
    link.path_options.ipoib_port.reset();
    resolve(link, gid, [this, &link](const Path& path) -> Result<> {
      const auto rerouted = engine_.reroute(now(), *link.handle, path);
      if (!rerouted) return refusal_error(rerouted.error());
      link.session->info.qp.path = path;
      return {};
    });
  }

  void note_unmatched(const mad::Datagram& datagram) {
    const mad::CmAttribute attribute = mad::cm_attribute(datagram.mad);
    const bool answers_req = attribute == mad::CmAttribute::kRep ||
                             attribute == mad::CmAttribute::kRej ||
                             attribute == mad::CmAttribute::kMra;
    if (!answers_req) return;
    env_.transport.note_dropped(
        datagram.path.remote_gid,
        unknown_id("remote_comm_id", mad::decode_cm<mad::Rtu>(datagram.mad).remote_comm_id));
  }

  void on_end(Link& link, const cm::Event& event) {
    const bool orderly = event.cause == cm::Cause::kLocal || event.cause == cm::Cause::kRemote;
    if (link.fault || (orderly && link.session->was_established)) return end(link, link.fault);
    Error error = why(link, event);
    if (blames_the_path(error)) env_.resolver.forget(link.session->info.qp.path);
    end(link, std::move(error));
  }

  [[nodiscard]] Error why(const Link& link, const cm::Event& event) const {
    const Session& session = *link.session;
    if (event.cause == cm::Cause::kRejected) {
      const auto rej = mad::decode_cm<mad::Rej>(event.message);
      return text::rejection_error(link.peer, text::rejection_of(rej));
    }
    if (event.cause == cm::Cause::kStale) return peer_rebooted(link.peer);
    if (event.cause == cm::Cause::kLocal) return cancelled();
    if (auto late = late_silence(session, link.peer)) return *late;
    const Path& path = session.info.qp.path;
    return port::blame_drops(no_answer(link.peer, path, now() - link.started),
                             env_.transport.dropped_from(path.remote_gid));
  }

  Environment env_;
  mad::Random random_;
  QpnChooser qpns_;
  std::vector<cm::Slot> slots_;
  std::vector<cm::Links> table_links_;
  std::array<mad::Datagram, 32> outbox_;
  std::array<cm::Event, 32> events_;
  std::array<ServiceId, kMaxServices> services_;
  cm::Engine engine_;
  std::unordered_map<ConnectionId, Link> links_;
  std::map<cm::Handle, Link*> by_handle_;
  std::uint64_t stray_packets_ = 0;
  std::uint64_t unsent_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_engine_driver(const Environment& environment) {
  return std::make_unique<EngineDriver>(environment);
}

}  // namespace fpgacm::host
