#include "host/backend/kernel/driver.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "host/backend/driver_rules.hpp"
#include "host/backend/kernel/lookups.hpp"
#include "host/common/failures.hpp"
#include "host/rdmacm/channel.hpp"
#include "host/resolve/path_options.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;
using kernel::checked;
using kernel::CmEvent;
using kernel::scope_of;

constexpr int kEventsPerService = 256;
constexpr int kBacklog = 1024;
constexpr int kMostRecoveries = 6;
// For the peer to close the connection that stood in our way. It doubles with each try.
constexpr Duration kStalePause = 100ms;
// The kernel never gives up on a request for us, though its sender will have long before this.
constexpr Duration kLongestUndecided = 120s;

struct KernelLink {
  Session* session = nullptr;
  std::string peer;  // For messages.
  Time started{};
  kernel::Id id;
  Time deadline = kNever;
  Time timer = kNever;  // The deadline, or the time for the next try.

  // Of the side that connects.
  ConnectOptions options;
  std::optional<Resolver::Ticket> resolving;
  std::optional<Gid> ipv4;            // If the peer was given by such an address.
  std::vector<std::uint8_t> request;  // The private data of the REQ, once there has been one.
  Qpn qpn;
  bool own_path = false;  // We give the kernel the path, instead of asking for its.
  int recoveries = 0;
  std::optional<Error> last_rejection;
};

struct Listener {
  ServiceId service;
  kernel::Id id;
};

class KernelDriver final : public Driver {
 public:
  KernelDriver(const Environment& environment, const std::optional<Gid>& bind,
               kernel::Channel channel)
      : env_(environment),
        bind_(bind),
        infiniband_(port().link == mad::Link::kInfiniBand),
        qpns_(static_cast<std::uint32_t>(env_.seed)),
        channel_(std::move(channel)) {}

  Result<> listen(ServiceId service) override {
    if (auto possible = kernel::check_listen(service); !possible) return possible;
    Result<> listening = add_listener(service);
    if (listening) connectable_.insert(service);
    return listening;
  }

  Result<> listen_for_lookups(ServiceId service,
                              const std::vector<mad::SidrOffer>& offers) override {
    if (auto possible = kernel::check_lookup_listen(service); !possible) return possible;
    offers_ = &offers;
    return add_listener(service);
  }

  // One ID takes both the REQs and the SIDR_REQs of its service.
  Result<> add_listener(ServiceId service) {
    const auto same = [&](const auto& entry) { return entry.second.service == service; };
    if (std::any_of(listeners_.begin(), listeners_.end(), same)) return {};
    if (listeners_.size() == kMaxServices) return too_many_services();
    // With no IPoIB, Linux gives a SIDR_REQ only to a listener that is bound to a GID.
    const std::optional<Gid> address = infiniband_ ? port().gid : bind_;
    const unsigned scope = infiniband_ ? 0 : scope_of({.local_gid = address.value_or(Gid{})});
    auto id = channel_.bind(kernel::listening_ends(infiniband_, service, address, scope), {});
    if (!id) return id.error();
    rdma_cm_id* const key = id->get();
    if (auto listening = checked(rdma_listen(key, kBacklog), "listen"); !listening)
      return listening;
    listeners_[key] = {service, std::move(*id)};
    return {};
  }

  Result<> connect(Session& session, const Peer& peer, const ConnectOptions& options,
                   Time deadline) override {
    auto possible = kernel::check_connect(infiniband_, session.info.service, options);
    if (!possible) return possible;
    if (links_.size() >= env_.max_connections) return refusal_error({cm::Refusal::Code::kFull});
    KernelLink& link = links_[session.id] = {.session = &session,
                                             .peer = to_string(peer),
                                             .started = now(),
                                             .deadline = deadline,
                                             .options = options,
                                             .ipv4 = ipv4_address(peer),
                                             .qpn = qpns_.choose(session, options.qp),
                                             .own_path = infiniband_};
    const auto done = [this, &link](const Result<Path>& path) {
      link.resolving.reset();
      if (path) link.session->info.qp.path = with_ack_timeout(*path, *link.session);
      end_on_error(link, path ? start(link) : path.error());
    };
    link.resolving =
        env_.resolver.resolve(peer, options.path, deadline, done, session.info.service);
    return {};
  }

