#include "host/backend/exchange/driver.hpp"

#include "mad/partition.hpp"
#include "port/routes.hpp"
#include "sa/records.hpp"

namespace fpgacm {

std::string to_string(Exchange exchange) {
  if (exchange == Exchange::kCm) return "cm";
  if (exchange == Exchange::kUdp) return "udp";
  return exchange == Exchange::kPingpong ? "pingpong" : "manual";
}

namespace host {
namespace {

constexpr std::uint16_t kPingpongPort = 18515;

}  // namespace

ExchangeDriver::ExchangeDriver(const Environment& environment, const HostOptions& options)
    : env_(environment), exchange_(options.exchange), random_(~env_.seed), qpns_(random_.next()) {
  if (exchange_.port == 0) {
    exchange_.port = exchange_.kind == Exchange::kUdp ? mad::kExchangePort : kPingpongPort;
  }
  if (options.bind && !on_infiniband()) bound_ = *options.bind;
}

bool ExchangeDriver::on_infiniband() const {
  return env_.transport.port().link == mad::Link::kInfiniBand;
}

std::uint64_t ExchangeDriver::random_id() {
  const std::uint64_t high = random_.comm_id().value;
  return high << 32U | random_.next();
}

Result<Path> ExchangeDriver::local_end(const Gid& ip, const PathOptions& options) const {
  if (options.dlid) return exchange_lacks(exchange_.kind, "use for a LID: the peer sends its own");
  if (auto fresh = env_.transport.refresh(); !fresh) return fresh.error();
  const port::PortInfo& port = env_.transport.port();
  Path path{.local_gid = port.gid, .local_lid = port.lid, .mtu = port.mtu};
  if (!on_infiniband()) {
    // With no route from the port, the exchange may still have one: on a management network.
    const auto route = env_.transport.route_to(ip);
    if (!route && port.gid.is_zero()) return route.error();
    if (route) path = *route;
  }
  path.pkey = options.pkey.value_or(kDefaultPKey);
  path.sl = options.sl;
  return path;
}

Result<Path> ExchangeDriver::path_to(const Offer& theirs) const {
  const port::PortInfo& port = env_.transport.port();
  const auto pkey = mad::own_pkey(port.pkeys, theirs.pkey);
  if (!pkey) {
    return Error{ErrorCode::kNoPath,
                 fmt::format("{} is not in partition {}", port.name, theirs.pkey)};
  }
  if (!on_infiniband()) {
    if (!theirs.gid.is_zero()) return env_.transport.route_to(theirs.gid);
    return Error{ErrorCode::kProtocol, "the peer sent no GID, and RoCE needs one",
                 "Give ibv_rc_pingpong the index of its RoCEv2 GID, with -g"};
  }
  if (!sa::is_unicast(theirs.lid)) {
    return Error{ErrorCode::kProtocol, "the peer sent no unicast LID, and InfiniBand needs one",
                 "Check that its port is an InfiniBand port, and is active"};
  }
  return Path{.local_gid = port.gid,
              .remote_gid = theirs.gid,
              .local_lid = port.lid,
              .remote_lid = theirs.lid,
              .pkey = *pkey,
              .sl = theirs.sl,
              .mtu = port.mtu};
}

Result<ref::UdpAddress> ExchangeDriver::address_of(const Peer& peer) const {
  const Gid* ip = std::get_if<Gid>(&peer);
  if (ip == nullptr) {
    return text::invalid_argument(
        fmt::format("the {} exchange cannot find a GUID", to_string(exchange_.kind)),
        "Give the peer's IP address");
  }
  ref::UdpAddress address{*ip, exchange_.port};
  if (!ip->is_link_local()) return address;
  const auto route = port::ip_route(bound_.is_zero() ? std::nullopt : std::optional{bound_}, *ip);
  if (!route) return route.error();
  if (const auto local = port::find_local_address(route->local_gid))
    address.interface = local->index;
  return address;
}

Result<Mtu> ExchangeDriver::fixed_mtu(const Path& path, std::optional<Mtu> wanted) const {
  const Mtu mtu = wanted.value_or(exchange_.mtu.value_or(kUnagreedMtu));
  if (mtu <= path.mtu) return mtu;
  return text::invalid_argument(
      fmt::format("the path has an MTU of {}, not {}", mtu_bytes(path.mtu), mtu_bytes(mtu)),
      "Lower the MTU on both sides");
}

Offer ExchangeDriver::describe(const Session& session, const QpOptions& options, const Path& path) {
  return {.service_id = session.info.service,
          .gid = path.local_gid,
          .qp_type = session.info.qp.type,
          .qpn = qpns_.choose(session, options),
          .mtu = path.mtu,
          .receive_psn = options.psn.value_or(random_.psn()),
          .lid = path.local_lid,
          .pkey = path.pkey,
          .responder_resources = options.responder_resources,
          .initiator_depth = options.initiator_depth,
          .sl = path.sl};
}

Result<> ExchangeDriver::activate(Session& session, const Offer& ours, const Offer& theirs,
                                  Path path, const QpOptions& options) const {
  path.local_gid = ours.gid;  // The peer takes packets only from the address that it was told.
  path.traffic_class = session.traffic_class.value_or(exchange_.traffic_class);
  QpAttributes qp = mad::qp_attributes(session.info.qp.role, ours, theirs, path);
  if (qp.type == QpType::kRc) {
    qp.retry_cnt = options.retry_count;
    qp.rnr_retry = options.rnr_retry_count;
    qp.min_rnr_timer = options.min_rnr_timer;
  }
  return session.activate(qp);
}

Result<> ExchangeDriver::take_answer(Session& session, const Offer& ours, const Offer& theirs,
                                     const QpOptions& options) const {
  if (mad::find_fault(theirs) || theirs.qp_type != ours.qp_type) {
    return Error{ErrorCode::kProtocol,
                 "the peer's answer has a version, QP type, QPN or MTU that cannot be used"};
  }
  const auto path = path_to(theirs);
  if (!path) return path.error();
  if (const auto fits = fixed_mtu(*path, std::min(ours.mtu, theirs.mtu)); !fits)
    return fits.error();
  return activate(session, ours, theirs, *path, options);
}

Result<std::unique_ptr<Driver>> make_exchange_driver(const Environment& environment,
                                                     const HostOptions& options) {
  const ExchangeOptions& exchange = options.exchange;
  if (exchange.mtu && !is_valid(*exchange.mtu))
    return text::invalid_argument("the exchange's MTU is not valid");
  if (exchange.kind == Exchange::kManual) return make_manual_exchange(environment, options);
  if (options.backend == Backend::kEmbedded) {
    return Error{ErrorCode::kUnsupported, "the embedded fabric has no IP network for an exchange",
                 "Use the udp transport on loopback"};
  }
  return exchange.kind == Exchange::kUdp ? make_udp_exchange(environment, options)
                                         : make_pingpong_exchange(environment, options);
}

Error exchange_lacks(Exchange exchange, std::string_view what) {
  return {ErrorCode::kUnsupported,
          fmt::format("the {} exchange has no {}", to_string(exchange), what)};
}

}  // namespace host
}  // namespace fpgacm
