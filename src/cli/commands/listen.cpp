#include <algorithm>
#include <chrono>
#include <map>
#include <tuple>

#include "apps/app_runner.hpp"
#include "apps/test_apps.hpp"
#include "cli/command.hpp"
#include "cli/listener.hpp"
#include "cli/options/apps.hpp"
#include "cli/options/names.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/datagrams.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "mad/cm_messages.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// A port that fails raises no event, so we look now and then.
constexpr Milliseconds kHealthInterval{1000};
// A closed connection keeps its slot through TimeWait.
constexpr std::size_t kListenerSlots = 4096;

bool is_fault(const Error& error) {
  return error.code == ErrorCode::kProtocol || error.code == ErrorCode::kSystem;
}

class Listen final : public Command, host::Pump {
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
    declare_slots(options, slots_, kMostConnections);
    declare_timeout(options, timeout_, "peers when stopping");
    exchange_.declare(options);
    options.value(
        {"--mtu", "BYTES", "With --exchange: the largest MTU for udp, and otherwise the MTU"}, mtu_,
        parse_mtu);
    port_.declare_allow(options);
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto sensible = exchange_.check(apps_.streams()); !sensible) return sensible;
    if (mtu_ && exchange_.kind() == Exchange::kCm)
      return text::invalid_argument("--mtu needs --exchange");
    if (serve_.names_datagrams() && exchange_.kind() != Exchange::kCm) {
      return text::invalid_argument("--qp-type ud and --exchange exclude each other");
    }
    if (!named_.name.empty() && exchange_.kind() != Exchange::kCm) {
      return text::invalid_argument("--name and --exchange exclude each other");
    }
    auto app = apps_.factory();
    if (app && !accept_.qp.handshake_only) app = exchange_.app(*app);
    if (!app) return app.error();
    app_ = *app;
    if (app_ && accept_.qp.handshake_only) {
      return text::invalid_argument("--app and --send need a queue pair", "Leave out --no-qp");
    }
    port_.aim_at(named_.towards());
    HostOptions host_options = exchange_.applied_to(port_.server_options(), mtu_);
    host_options.max_connections = slots_;
    auto host = Host::open(host_options);
    if (!host) return stop_requested() ? Result<>{} : host.error();
    const WakeOnStop waking{*host};
    if (exchange_.kind() == Exchange::kManual) {
      const ConnectOptions options{.qp_type = serve_.first_qp_type(),
                                   .qp = accept_.qp,
                                   .private_data = accept_.private_data};
      return exchange_.run(*host, exchange_.peer(), options, app_, output);
    }
    std::vector<ServiceId> services;
    for (const ServiceId service : serve_.services()) {
      Result<> listening = is_for_datagrams(service) ? Result<>{} : host->listen(service);
      if (listening) {
        services.push_back(service);
      } else if (serve_.are_defaults() && service == kDefaultService &&
                 host->port().backend == Backend::kKernel) {
        Output::note(listening.error().cause + "; 'fpgacm connect' then tries " +
                     text::service_name(kDefaultIbPortService));
      } else {
        return listening;
      }
    }
    if (auto offered = serve_datagrams(*host, services); !offered) return offered;
    if (!named_.name.empty()) {
      auto registered = host->register_name(named_.name, services.front(), named_.lease, timeout_);
      if (!registered) return registered;
    }
    report_listening(output, host->port(), services);
    serve(*host, output);
    disconnect_all(*host, output);
    begin_shutdown(*host);
    if (!named_.name.empty()) note_if_kept(host->remove_name(services.front(), timeout_));
    return host->health();
  }

 private:
  void serve(Host& host, Output& output) {
    each_turn_ = [&](Time now) {
      show_datagrams(host, output, apps_.echoes());
      serve_apps(now, output);
    };
    host::Core& core = *host::Access::core(host);
    core.add_pump(*this, /*own_thread=*/false);
    while (!stop_requested() && output.health() && host.health()) {
      if (const auto event = host.wait(kHealthInterval)) handle(host, *event, output);
    }
    core.remove_pump(*this);
  }

  void pump(Time now) override { each_turn_(now); }

  [[nodiscard]] Time next_deadline() const override {
    Time next = kNever;
    for (const auto& [id, runner] : runners_) {
      if (is_up(id)) next = std::min(next, runner.next_deadline());
    }
    return next;
  }

  [[nodiscard]] std::vector<int> descriptors() const override {
    std::vector<int> all;
    for (const auto& [id, runner] : runners_) {
      if (runner.descriptor() >= 0 && is_up(id)) all.push_back(runner.descriptor());
    }
    return all;
  }

  [[nodiscard]] bool is_up(ConnectionId id) const {
    return connections_.at(id).state() == Connection::State::kEstablished;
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

  void handle(Host& host, const Event& event, Output& output) {
    const auto number = static_cast<std::uint64_t>(event.connection);
    switch (event.kind) {
      case Event::Kind::kRequest:
        if (const auto answered = answer(host, event); !answered) {
          report_failed(output, number, answered.error());
        }
        break;
      case Event::Kind::kEstablished: report_established(output, number, event.info); break;
      case Event::Kind::kFailed:
        report_failed(output, number, event.error.value_or(Error{}));
        forget(event.connection);
        break;
      case Event::Kind::kDisconnected:
        // An app has told of its queue pair's failure already.
        if (event.error && is_fault(*event.error) && !runners_.contains(event.connection)) {
          report_failed(output, number, *event.error);
        }
        report_disconnected(output, number);
        forget(event.connection);
        break;
    }
  }

  Result<> answer(Host& host, const Event& request) {
    const QpType type = request.info.qp.type;
    if (stopping_) return host.reject(request.connection);
    if (!serve_.accepts(type)) {
      if (auto rejected = host.reject(request.connection); !rejected) return rejected;
      return Error{ErrorCode::kRejected,
                   fmt::format("the peer asked for {}, which --qp-type leaves out", type)};
    }
    // An app sends, and an XRC target cannot.
    const bool target = type == QpType::kXrc && !accept_.qp.handshake_only;
    const data::AppFactory app = target ? data::open_discard : app_;
    auto connection = app ? accept_with_app(host, request, app) : accept_idle(host, request);
    if (connection) {
      connections_.emplace(request.connection, std::move(*connection));
      return {};
    }
    runners_.erase(request.connection);
    std::ignore = host.reject(request.connection);  // It may be gone already.
    return connection.error();
  }

  // Nothing will be posted, so the queue pair needs no depth.
  Result<Connection> accept_idle(Host& host, const Event& request) const {
    if (accept_.qp.handshake_only) return host.start_accept(request.connection, accept_);
    const auto qp =
        host.create_qp({.type = request.info.qp.type, .send_depth = 0, .receive_depth = 0});
    if (!qp) return qp.error();
    AcceptOptions options = accept_;
    options.qp.queue_pair = *qp;
    return host.start_accept(request.connection, options);
  }

  Result<Connection> accept_with_app(Host& host, const Event& request,
                                     const data::AppFactory& app) {
    const auto qp = host.create_qp({.type = request.info.qp.type, .role = Role::kPassive});
    if (!qp) return qp.error();
    const auto& endpoint = host::Access::endpoint(*qp);
    auto opened = app(*endpoint, request.info.private_data);
    if (!opened) return opened.error();
    AcceptOptions options = accept_;
    options.qp.queue_pair = *qp;
    if (!opened->private_data.empty()) options.private_data = opened->private_data;
    if (opened->app) runners_.try_emplace(request.connection, endpoint, std::move(opened->app));
    return host.start_accept(request.connection, options);
  }

  void serve_apps(Time now, Output& output) {
    for (auto& [id, runner] : runners_) {
      Connection& connection = connections_.at(id);
      if (!is_up(id) && !runner.has_fault())
        continue;  // A fault closes it, and is still to be told.
      const Result<> served = runner.service(now);
      if (!served) report_failed(output, static_cast<std::uint64_t>(id), served.error());
      if (!served || runner.finished()) connection.start_disconnect();
    }
  }

  void forget(ConnectionId id) {
    runners_.erase(id);
    connections_.erase(id);
  }

  void disconnect_all(Host& host, Output& output) {
    using Clock = std::chrono::steady_clock;
    stopping_ = true;
    for (auto& [id, connection] : connections_) connection.start_disconnect();
    const auto deadline = Clock::now() + timeout_;
    while (!connections_.empty() && Clock::now() < deadline) {
      const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now());
      if (const auto event = host.wait(left)) handle(host, *event, output);
    }
  }

  ServiceOptions serve_;
  AppOptions apps_;
  NameOptions named_;
  AcceptOptions accept_;
  Milliseconds timeout_ = kDefaultTimeout;
  std::size_t slots_ = kListenerSlots;
  ExchangeFlags exchange_{Role::kPassive};
  std::optional<Mtu> mtu_;
  PortOptions port_;

  std::map<ConnectionId, Connection> connections_;
  data::AppFactory app_;
  std::map<ConnectionId, data::AppRunner> runners_;
  std::function<void(Time)> each_turn_;
  bool stopping_ = false;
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