  Result<> accept(Session& session, const AcceptOptions& options) override {
    if (auto possible = kernel::check_qp(options.qp); !possible) return possible;
    KernelLink& link = links_.at(session.id);
    set_timer(link, kNever);  // From here on, the kernel's retries bound the wait.
    end_on_error(link, send_rep(link, options));
    return {};
  }

  Result<> reject(Session& session, Bytes private_data) override {
    KernelLink& link = links_.at(session.id);
    // It fails only if the sender has given up, which comes to the same.
    rdma_reject(link.id.get(), private_data.data(), static_cast<std::uint8_t>(private_data.size()));
    end(link, cancelled());
    return {};
  }

  void confirm(Session& session) override {
    KernelLink& link = links_.at(session.id);
    end_on_error(link, send_rtu(link));
  }

  void close(Session& session, Time deadline) override {
    KernelLink& link = links_.at(session.id);
    if (!session.was_established) return end(link, cancelled());
    if (rdma_disconnect(link.id.get()) != 0) return end(link, std::nullopt);
    set_timer(link, link.deadline = deadline);
  }

  void data_arrived(Session& session) override {
    // It fails if the RTU came first, whose event is then on its way.
    rdma_notify(links_.at(session.id).id.get(), IBV_EVENT_COMM_EST);
  }

  void handle(const mad::Packet& /*packet*/) override {}

  void service() override {
    for (int i = 0; i < kEventsPerService; ++i) {
      const auto event = channel_.poll();
      if (!event) break;
      dispatch(*event);
    }
    for (const Time due = now(); next_deadline() <= due;) {
      on_timer(links_.at(timers_.begin()->second));
    }
  }

  [[nodiscard]] Time next_deadline() const override {
    return timers_.empty() ? kNever : timers_.begin()->first;
  }

  [[nodiscard]] std::vector<int> descriptors() const override { return {channel_.descriptor()}; }

  void add_counters(std::vector<Counter>& counters) const override {
    counters.insert(counters.end(), {{"cm.rejected_when_full", rejected_when_full_},
                                     {"cm.rejected_on_other_port", rejected_on_other_port_},
                                     {"cm.rejected_for_mtu", rejected_mtu_}});
  }

 private:
  [[nodiscard]] Time now() const { return env_.transport.now(); }
  [[nodiscard]] const port::PortInfo& port() const { return env_.transport.port(); }

  void set_timer(KernelLink& link, Time when) {
    timers_.erase({link.timer, link.session->id});
    link.timer = when;
    if (when != kNever) timers_.insert({when, link.session->id});
  }

  // Destroying an ID has the kernel send whatever REJ or DREQ its state calls for.
  void set_id(KernelLink& link, kernel::Id id) {
    by_id_.erase(link.id.get());
    link.id = std::move(id);
    if (link.id) by_id_[link.id.get()] = &link;
  }

  void end(KernelLink& link, std::optional<Error> error) {
    Session& session = *link.session;
    if (link.resolving) env_.resolver.cancel(*link.resolving);
    if (error && blames_the_path(*error)) env_.resolver.forget(session.info.qp.path);
    set_timer(link, kNever);
    set_id(link, nullptr);
    links_.erase(session.id);
    env_.sessions.closed(session, std::move(error));
  }

  void end_on_error(KernelLink& link, const Result<>& step) {
    if (!step) end(link, step.error());
  }

