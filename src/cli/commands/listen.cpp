#include <algorithm>

#include "cli/acceptor.hpp"
#include "cli/command.hpp"
#include "cli/listener.hpp"
#include "cli/options/apps.hpp"
#include "cli/options/names.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/datagrams.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "mad/cm_messages.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// A closed connection keeps its slot through TimeWait.
constexpr std::size_t kListenerSlots = 4096;

class Listen final : public Command {
 public:
  Listen() = default;
  explicit Listen(const DeviceWithoutCm& device)
      : serve_(device.serve),
        apps_(device.apps),
        named_(device.named),
        accept_{.private_data = device.private_data},
        timeout_(device.timeout),
        slots_(device.slots),
        exchange_(device.exchange),
        mtu_(device.mtu),
        port_(device.port) {
    port_.use(Backend::kUdp);
  }

  void declare(Options& options) override {
    serve_.declare(options);
    declare_private_data(options, accept_.private_data, "REP", sizeof(mad::Rep::private_data));
    apps_.declare(options);
    named_.declare(options);
    declare_no_qp(options, accept_.qp);
    options.flag("--reuse", "With no app: reset queue pairs, and keep them for later connections",
                 reuse_);
    declare_slots(options, slots_, kMostConnections);
    declare_timeout(options, timeout_, "peers when stopping");
    exchange_.declare(options);
    options.value(
        {"--mtu", "BYTES", "With --exchange: the largest MTU for udp, and otherwise the MTU"}, mtu_,
        mtus());
    declare_tos(options, tos_, "With --exchange, the ToS byte of our packets");
    declare_ack_timeout(options, accept_.qp);
    port_.declare_allow(options);
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    const bool only_takes_uc = serve_.first_qp_type() == QpType::kUc && apps_.is_empty();
    if (auto sensible = exchange_.check(apps_.streams(), only_takes_uc); !sensible) return sensible;
    if (mtu_ && exchange_.kind() == Exchange::kCm)
      return text::invalid_argument("--mtu needs --exchange");
    if (tos_ && exchange_.kind() == Exchange::kCm) {
      return text::invalid_argument("--tos needs --exchange",
                                    "With a CM, the side that connects chooses it for both");
    }
    if (serve_.names_datagrams() && exchange_.kind() != Exchange::kCm) {
      return text::invalid_argument("--qp-type ud and --exchange exclude each other");
    }
    if (!named_.name.empty() && exchange_.kind() != Exchange::kCm) {
      return text::invalid_argument("--name and --exchange exclude each other");
    }
    auto app = apps_.app();
    if (app && !accept_.qp.handshake_only) app = exchange_.app(*app);
    if (!app) return app.error();
    if (*app && accept_.qp.handshake_only) {
      return text::invalid_argument("--app and --send need a queue pair", "Leave out --no-qp");
    }
    if (reuse_ && (*app || accept_.qp.handshake_only)) {
      return text::invalid_argument("--reuse is for queue pairs that carry no app",
                                    "Leave out --no-qp, --app, --send and --exchange");
    }
    accept_.qp.app = *app;
    if (auto queued = output.never_block(Output::OnFailure::kRequestStop); !queued) return queued;
    port_.aim_at(named_.towards());
    HostOptions host_options = exchange_.applied_to(port_.server_options(), mtu_);
    host_options.max_connections = slots_;
    host_options.exchange.traffic_class = tos_.value_or(0);
    auto host = Host::open(host_options);
    if (!host) return stop_requested() ? Result<>{} : host.error();
    const WakeOnStop waking{*host};
    if (exchange_.kind() == Exchange::kManual) {
      const ConnectOptions options{.qp_type = serve_.first_qp_type(),
                                   .qp = accept_.qp,
                                   .private_data = accept_.private_data};
      return exchange_.run(*host, exchange_.peer(), options, output);
    }
    const auto opened = open_services(*host);
    if (!opened) return opened.error();
    const std::vector<ServiceId>& services = *opened;
    if (auto offered = serve_datagrams(*host, services); !offered) return offered;
    if (!named_.name.empty()) {
      auto registered = host->register_name(named_.name, services.front(), named_.lease, timeout_);
      if (!registered) return registered;
    }
    Acceptor acceptor{*host, {serve_, accept_, apps_.echoes(), reuse_}, output};
    report_listening(output, host->port(), services);
    acceptor.serve_until_stopped();
    acceptor.disconnect_all(timeout_);
    begin_shutdown(*host);
    if (!named_.name.empty()) note_if_kept(host->remove_name(services.front(), timeout_));
    return host->health();
  }

 private:
  Result<std::vector<ServiceId>> open_services(Host& host) const {
    std::vector<ServiceId> services;
    for (const ServiceId service : serve_.services()) {
      const Result<> listening = is_for_datagrams(service) ? Result<>{} : host.listen(service);
      if (listening) {
        services.push_back(service);
      } else if (serve_.are_defaults() && service == kDefaultService &&
                 host.port().backend == Backend::kKernel) {
        Output::note(listening.error().cause + "; 'fpgacm connect' then tries " +
                     text::service_name(kDefaultIbPortService));
      } else {
        return listening.error();
      }
    }
    return services;
  }

  [[nodiscard]] bool is_for_datagrams(ServiceId service) const {
    return serve_.accepts_datagrams() && exchange_.kind() == Exchange::kCm &&
           mad::port_space(service) == PortSpace::kUdp;
  }

  // Unless the user has asked for datagrams, connections go on without them.
  Result<> serve_datagrams(Host& host, const std::vector<ServiceId>& services) const {
    if (!serve_.accepts_datagrams() || exchange_.kind() != Exchange::kCm) return {};
    std::vector<ServiceId> wanted = services;
    if (apps_.echoes() && serve_.are_defaults()) wanted.push_back(kUdaddyService);
    Result<> offered = offer_datagrams(host, wanted, accept_);
    const auto needs_them = [&](ServiceId service) { return is_for_datagrams(service); };
    if (offered || serve_.names_datagrams() ||
        std::any_of(services.begin(), services.end(), needs_them))
      return offered;
    Output::note("not serving datagrams, since " + offered.error().cause);
    return {};
  }

  ServiceOptions serve_;
  AppOptions apps_;
  NameOptions named_;
  AcceptOptions accept_;
  bool reuse_ = false;
  Milliseconds timeout_ = kDefaultTimeout;
  std::size_t slots_ = kListenerSlots;
  ExchangeFlags exchange_{Role::kPassive};
  std::optional<Mtu> mtu_;
  std::optional<std::uint8_t> tos_;
  PortOptions port_;
};

const Registration<Listen> kListen{"listen", "Accept connections on this host until stopped",
                                   "fpgacm listen --service-id tcp:7471 --app echo"};

}  // namespace

Result<> listen_as(const DeviceWithoutCm& device, Output& output) {
  const Backend backend = device.port.host_options().backend;
  if (backend == Backend::kAuto || backend == Backend::kUdp) return Listen{device}.run(output);
  return text::invalid_argument("with no CM, the device runs only on the udp transport",
                                "On an adapter, use 'fpgacm listen'");
}

}  // namespace fpgacm::cli
