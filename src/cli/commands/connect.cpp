#include <algorithm>
#include <set>

#include "cli/command.hpp"
#include "cli/options/exchange.hpp"
#include "cli/options/inlet.hpp"
#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"
#include "cli/receive/acquire.hpp"
#include "cli/receive/board_setup.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "cli/timed_run.hpp"
#include "mad/buffer_record.hpp"
#include "mad/cm_messages.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

class Connect final : public Command {
 public:
  void declare(Options& options) override {
    options.repeated(
        {"PEER", "",
         "A port or node GUID, a GID, an IP address or a host name; with --receive, any number"},
        peers_, find_peer);
    options.value(
        {"--service", "NAME", "In place of PEER and --service-id: a name that the SA knows"}, name_,
        parse_name);
    options.value({"--alternate", "PEER", "Another port of the peer, to fail over to"}, alternate_,
                  find_peer);
    options.value(
        {"--service-id", "ID",
         fmt::format("A number, or tcp:PORT (default: {}; for IP, {}, or with UC and XRC {})",
                     kDefaultService, text::service_name(kDefaultIpService),
                     text::service_name(kDefaultIbPortService))},
        service_, parse_service);
    options.value({"--qp-type", "TYPE", "rc (default), uc or xrc"}, connect_.qp_type, qp_types());
    declare_private_data(options, connect_.private_data, "REQ", sizeof(mad::Req::private_data));
    declare_no_qp(options, connect_.qp);
    receive_.declare(options);
    options.uses([this] { return stream_files(); });
    options.value({"--count", "N", "Make N connections at once, and time each step"}, count_,
                  number<std::size_t>("count", 1, kMostConnections));
    options.flag("--reuse", "With --count: time a second round, on the same queue pairs", reuse_);
    declare_path(options, connect_.path);
    declare_ack_timeout(options, connect_.qp);
    declare_timeout(options, connect_.timeout, "the handshake, and then for a sign of life");
    exchange_.declare(options);
    inlet_.declare(options);
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    receive_.overwrite = port_.overwrites();
    if (auto sensible = check_options(); !sensible) return sensible;
    if (receive_.wanted()) {
      if (auto queued = output.never_block(Output::OnFailure::kGoOn); !queued) return queued;
    }
    port_.aim_at(peers_.empty() ? kAnyGuid : peer(), connect_.path);
    HostOptions options = exchange_.applied_to(port_.host_options(connect_.timeout));
    // The first round's slots are still in TimeWait during the second.
    options.max_connections = std::max(options.max_connections, reuse_ ? 2 * count_ : count_);
    options = receive_.applied_to(options);
    // FERoCE gives up sooner than a thread that sleeps may wake.
    options.workers_spin |= exchange_.is_feroce();
    auto host = Host::open(options);
    if (!host) return host.error();
    const WakeOnStop waking{*host};
    if (auto found = look_up(*host); !found) return found;
    if (receive_.wanted()) return record(*host, output);
    if (exchange_.is_feroce()) return close_stale_qpns(*host, output);
    if (exchange_.kind() == Exchange::kPingpong || exchange_.kind() == Exchange::kManual) {
      if (!connect_.qp.handshake_only) connect_.qp.app = *exchange_.app({}, connect_.timeout);
      return exchange_.run(*host, peer(), connect_, output);
    }
    if (count_ > 0) {
      return time_connections(
          *host, {peer(), service_.value_or(kAutoService), connect_, count_, reuse_}, output);
    }
    return visit(*host, output);
  }

 private:
  [[nodiscard]] Result<> check_options() const {
    if (auto sensible = check_path(connect_.path); !sensible) return sensible;
    if (auto sensible = receive_.check(peers_, connect_, is_inlet()); !sensible) return sensible;
    if (peers_.size() > 1 && (alternate_ || connect_.path.dlid || connect_.path.ipoib_port)) {
      return text::invalid_argument("--alternate, --dlid and --ipoib-port are for one peer");
    }
    if (name_.empty() ? peers_.empty() : !peers_.empty() || service_) {
      return text::invalid_argument(
          name_.empty() ? "PEER is required" : "--service gives both the peer and the ServiceID",
          "Give either PEER or --service NAME");
    }
    const bool streams = receive_.wanted();
    const QpType type = connect_.qp_type;
    if (auto sensible = exchange_.check(streams, type == QpType::kUc); !sensible) return sensible;
    if (auto sensible = inlet_.check(exchange_, streams, type, peers_.size()); !sensible)
      return sensible;
    if (!name_.empty() && exchange_.kind() != Exchange::kCm) {
      return text::invalid_argument("--service and --exchange exclude each other",
                                    "Give the peer's address");
    }
    if (connect_.qp.handshake_only && exchange_.sets_game()) {
      return text::invalid_argument("--size and --iters need a queue pair", "Leave out --no-qp");
    }
    if (reuse_ && (count_ == 0 || connect_.qp.handshake_only))
      return text::invalid_argument("--reuse needs --count, and queue pairs");
    if (count_ > 0 && (receive_.wanted() || exchange_.kind() != Exchange::kCm)) {
      return text::invalid_argument("--count times the CM's handshakes alone",
                                    "Leave out --receive and --exchange");
    }
    return {};
  }