  // An ID serves for one try only. Its steps are address, route and REQ.
  Result<> start(KernelLink& link) {
    const ConnectionInfo& info = link.session->info;
    const unsigned scope = infiniband_ ? 0 : scope_of(info.qp.path);
    const auto ends = kernel::connecting_ends(infiniband_, info.service, info.qp.path, scope);
    auto id = channel_.bind(ends, link.options.qp_type);
    if (!id) return id.error();
    set_id(link, std::move(*id));
    set_timer(link, link.deadline);
    return checked(kernel::resolve_address(*link.id, ends.destination),
                   "resolve the peer's address");
  }

  static Result<> on_address(KernelLink& link) {
    if (!link.own_path) {
      return checked(kernel::resolve_route(*link.id, link.options.path.traffic_class,
                                           link.session->ack_timeout),
                     "find a route");
    }
    const ConnectionInfo& info = link.session->info;
    return checked(kernel::set_path(*link.id, info.service, info.qp.path), "take our path");
  }

  // On RoCE the kernel's route is best, with the host's ToS and priority, unless it is too wide.
  Result<> on_route(KernelLink& link) {
    if (link.own_path) return send_req(link);
    const auto route = kernel::route_of(*link.id, infiniband_);
    if (!route) return route.error();
    Path& path = link.session->info.qp.path;
    const Mtu widest = std::exchange(path, *route).mtu;
    if (path.mtu <= widest) return send_req(link);
    path.mtu = widest;
    link.own_path = true;
    return start(link);
  }

  Result<> send_req(KernelLink& link) {
    const ConnectionInfo& info = link.session->info;
    if (link.request.empty()) {
      link.request = kernel::request_data(*link.id, infiniband_, info.service, info.qp.path,
                                          link.options.private_data, link.ipv4);
    }
    if (const auto wait = kernel::own_resend_wait(info.qp.path, link.deadline - now())) {
      set_timer(link, now() + *wait);
    }
    auto parameters = kernel::parameters_for(*link.id, link.qpn, link.options.qp, link.request);
    return checked(rdma_connect(link.id.get(), &parameters), "send the REQ");
  }

  Result<> on_reply(KernelLink& link, const CmEvent& event) {
    const auto qp = kernel::attributes_of(*link.id, Role::kActive, infiniband_);
    if (!qp) return qp.error();
    link.session->info.private_data = event.private_data;
    if (auto active = activate(link, *qp, link.options.qp); !active) return active;
    set_timer(link, kNever);
    if (link.session->rtu == Session::Rtu::kAtOnce) return send_rtu(link);
    link.session->rtu = Session::Rtu::kHeld;
    return {};
  }

  Result<> send_rtu(KernelLink& link) {
    if (auto sent = checked(rdma_establish(link.id.get()), "send the RTU"); !sent) return sent;
    env_.sessions.established(*link.session);
    return {};
  }

  Result<> send_rep(KernelLink& link, const AcceptOptions& options) {
    auto qp = kernel::attributes_of(*link.id, Role::kPassive, infiniband_);
    if (!qp) return qp.error();
    link.qpn = qpns_.choose(*link.session, options.qp);
    auto rep = kernel::parameters_for(*link.id, link.qpn, options.qp, options.private_data);
    // So far, the attributes hold the read depths that the REQ asks for.
    rep.responder_resources = std::min(rep.responder_resources, qp->max_dest_rd_atomic);
    rep.initiator_depth = std::min(rep.initiator_depth, qp->max_rd_atomic);
    qp->max_dest_rd_atomic = rep.responder_resources;
    qp->max_rd_atomic = rep.initiator_depth;
    qp->remote_read = rep.responder_resources > 0;
    if (auto active = activate(link, *qp, options.qp); !active) return active;
    return checked(rdma_accept(link.id.get(), &rep), "send the REP");
  }

  Result<> activate(KernelLink& link, QpAttributes qp, const QpOptions& options) const {
    qp.qp_num = link.qpn;
    if (mad::has_rnr_timer(qp)) qp.min_rnr_timer = options.min_rnr_timer;
    return link.session->activate(as_member(port(), qp));
  }

