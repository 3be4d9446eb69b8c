// No exchange at all: the user knows the peer's queue pair, so only a path is to be found.
#include <map>

#include "host/backend/exchange/driver.hpp"

namespace fpgacm::host {
namespace {

class ManualExchange final : public ExchangeDriver {
 public:
  using ExchangeDriver::ExchangeDriver;

  Result<> connect(Session& session, const Peer& peer, const ConnectOptions& options,
                   Time deadline) override {
    if (auto valid = check(options); !valid) return valid;
    PathOptions wanted = options.path;
    wanted.mtu = wanted.mtu.value_or(exchange().mtu.value_or(kUnagreedMtu));
    const auto done = [this, &session, options,
                       remote = *options.manual](const Result<Path>& path) {
      resolving_.erase(session.id);
      const Result<> active = path ? bring_up(session, *path, options, remote) : path.error();
      if (!active) return env().sessions.closed(session, active.error());
      env().sessions.established(session);
    };
    resolving_[session.id] = env().resolver.resolve(peer, wanted, deadline, done);
    return {};
  }

  void close(Session& session, Time /*deadline*/) override {
    const auto ticket = resolving_.extract(session.id);
    if (!ticket) return env().sessions.closed(session);
    env().resolver.cancel(ticket.mapped());
    env().sessions.closed(session, cancelled());
  }

  Result<> listen(ServiceId /*service*/) override { return no_requests(); }
  Result<> accept(Session& /*session*/, const AcceptOptions& /*options*/) override {
    return no_requests();
  }
  Result<> reject(Session& /*session*/, Bytes /*private_data*/) override { return no_requests(); }
  void data_arrived(Session& /*session*/) override {}
  void service() override {}
  [[nodiscard]] Time next_deadline() const override { return kNever; }

 private:
  static Error no_requests() {
    return exchange_lacks(Exchange::kManual, "requests: both sides connect");
  }

  static Result<> check(const ConnectOptions& options) {
    if (options.qp_type > QpType::kUc) return exchange_lacks(Exchange::kManual, "XRC");
    if (!options.private_data.empty()) return exchange_lacks(Exchange::kManual, "private data");
    if (!options.manual || !options.qp.psn) {
      return text::invalid_argument(
          "with no exchange, the peer's QPN and both PSNs must be given",
          text::advice("Set {} and {}", OptionId::kManual, OptionId::kPsn));
    }
    const Qpn qpn = options.manual->qpn;  // UC that only receives has no use for it.
    const bool is_usable = options.qp_type == QpType::kUc ? qpn.fits() : mad::is_data_qp(qpn);
    if (is_usable && options.manual->send_psn.fits()) return {};
    return text::invalid_argument(
        "the peer's QPN must be from 2 to 0xfffffe, and a PSN has 24 bits");
  }

  Result<> bring_up(Session& session, const Path& path, const ConnectOptions& options,
                    const ManualPeer& remote) {
    if (const auto mtu = fixed_mtu(path, options.path.mtu); !mtu) return mtu.error();
    const Offer ours = describe(session, options.qp, path);
    const Offer theirs{.qpn = remote.qpn,
                       .mtu = ours.mtu,
                       .receive_psn = remote.send_psn,
                       .responder_resources = ours.initiator_depth,
                       .initiator_depth = ours.responder_resources};
    return activate(session, ours, theirs, path, options.qp);
  }

  std::map<ConnectionId, Resolver::Ticket> resolving_;
};

}  // namespace

std::unique_ptr<Driver> make_manual_exchange(const Environment& environment,
                                             const HostOptions& options) {
  return std::make_unique<ManualExchange>(environment, options);
}

}  // namespace fpgacm::host