  // With --service, the peer is known only later, and `look_up` checks again.
  [[nodiscard]] std::vector<NamedFile> stream_files() const {
    std::set<std::string> paths;
    for (const Peer& each : peers_) paths.insert(receive_.file_for(each));
    if (peers_.empty()) paths.insert(receive_.file);
    std::vector<NamedFile> files;
    files.reserve(paths.size());
    for (const std::string& path : paths)
      files.push_back({"--receive", path, FileUse::kWritesBinary});
    return files;
  }

  Result<> look_up(Host& host) {
    if (!name_.empty()) {
      const auto named = host.find_service(name_, connect_.timeout);
      if (!named) return named.error();
      peers_ = {named->gid};
      service_ = named->service;
      std::vector<NamedFile> files = stream_files();
      files.push_back({"--record", port_.host_options().record, FileUse::kWritesBinary});
      std::erase_if(files, [](const NamedFile& file) { return file.path.empty(); });
      if (auto apart = check_apart(files); !apart) return apart;
    }
    if (!alternate_) return {};
    const auto path = host.resolve(*alternate_, {.pkey = connect_.path.pkey}, connect_.timeout);
    if (!path) return path.error();
    connect_.alternate_path = *path;
    return {};
  }

  [[nodiscard]] std::size_t share_locked_memory(const Host& host) const {
    const std::size_t size =
        std::max<std::size_t>({host.default_ring_size(peers_.size()), receive_.least_ring(),
                               inlet_.page_size.value_or(0) * mad::kLeastSlots});
    if (size < kDefaultRingSize) {
      Output::note(
          fmt::format("each ring has only {} KiB, so as to stay within 'ulimit -l'", size >> 10U));
    }
    return size;
  }

  Result<> record(Host& host, Output& output) const {
    RecordOptions streams = receive_.options_for(service_.value_or(kAutoService), connect_);
    if (!receive_.buffer)
      streams.receive.ring_size = inlet_.ring_slots ? 0 : share_locked_memory(host);
    if (is_inlet()) streams = inlet_.applied_to(std::move(streams), exchange_);
    Acquisition all{host, receive_, inlet_, streams, output, peers_.size() > 1, port_.is_verbose()};
    if (exchange_.is_feroce()) all.feroce = feroce_options();
    return acquire(all, peers_);
  }

  Result<> close_stale_qpns(Host& host, Output& output) const {
    const auto path = host.resolve(peer(), connect_.path, connect_.timeout);
    if (!path) return path.error();
    const auto control = reach_feroce(*path, feroce_options(), inlet_.stale_qpns, output);
    return control ? Result<>{} : control.error();
  }

  Result<> visit(Host& host, Output& output) const {
    auto connection = host.connect(peer(), service_.value_or(kAutoService), connect_);
    if (!connection) return connection.error();
    const auto number = static_cast<std::uint64_t>(connection->id());
    report_port(output, host.port());
    report_connected(output, number, connection->info(), connect_);
    begin_shutdown(host);
    if (auto closed = connection->disconnect(connect_.timeout); !closed) return closed;
    report_disconnected(output, number);
    return host.health();
  }

  [[nodiscard]] const Peer& peer() const { return peers_.front(); }
  [[nodiscard]] bool is_inlet() const { return exchange_.kind() == Exchange::kManual; }
  [[nodiscard]] feroce::ControlOptions feroce_options() const {
    return {exchange_.port().value_or(feroce::kBoardPort), connect_.timeout};
  }

  std::vector<Peer> peers_;
  std::string name_;
  std::optional<Peer> alternate_;
  std::optional<ServiceId> service_;
  ConnectOptions connect_;
  ReceiveFlags receive_;
  std::size_t count_ = 0;
  bool reuse_ = false;
  ExchangeFlags exchange_{Role::kActive};
  InletFlags inlet_;
  PortOptions port_;
};

const Registration<Connect> kConnect{
    "connect", "Connect, print both sides' QP parameters, and receive or disconnect",
    "fpgacm connect 0x0002c90300a1b2c3 --receive capture.bin"};

}  // namespace
}  // namespace fpgacm::cli