  void dispatch(const CmEvent& event) {
    if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST) return on_request(kernel::Id{event.id}, event);
    if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL) listeners_.erase(event.id);
    const auto found = by_id_.find(event.id);
    if (found == by_id_.end()) return;
    KernelLink& link = *found->second;
    switch (event.type) {
      case RDMA_CM_EVENT_ADDR_RESOLVED: return end_on_error(link, on_address(link));
      case RDMA_CM_EVENT_ADDR_ERROR:
        if (event.status == -ETIMEDOUT) return end_on_error(link, start(link));
        return end(link, failure(link, event));
      case RDMA_CM_EVENT_ROUTE_RESOLVED: return end_on_error(link, on_route(link));
      case RDMA_CM_EVENT_CONNECT_RESPONSE: return end_on_error(link, on_reply(link, event));
      case RDMA_CM_EVENT_ESTABLISHED: return env_.sessions.established(*link.session);
      case RDMA_CM_EVENT_REJECTED: return on_rejection(link, event);
      case RDMA_CM_EVENT_DISCONNECTED: return on_disconnect(link, event);
      case RDMA_CM_EVENT_UNREACHABLE: return end(link, silence(link));
      case RDMA_CM_EVENT_ADDR_CHANGE:
      case RDMA_CM_EVENT_TIMEWAIT_EXIT: return;
      default: return end(link, failure(link, event));
    }
  }

  // Returning without keeping the ID rejects the request.
  void on_request(kernel::Id id, const CmEvent& event) {
    const std::string_view adapter = ibv_get_device_name(id->verbs->device);
    if (adapter != port().ca || id->port_num != port().number) {
      ++rejected_on_other_port_;
      return env_.log.advise(
          text::advice("rejected a request that came by another port; to take it, give {} and {}",
                       text::Advice{OptionId::kCa, text::escape(adapter)},
                       text::Advice{OptionId::kPort, std::to_string(id->port_num)}));
    }
    const ServiceId service = listeners_.at(event.listener).service;
    if (kernel::is_lookup(*id)) {
      if (offers_ != nullptr) kernel::answer_lookup(*id, service, *offers_);
      return;
    }
    if (!connectable_.contains(service)) return;
    if (links_.size() >= env_.max_connections) {
      ++rejected_when_full_;
      return;
    }
    open_request(std::move(id), service, event.private_data);
  }

  void open_request(kernel::Id id, ServiceId service, Bytes data) {
    const auto qp = kernel::attributes_of(*id, Role::kPassive, infiniband_);
    if (!qp) return env_.log("dropped a request: {}", qp.error().cause);
    // Linux takes the REQ's MTU as it is, and so does mlx5: long packets would then vanish.
    if (const Mtu most = env_.transport.mtu_towards(qp->path.remote_gid); qp->path.mtu > most) {
      return reject_mtu(*id, qp->path, most);
    }
    if (infiniband_) data = mad::consumer_data(service, qp->path, data);
    Session& session = env_.sessions.requested({.service = service,
                                                .qp = {.type = qp->type,
                                                       .role = qp->role,
                                                       .path = qp->path,
                                                       .dest_qp_num = qp->dest_qp_num},
                                                .private_data = {data.begin(), data.end()}});
    KernelLink& link = links_[session.id] = {&session, to_string(qp->path.remote_gid), now()};
    set_id(link, std::move(id));
    set_timer(link, link.deadline = now() + kLongestUndecided);
  }

  // Linux lets a program send only REJ 28, so the reason goes in words.
  void reject_mtu(rdma_cm_id& id, const Path& path, Mtu most) {
    ++rejected_mtu_;
    const std::string why = fmt::format("the REQ asks for an MTU of {}, and this port carries {}",
                                        mtu_bytes(path.mtu), mtu_bytes(most));
    env_.log("rejected {}, since {}", path.remote_gid, why);
    rdma_reject(&id, why.data(), static_cast<std::uint8_t>(why.size()));
  }

  // The kernel passes on a REJ's reason and private data, but not its additional information.
  void on_rejection(KernelLink& link, const CmEvent& event) {
    const auto reason = static_cast<RejectReason>(event.status);
    Error error = text::rejection_error(link.peer, {reason, {}, event.private_data});
    const auto pause = prepare_retry(link, reason, event.private_data);
    if (!pause) return end(link, std::move(error));
    env_.log("trying again, since {}", error.cause);
    link.last_rejection = std::move(error);
    set_id(link, nullptr);
    set_timer(link, std::min(now() + *pause, link.deadline));
  }

  static std::optional<Duration> prepare_retry(KernelLink& link, RejectReason reason, Bytes data) {
    QpAttributes& qp = link.session->info.qp;
    const bool connecting = qp.role == Role::kActive && !link.session->was_established;
    if (!connecting || link.recoveries == kMostRecoveries) return std::nullopt;
    const int earlier = link.recoveries++;
    if (reason == RejectReason::kStaleConnection) return kStalePause * (1 << earlier);
    if (reason == RejectReason::kConsumer && text::without_trailing_zeros(data).empty() &&
        mad::rewrite_for_af_ib(link.session->info.service, qp.path, link.request)) {
      return Duration::zero();
    }
    if (reason != RejectReason::kInvalidMtu || qp.path.mtu == Mtu::k256) return std::nullopt;
    qp.path.mtu = static_cast<Mtu>(static_cast<int>(qp.path.mtu) - 1);
    link.own_path = true;
    return Duration::zero();
  }

  void on_disconnect(KernelLink& link, const CmEvent& event) {
    rdma_disconnect(link.id.get());  // The DREP, if the DREQ was the peer's.
    const bool orderly = link.session->was_established && event.status == 0;
    end(link, orderly ? std::nullopt : std::optional{silence(link)});
  }

  void on_timer(KernelLink& link) {
    if (now() >= link.deadline) {
      return end(link, link.id || !link.last_rejection ? silence(link) : *link.last_rejection);
    }
    if (link.id) env_.log("trying again, since {} has not answered the REQ", link.peer);
    end_on_error(link, start(link));
  }

  [[nodiscard]] Error silence(const KernelLink& link) const {
    const Session& session = *link.session;
    if (auto late = late_silence(session, link.peer)) return *late;
    if (!infiniband_ && link.id && link.id->route.num_paths == 0) return no_neighbour(link.peer);
    return no_answer(link.peer, session.info.qp.path, now() - link.started, Sender::kKernel);
  }

  [[nodiscard]] Error failure(const KernelLink& link, const CmEvent& event) const {
    if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
      return {ErrorCode::kNoAdapter, fmt::format("{} has been removed", port().name)};
    }
    return kernel::event_error(event, link.peer);
  }

  Environment env_;
  std::optional<Gid> bind_;
  bool infiniband_;
  QpnChooser qpns_;
  kernel::Channel channel_;
  std::map<rdma_cm_id*, Listener> listeners_;
  std::set<ServiceId> connectable_;
  const std::vector<mad::SidrOffer>* offers_ = nullptr;
  std::unordered_map<ConnectionId, KernelLink> links_;
  std::unordered_map<rdma_cm_id*, KernelLink*> by_id_;
  std::set<std::pair<Time, ConnectionId>> timers_;
  std::uint64_t rejected_when_full_ = 0;
  std::uint64_t rejected_on_other_port_ = 0;
  std::uint64_t rejected_mtu_ = 0;
};

}  // namespace

Result<std::unique_ptr<Driver>> make_kernel_driver(const Environment& environment,
                                                   const std::optional<Gid>& bind) {
  auto channel = kernel::Channel::open();
  if (!channel) return channel.error();
  return std::unique_ptr<Driver>{
      std::make_unique<KernelDriver>(environment, bind, std::move(*channel))};
}

}  // namespace fpgacm::host
