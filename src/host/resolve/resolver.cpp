#include "host/resolve/resolver.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "host/common/failures.hpp"
#include "host/resolve/path_options.hpp"
#include "mad/partition.hpp"

namespace fpgacm::host {
namespace {

// Reading a real port takes hundreds of system calls, too many for every connect.
constexpr Duration kRefreshInterval = std::chrono::seconds{1};

// A quarter of an hour's worth, so that it is the caller's deadline that ends a query.
constexpr std::uint8_t kSaAttempts = 255;

// Below it a REQ calls its path subnet-local, and the peer may answer with no GRH.
constexpr std::uint8_t kLeastGlobalHopLimit = 2;

sa::LocalPort local_port(const port::PortInfo& port) {
  return {.gid = port.gid,
          .lid = port.lid,
          .sm_lid = port.sm_lid,
          .sm_sl = port.sm_sl,
          .mtu = port.mtu,
          .pkeys = sa::PKeyTable{port.pkeys},
          .reassembles_tables = port.reassembles_tables};
}

Node to_node(const sa::NodeRecord& record) {
  const auto type = static_cast<Node::Type>(record.node_type);
  const auto& text = record.description;
  return {.type = type <= Node::Type::kRouter ? type : Node::Type::kUnknown,
          .node_guid = record.node_guid,
          .port_guid = record.port_guid,
          .lid = record.lid,
          .port = record.port_number,
          .description = {text.begin(), std::find(text.begin(), text.end(), 0)}};
}

const char* how_found(sa::Source source) {
  if (source == sa::Source::kNodeGuid) return "as a node GUID, through NodeRecord";
  if (source == sa::Source::kCache) return "in the cache";
  return source == sa::Source::kGid ? "as a GID" : "as a port GUID";
}

}  // namespace

Resolver::Resolver(port::Transport& transport, const Log& log, std::uint64_t seed)
    : transport_(transport),
      log_(log),
      client_(local_port(transport.port()), slots_, cache_, seed, {.attempts = kSaAttempts}),
      next_refresh_(transport.now() + kRefreshInterval) {}

Resolver::Ticket Resolver::resolve(const Peer& peer, const PathOptions& options, Time deadline,
                                   Done<Path> done, std::optional<ServiceId> service) {
  const Result<> port = refresh_port();
  const Peer target = options.ipoib_port.value_or(peer);
  Waiter waiter{.finish = [this, target, options, done = std::move(done)](
                              const auto& outcome) { done(to_path(target, options, outcome)); },
                .deadline = deadline,
                .outcome = port ? without_sa(peer, options) : port.error()};
  if (waiter.outcome) return add(std::move(waiter));
  if (transport_.port().paths_by_kernel || ipv4_address(target)) {
    const Ticket ticket = add(std::move(waiter));
    ask_kernel(ticket, {target, options.pkey, service});
    return ticket;
  }
  waiter.start = [this, wanted = sa::Target{target, options.pkey, service}, deadline] {
    return client_.resolve(transport_.now(), wanted, deadline);
  };
  return add(std::move(waiter));
}

void Resolver::ask_kernel(Ticket ticket, const KernelPaths::Query& query) {
  auto& outcome = waiters_.at(ticket).outcome;
  if (!kernel_) {
    auto opened = KernelPaths::open(transport_);
    if (!opened) {
      // A port that can send nothing says why at each try.
      const Result<> own = transport_.port().paths_by_kernel ? transport_.send({}) : Result<>{};
      outcome = own ? opened.error() : neither(own.error(), opened.error());
      return;
    }
    kernel_ = std::move(*opened);
  }
  const auto asked = kernel_->ask(static_cast<std::uint64_t>(ticket), query);
  if (!asked) outcome = asked.error();
}

void Resolver::hear_kernel(Time now) {
  while (const auto answer = kernel_->poll()) {
    const auto& [key, path] = *answer;
    waiters_.at(Ticket{key}).outcome =
        path ? Result<sa::Outcome>{sa::Outcome{sa::Resolved{*path}}} : path.error();
  }
  for (auto& [ticket, waiter] : waiters_) {
    if (now < waiter.deadline) continue;
    if (auto why = kernel_->give_up(static_cast<std::uint64_t>(ticket))) waiter.outcome = *why;
  }
}

std::vector<int> Resolver::descriptors() const {
  if (!kernel_) return {};
  return {kernel_->descriptor()};
}

std::optional<Result<sa::Outcome>> Resolver::without_sa(const Peer& peer,
                                                        const PathOptions& options) const {
  if (const auto usable = check_path_options(peer, options, transport_.port()); !usable) {
    return usable.error();
  }
  if (transport_.port().link != mad::Link::kInfiniBand) return by_route(peer, options);
  if (!options.dlid) return std::nullopt;
  const Peer target = options.ipoib_port.value_or(peer);
  const Gid* gid = std::get_if<Gid>(&target);
  auto path = sa::static_path(client_.port(), *options.dlid,
                              gid != nullptr ? gid->guid() : std::get<Guid>(target), options.pkey);
  if (!path) return sa::Outcome{path.error()};
  if (gid != nullptr) path->remote_gid = *gid;
  if (options.mtu) path->mtu = std::min(*options.mtu, transport_.port().mtu);
  path->sl = options.sl;
  return sa::Outcome{sa::Resolved{*path}};
}

Result<sa::Outcome> Resolver::by_route(const Peer& peer, const PathOptions& options) const {
  const Guid* guid = std::get_if<Guid>(&peer);
  if (guid != nullptr && no_adapter_) return *no_adapter_;
  const auto route =
      transport_.route_to(guid != nullptr ? Gid::link_local(*guid) : std::get<Gid>(peer));
  if (!route) return guid != nullptr ? unreachable_guid(*guid, route.error()) : route.error();
  if (options.pkey && !mad::same_partition(*options.pkey, route->pkey)) {
    return text::invalid_argument(
        fmt::format("{} is RoCE, whose only partition is {}", transport_.port().name, route->pkey),
        text::advice("Leave out {}", OptionId::kPkey));
  }
  return sa::Outcome{sa::Resolved{*route, sa::Source::kGid}};
}

void Resolver::lack_adapter(Error why) {
  why.next_step += ". A RoCE peer needs no adapter: give its IP address";
  no_adapter_ = std::move(why);
}

Result<Path> Resolver::to_path(const Peer& peer, const PathOptions& options,
                               const Result<sa::Outcome>& outcome) const {
  if (!outcome) return outcome.error();
  if (const auto* failure = std::get_if<sa::Failure>(&*outcome)) {
    return sa_error(*failure, to_string(peer), transport_.port());
  }
  auto [path, source] = std::get<sa::Resolved>(*outcome);
  path.mtu = std::min(path.mtu, options.mtu.value_or(path.mtu));
  path.traffic_class = options.traffic_class.value_or(path.traffic_class);
  if (transport_.port().link != mad::Link::kInfiniBand) {
    log_("the route to {} leaves from {}: MTU {}", path.remote_gid, path.local_gid,
         mtu_bytes(path.mtu));
    return path;
  }
  if (transport_.port().needs_grh) path.hop_limit = std::max(path.hop_limit, kLeastGlobalHopLimit);
  const bool by_kernel = transport_.port().paths_by_kernel || ipv4_address(peer);
  const char* how = by_kernel ? "through the kernel" : how_found(source);
  log_("found {} {}: LID {}, MTU {}", to_string(peer), options.dlid ? "by a static path" : how,
       path.remote_lid, mtu_bytes(path.mtu));
  return path;
}

Resolver::Ticket Resolver::list_nodes(Time deadline, Done<std::vector<Node>> done) {
  const auto records = std::make_shared<std::vector<sa::NodeRecord>>(kMaxNodes);
  const auto finish = [this, records, done = std::move(done)](const Result<sa::Outcome>& outcome) {
    if (!outcome) return done(outcome.error());
    if (const auto* failure = std::get_if<sa::Failure>(&*outcome)) {
      return done(sa_error(*failure, "the subnet's nodes", transport_.port()));
    }
    const auto& list = std::get<sa::NodeList>(*outcome);
    if (list.total > list.stored) {
      return done(sa_error({sa::Cause::kBadTable}, "the subnet's nodes", transport_.port()));
    }
    if (list.walked_to)
      log_("the SA's table was cut short; asked for LIDs 1 to {}", *list.walked_to);
    std::vector<Node> nodes(list.stored);
    std::transform(records->begin(), records->begin() + std::ssize(nodes), nodes.begin(), to_node);
    done(std::move(nodes));
  };
  const auto start = [this, records, deadline] {
    return client_.list_nodes(transport_.now(), *records, deadline);
  };
  return add_for_sa({start, finish, deadline});
}

Resolver::Ticket Resolver::ask(const sa::ServiceQuery& query, Time deadline,
                               Done<sa::ServiceList> done) {
  const auto finish = [this, done = std::move(done)](const Result<sa::Outcome>& outcome) {
    if (!outcome) return done(outcome.error());
    if (const auto* failure = std::get_if<sa::Failure>(&*outcome)) {
      return done(sa_error(*failure, "service records", transport_.port()));
    }
    done(std::get<sa::ServiceList>(*outcome));
  };
  const auto start = [this, query, deadline] {
    return client_.ask_services(transport_.now(), query, deadline);
  };
  return add_for_sa({start, finish, deadline});
}

Resolver::Ticket Resolver::add_for_sa(Waiter waiter) {
  if (const Result<> port = refresh_port(); !port) waiter.outcome = port.error();
  if (transport_.port().link != mad::Link::kInfiniBand) {
    waiter.outcome = no_adapter_.value_or(no_sa(transport_.port()));
  }
  return add(std::move(waiter));
}

Resolver::Ticket Resolver::add(Waiter waiter) {
  has_news_ = true;
  const Ticket ticket{++last_ticket_};
  waiters_.emplace(ticket, std::move(waiter));
  return ticket;
}

void Resolver::cancel(Ticket ticket) {
  if (kernel_) kernel_->give_up(static_cast<std::uint64_t>(ticket));
  const auto waiter = waiters_.extract(ticket);
  if (waiter && waiter.mapped().query) {
    client_.cancel(*waiter.mapped().query);
    has_news_ = true;
  }
}

void Resolver::forget(const Path& path) {
  client_.forget(path);
  next_refresh_ = {};  // It may be our own LID that has changed.
}

Result<> Resolver::refresh_port() {
  const Time now = transport_.now();
  if (now < next_refresh_) return {};
  if (auto refreshed = transport_.refresh(); !refreshed) return refreshed;
  next_refresh_ = now + kRefreshInterval;
  client_.set_port(now, local_port(transport_.port()));
  return {};
}

bool Resolver::takes(const mad::Packet& packet) {
  return mad::is_management(packet) && packet.payload.size() >= mad::Header::kSize &&
         mad::decode_at<mad::Header>(packet.payload).mgmt_class == mad::MadClass::kSa;
}

void Resolver::handle(const mad::Packet& packet) {
  client_.handle_mad(transport_.now(), packet.path, packet.payload);
  send_queries();
}

void Resolver::service() {
  if (waiters_.empty()) return;
  has_news_ = false;
  for (auto& [ticket, waiter] : waiters_) {
    if (waiter.start && !waiter.query && !waiter.outcome) waiter.query = waiter.start();
  }
  const Time now = transport_.now();
  if (kernel_) hear_kernel(now);
  client_.handle_timeout(now);
  send_queries();
  while (const auto event = client_.poll_event()) {
    for (auto& [ticket, waiter] : waiters_) {
      if (waiter.query != event->query) continue;
      waiter.query.reset();
      waiter.outcome = event->outcome;
    }
    has_news_ = true;
  }
  // A shared query lasts until the latest of its waiters' deadlines.
  settle([&](const Waiter& waiter) { return now >= waiter.deadline; },
         sa::Outcome{sa::Failure{sa::Cause::kSilence}});
  report();
}

void Resolver::send_queries() {
  while (const auto datagram = client_.poll_transmit()) {
    const auto sent = transport_.send(mad::packet_of(*datagram));
    if (sent) continue;
    log_("{}", sent.error().cause);
    // One message that cannot go is as good as lost. A dead port ends every query.
    const bool dead = transport_.descriptor() < 0 && !transport_.port().ca.empty();
    if (sent.error().code == ErrorCode::kPortDown || !transport_.health() || dead) {
      settle([](const Waiter& waiter) { return waiter.query.has_value(); }, sent.error());
    }
  }
}

void Resolver::settle(const std::function<bool(const Waiter&)>& which,
                      const Result<sa::Outcome>& outcome) {
  for (auto& [ticket, waiter] : waiters_) {
    if (waiter.outcome || !which(waiter)) continue;
    if (waiter.query) client_.cancel(*std::exchange(waiter.query, std::nullopt));
    waiter.outcome = outcome;
    has_news_ = true;
  }
}

// A callback may add and cancel waiters, so no iterator is held across one.
void Resolver::report() {
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    const Ticket ticket = next->first;
    if (next->second.outcome) {
      const auto done = waiters_.extract(next);
      done.mapped().finish(*done.mapped().outcome);
    }
    next = waiters_.upper_bound(ticket);
  }
}

Time Resolver::next_deadline() const {
  if (waiters_.empty()) return kNever;
  if (has_news_) return transport_.now();
  Time next = client_.next_deadline();
  for (const auto& [ticket, waiter] : waiters_) next = std::min(next, waiter.deadline);
  return next;
}

}  // namespace fpgacm::host
