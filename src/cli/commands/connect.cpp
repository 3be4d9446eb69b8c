#include "cli/command.hpp"
#include "cli/report.hpp"
#include "cli/shared_options.hpp"
#include "cli/signals.hpp"
#include "mad/cm_messages.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// On Ethernet every GID is an IP address; on InfiniBand only one that maps IPv4 is.
ServiceId default_service(const Peer& peer, const LocalPort& port) {
  const Gid* gid = std::get_if<Gid>(&peer);
  const bool is_ip = gid != nullptr && (gid->is_ipv4() || port.lid == Lid{});
  return is_ip ? kDefaultIpService : kDefaultService;
}

class Connect final : public Command {
 public:
  void declare(Options& options) override {
    declare_peer(options, peer_);
    options.value({"--service-id", "ID",
                   fmt::format("A number, or tcp:PORT (default: {}; for IP, {})", kDefaultService,
                               text::service_name(kDefaultIpService))},
                  service_, parse_service_id);
    options.value({"--qp-type", "TYPE", "rc (default), uc or xrc"}, connect_.qp_type,
                  parse_qp_type);
    declare_private_data(options, connect_.private_data, "REQ", sizeof(mad::Req::private_data));
    declare_no_qp(options, connect_.qp);
    declare_path(options, connect_.path);
    declare_timeout(options, connect_.timeout, "the path and the handshake");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto sensible = check_path(connect_.path); !sensible) return sensible;
    auto host = Host::open(port_.host_options());
    if (!host) return host.error();
    const LocalPort port = host->port();
    auto connection =
        host->connect(peer_, service_.value_or(default_service(peer_, port)), connect_);
    if (!connection) return connection.error();
    output.words(fmt::format("on {} through {}", port.name, to_string(port.backend)));
    const auto number = static_cast<std::uint64_t>(connection->id());
    report_established(output, number, connection->info());

    begin_shutdown();
    if (auto closed = connection->disconnect(connect_.timeout); !closed) return closed;
    report_disconnected(output, number);
    return host->health();
  }

 private:
  Peer peer_;
  std::optional<ServiceId> service_;
  ConnectOptions connect_;
  PortOptions port_;
};

const Registration<Connect> kConnect{"connect",
                                     "Connect, print both sides' QP parameters, and disconnect",
                                     "fpgacm connect 0x0002c90300a1b2c3 --no-qp"};

}  // namespace
}  // namespace fpgacm::cli
