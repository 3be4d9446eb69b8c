// One connection made with no CM, and its app: what the flags of --exchange lead to.
#include "apps/app_runner.hpp"
#include "apps/pingpong.hpp"
#include "cli/options/exchange.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "qp/soft/adapter.hpp"
#include "qp/soft/endpoint.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// In the peer's terms, since that is where these go.
void report_registers(Output& output, const QpAttributes& qp) {
  const Path& path = qp.path;
  output.result(
      event("listening")
          .add("qpn", qp.qp_num)
          .add("send_psn", qp.sq_psn)
          .add("receive_psn", qp.rq_psn)
          .add("gid", path.local_gid)
          .add("lid", path.local_lid)
          .add("mtu", mtu_bytes(path.mtu)),
      fmt::format("listening: the peer must send to QPN {} at {}, starting from PSN {}, and "
                  "must expect PSN {} first; MTU {}",
                  qp.qp_num, address_words(path.local_lid, path.local_gid), qp.rq_psn, qp.sq_psn,
                  mtu_bytes(path.mtu)));
}

// Serves until the app has finished, or has had no completion for `patience`, or a signal comes.
Result<> play(Host& host, data::AppRunner& runner, Duration patience) {
  host::Core& core = *host::Access::core(host);
  const host::Turn turn = core.turn();
  Time give_up = kNever;
  for (;;) {
    core.service();
    const Time now = core.transport().now();
    if (auto served = runner.service(now); !served || runner.finished()) return served;
    const Time pause = runner.pause_at();
    if (pause != kNever) give_up = after(pause - data::kPause, patience);
    if (now >= give_up) {
      return Error{ErrorCode::kTimedOut, "the peer has stopped answering",
                   "Check that both sides have the same size, number of iterations and MTU"};
    }
    if (stop_requested()) return patience == kNever ? Result<>{} : core.interruption();
    if (auto sound = host.health(); !sound) return sound;
    core.transport().wait(std::min({pause, give_up, core.next_deadline()}), core.descriptors());
  }
}

}  // namespace

Result<QueuePair> ExchangeFlags::make_qp(Host& host, QpType type) const {
  if (!qpn_) return host.create_qp({.type = type});
  const auto& core = host::Access::core(host);
  const auto adapter = core->adapter();
  if (!adapter) return adapter.error();
  auto* soft = dynamic_cast<data::SoftAdapter*>(*adapter);
  if (soft == nullptr)
    return text::invalid_argument("an adapter chooses its own QPNs",
                                  "Leave out --qpn: ours is printed");
  const auto endpoint = soft->create_at(*qpn_, type, {});
  if (!endpoint) return endpoint.error();
  return host::Access::queue_pair(core, *endpoint);
}

Result<> ExchangeFlags::run(Host& host, const Peer& peer, ConnectOptions options,
                            const data::AppFactory& app, Output& output) const {
  const bool manual = kind() == Exchange::kManual;
  if (manual) options.manual = {peer_qpn_.value_or(Qpn{}), send_psn_.value_or(Psn{})};
  options.qp.psn = receive_psn_;
  std::optional<data::AppRunner> runner;
  if (options.qp.handshake_only) {
    options.qp.qpn = qpn_;
  } else {
    const auto qp = make_qp(host, options.qp_type);
    if (!qp) return qp.error();
    options.qp.queue_pair = *qp;
    const auto& endpoint = host::Access::endpoint(*qp);
    auto opened = app ? app(*endpoint, {}) : data::OpenedApp{};
    if (!opened) return opened.error();
    if (opened->app) runner.emplace(endpoint, std::move(opened->app));
  }
  auto connection = host.connect(peer, kDefaultIpService, options);
  if (!connection) return connection.error();
  const auto number = static_cast<std::uint64_t>(connection->id());
  report_established(output, number, connection->info());
  if (manual) report_registers(output, connection->info().qp);

  if (runner) {
    const Duration patience = role_ == Role::kActive ? Duration{options.timeout} : kNever;
    if (auto played = play(host, *runner, patience); !played) return played;
    if (plays() && runner->finished()) {
      const std::uint32_t iterations = iterations_.value_or(data::PingpongOptions{}.iterations);
      output.result(event("pingpong").add("iterations", iterations),
                    fmt::format("{} round trips", iterations));
    }
  } else if (!options.qp.handshake_only) {
    while (!stop_requested() && host.health()) host.wait();
  }
  connection->start_disconnect();
  report_disconnected(output, number);
  return host.health();
}

}  // namespace fpgacm::cli
