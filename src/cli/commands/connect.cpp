#include "cli/command.hpp"
#include "cli/options/exchange.hpp"
#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"
#include "cli/reports/receive.hpp"
#include "cli/reports/report.hpp"
#include "cli/reports/timing.hpp"
#include "cli/signals.hpp"
#include "host/common/default_service.hpp"
#include "mad/cm_messages.hpp"
#include "stream/files.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

class Connect final : public Command {
 public:
  void declare(Options& options) override {
    options.value({"PEER", "", "A port or node GUID, a GID, or an IP address"}, peer_, parse_peer);
    options.value(
        {"--service", "NAME", "In place of PEER and --service-id: a name that the SA knows"}, name_,
        parse_name);
    options.value({"--alternate", "PEER", "Another port of the peer, to fail over to"}, alternate_,
                  parse_peer);
    options.value(
        {"--service-id", "ID",
         fmt::format("A number, or tcp:PORT (default: {}; for IP, {}, or with UC and XRC {})",
                     kDefaultService, text::service_name(kDefaultIpService),
                     text::service_name(kDefaultIbPortService))},
        service_, parse_service_id);
    options.value({"--qp-type", "TYPE", "rc (default), uc or xrc"}, connect_.qp_type,
                  parse_qp_type);
    declare_private_data(options, connect_.private_data, "REQ", sizeof(mad::Req::private_data));
    declare_no_qp(options, connect_.qp);
    options.value({"--receive", "FILE", "Save the stream of 'fpgacm device --send'"}, receive_,
                  parse_name);
    options.value({"--count", "N", "Make N connections at once, and time each step"}, count_,
                  number<std::size_t>("count", 1, kMostConnections));
    declare_path(options, connect_.path);
    declare_timeout(options, connect_.timeout, "the handshake, and then for each piece of data");
    exchange_.declare(options);
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto sensible = check_options(); !sensible) return sensible;
    port_.aim_at(peer_.value_or(kAnyGuid));
    HostOptions options = exchange_.applied_to(port_.host_options(connect_.timeout));
    options.max_connections = std::max(options.max_connections, count_);
    // On udp nothing else acknowledges the peer while we are stuck in a slow disk or a full pipe.
    options.own_thread = !receive_.empty();
    auto host = Host::open(options);
    if (!host) return host.error();
    const WakeOnStop waking{*host};
    if (auto found = look_up(*host); !found) return found;
    if (exchange_.kind() == Exchange::kPingpong || exchange_.kind() == Exchange::kManual) {
      return exchange_.run(*host, *peer_, connect_, *exchange_.app({}), output);
    }
    if (count_ > 0) {
      // Chosen once for all, so that no connection's time includes a refusal.
      const auto choice =
          host::choose_service(service_.value_or(kAutoService), *peer_, host->port().lid, connect_);
      return host::try_services(choice, [&](ServiceId id) {
        return time_connections(*host, {*peer_, id, connect_, count_}, output);
      });
    }
    if (auto done = receive_.empty() ? visit(*host, output) : receive(*host, output); !done)
      return done;
    return host->health();
  }

 private:
  [[nodiscard]] Result<> check_options() const {
    if (auto sensible = check_path(connect_.path); !sensible) return sensible;
    if (!receive_.empty() && (connect_.qp.handshake_only || connect_.qp_type != QpType::kRc)) {
      return text::invalid_argument("--receive needs an RC queue pair",
                                    "Leave out --no-qp and --qp-type");
    }
    if (name_.empty() ? !peer_ : peer_ || service_) {
      return text::invalid_argument(
          name_.empty() ? "PEER is required" : "--service gives both the peer and the ServiceID",
          "Give either PEER or --service NAME");
    }
    if (auto sensible = exchange_.check(!receive_.empty()); !sensible) return sensible;
    if (!name_.empty() && exchange_.kind() != Exchange::kCm) {
      return text::invalid_argument("--service and --exchange exclude each other",
                                    "Give the peer's address");
    }
    if (connect_.qp.handshake_only && exchange_.sets_game()) {
      return text::invalid_argument("--size and --iters need a queue pair", "Leave out --no-qp");
    }
    if (count_ > 0 && (!receive_.empty() || exchange_.kind() != Exchange::kCm)) {
      return text::invalid_argument("--count times the CM's handshakes alone",
                                    "Leave out --receive and --exchange");
    }
    return {};
  }

  Result<> look_up(Host& host) {
    if (!name_.empty()) {
      const auto named = host.find_service(name_, connect_.timeout);
      if (!named) return named.error();
      peer_ = named->gid;
      service_ = named->service;
    }
    if (!alternate_) return {};
    const auto path = host.resolve(*alternate_, {.pkey = connect_.path.pkey}, connect_.timeout);
    if (!path) return path.error();
    connect_.alternate_path = *path;
    return {};
  }

  Result<> visit(Host& host, Output& output) const {
    auto connection = connect(host, connect_, output);
    return connection ? disconnect(host, *connection, output) : connection.error();
  }

  Result<> receive(Host& host, Output& output) const {
    if (auto apart = check_destination(receive_); !apart) return apart;
    const auto file = data::OutputFile::create(receive_);
    if (!file) return file.error();
    ConnectOptions options = connect_;
    auto reception = Reception::prepare(host, options);
    if (!reception) return reception.error();
    auto connection = connect(host, options, output);
    if (!connection) return connection.error();
    const auto write = [&](Bytes bytes) { return (*file)->write(bytes); };
    if (auto whole = reception->run(*connection, write, options.timeout); !whole) return whole;
    if (auto saved = (*file)->commit(); !saved) return saved;
    reception->report(output);
    // The file is whole, so a peer that is gone by now is no failure.
    if (const auto closed = disconnect(host, *connection, output); !closed) {
      Output::note(to_string(closed.error()));
    }
    return {};
  }

  Result<Connection> connect(Host& host, const ConnectOptions& options, Output& output) const {
    auto connection = host.connect(*peer_, service_.value_or(kAutoService), options);
    if (!connection) return connection;
    output.words(fmt::format("on {} through {}", host.port().name, to_string(host.port().backend)));
    report_established(output, static_cast<std::uint64_t>(connection->id()), connection->info());
    if (alternate_ && !connection->info().qp.alt_path)
      output.words("the peer declined the alternate path");
    return connection;
  }

  Result<> disconnect(Host& host, Connection& connection, Output& output) const {
    begin_shutdown(host);
    if (auto closed = connection.disconnect(connect_.timeout); !closed) return closed;
    report_disconnected(output, static_cast<std::uint64_t>(connection.id()));
    return {};
  }

  std::optional<Peer> peer_;
  std::string name_;
  std::optional<Peer> alternate_;
  std::optional<ServiceId> service_;
  ConnectOptions connect_;
  std::string receive_;
  std::size_t count_ = 0;
  ExchangeFlags exchange_{Role::kActive};
  PortOptions port_;
};

const Registration<Connect> kConnect{"connect",
                                     "Connect, print both sides' QP parameters, and disconnect",
                                     "fpgacm connect 0x0002c90300a1b2c3 --receive capture.bin"};

}  // namespace
}  // namespace fpgacm::cli
