// One connection made with no CM, and its app: what the flags of --exchange lead to.
#include "cli/options/exchange.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// In the peer's terms, since that is where these go.
void report_registers(Output& output, const QpAttributes& qp, Role role) {
  const Path& path = qp.path;
  output.result(event("listening")
                    .add("qpn", qp.qp_num)
                    .add("send_psn", qp.sq_psn)
                    .add("receive_psn", qp.rq_psn)
                    .add("gid", path.local_gid)
                    .add("lid", path.local_lid)
                    .add("mtu", mtu_bytes(path.mtu)),
                fmt::format("{}: the peer must send to QPN {} at {}, starting from PSN {}, and "
                            "must expect PSN {} first; MTU {}",
                            role == Role::kActive ? "ready" : "listening", qp.qp_num,
                            address_words(path.local_lid, path.local_gid), qp.rq_psn, qp.sq_psn,
                            mtu_bytes(path.mtu)));
}

// Serves until the app has closed the connection, or a signal comes.
Result<> hold(Host& host, const Connection& connection) {
  while (!stop_requested() && connection.state() != Connection::State::kClosed) {
    if (host.port_is_gone()) return host.health();
    host.wait();
  }
  const std::optional<Error> closed = connection.why_closed();
  return closed && !connection.app_status().finished ? Result<>{*closed} : Result<>{};
}

}  // namespace

Result<> ExchangeFlags::choose_qpn(Host& host, ConnectOptions& options) const {
  if (options.qp.handshake_only) options.qp.qpn = qpn_;
  if (options.qp.handshake_only || !qpn_) return {};
  auto qp = host.create_qp({.type = options.qp_type, .qpn = qpn_});
  if (!qp && qp.error().code == ErrorCode::kUnsupported) {
    return text::invalid_argument(qp.error().cause, "Leave out --qpn: ours is printed");
  }
  if (!qp) return qp.error();
  options.qp.queue_pair = std::move(*qp);
  return {};
}

Result<> ExchangeFlags::run(Host& host, const Peer& peer, ConnectOptions options,
                            Output& output) const {
  const bool manual = kind() == Exchange::kManual;
  if (manual) options.manual = {peer_qpn_.value_or(Qpn{}), send_psn_.value_or(Psn{})};
  if (manual) options.qp.psn = receive_psn_.value_or(Psn{});
  if (auto chosen = choose_qpn(host, options); !chosen) return chosen;
  auto connection = host.connect(peer, kDefaultIpService, options);
  if (!connection) return connection.error();
  const auto number = static_cast<std::uint64_t>(connection->id());
  report_established(output, number, connection->info());
  if (manual) report_registers(output, connection->info().qp, role_);

  if (!options.qp.handshake_only) {
    if (auto held = hold(host, *connection); !held) return held;
  }
  if (plays() && connection->app_status().finished) {
    const std::uint32_t iterations = iterations_.value_or(PingpongOptions{}.iterations);
    output.result(event("pingpong").add("iterations", iterations),
                  fmt::format("{} round trips", iterations));
  } else if (options.qp.app && role_ == Role::kActive) {
    return Error{ErrorCode::kCancelled, "interrupted"};
  }
  connection->start_disconnect();
  report_disconnected(output, number);
  return host.health();
}

}  // namespace fpgacm::cli
