#include <algorithm>

#include <fpgacm/control.hpp>

#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/board.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "port/routes.hpp"
#include "text/format.hpp"
#include "text/network.hpp"

namespace fpgacm::cli {
namespace {

std::string row(const auto&... cells) {
  return fmt::format("{:<18}  {:<18}  {:>4}  {:>5}  {:<7}  {}", cells...);
}

void report_node(Output& output, const Node& node) {
  output.result(event("node")
                    .add("port_guid", node.port_guid)
                    .add("node_guid", node.node_guid)
                    .add("port", node.port)
                    .add("lid", node.lid)
                    .add("type", to_string(node.type))
                    .add("description", node.description),
                row(node.port_guid, node.node_guid, node.port, node.lid, to_string(node.type),
                    text::escape(node.description)));
}

void report_services(Output& output, const ServiceListing& listing) {
  const auto line = [](const auto&... cells) {
    return fmt::format("{:<18}  {:<18}  {}", cells...);
  };
  if (!listing.services.empty()) output.words("\n" + line("PORT GUID", "SERVICE ID", "NAME"));
  for (const NamedService& named : listing.services) {
    output.result(
        event("service")
            .add("name", named.name)
            .add("port_guid", named.gid.guid())
            .add("gid", named.gid)
            .add("service_id", named.service),
        line(named.gid.guid(), text::service_name(named.service), text::escape(named.name)));
  }
  if (!listing.complete) Output::note("there are more services: the SA's answer was cut short");
}

struct Network {
  std::string text;
  std::vector<Gid> addresses;
};

Result<Network> parse_swept_network(std::string_view typed) {
  auto addresses = text::parse_network(typed);
  if (!addresses) return addresses.error();
  return Network{std::string{typed}, std::move(*addresses)};
}

// One that leads to the network, and not back to this host. From the end, since on loopback we
// take the first address for ourselves, but the very last may be a broadcast address.
Gid far_address(const std::vector<Gid>& addresses) {
  const std::vector<port::LocalAddress> own = port::local_addresses();
  const auto found =
      std::find_if(addresses.rbegin() + 1, addresses.rend(), [&](const Gid& address) {
        return std::ranges::find(own, address, &port::LocalAddress::gid) == own.end();
      });
  return found != addresses.rend() ? *found : addresses.back();
}

class BoardTable {
 public:
  BoardTable(Output& output, const Network& network)
      : output_(output),
        width_(std::max<std::size_t>(to_string(network.addresses.back()).size(), 15)) {}

  void add(const BoardInfo& board) {
    if (std::exchange(is_empty_, false))
      output_.words(line("ADDRESS", "GUID", "NAME", "VERSION", "STATE"));
    output_.result(board_event(board), line(to_string(board.peer), board.guid,
                                            board.name.empty() ? "-" : text::escape(board.name),
                                            board_version(board), board_state(board)));
  }

 private:
  [[nodiscard]] std::string line(std::string_view address, const auto&... cells) const {
    return fmt::format("{:<{}}  ", address, width_) +
           fmt::format("{:<18}  {:<20}  {:<10}  {}", cells...);
  }

  Output& output_;
  std::size_t width_;
  bool is_empty_ = true;
};

class Discover final : public Command {
 public:
  void declare(Options& options) override {
    options.value({"NETWORK", "", "On Ethernet, the addresses to ask, such as 192.0.2.0/24"},
                  network_, parse_swept_network);
    options.value({"--timeout", "MS",
                   fmt::format("How long to wait for the SA (default: {}), or each address ({})",
                               kDefaultTimeout.count(), SweepOptions{}.timeout.count())},
                  timeout_, parse_timeout);
    declare_tos(options, sweep_.path.traffic_class, "With NETWORK, the ToS byte");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (network_) return list_boards(*network_, output);
    if (sweep_.path.traffic_class) return text::invalid_argument("--tos needs NETWORK");
    return list_nodes(timeout_.value_or(kDefaultTimeout), output);
  }

 private:
  Result<> list_boards(const Network& network, Output& output) {
    port_.aim_at(far_address(network.addresses));
    auto host = Host::open(port_.host_options());
    if (!host) return host.error();
    const WakeOnStop waking{*host};
    BoardTable table{output, network};
    sweep_.timeout = timeout_.value_or(sweep_.timeout);
    sweep_.on_found = [&](const BoardInfo& board) {
      table.add(board);
      if (!output.health()) host->wake();
    };
    sweep_.on_other = [](const Peer& peer) {
      Output::note(to_string(peer) + " has a CM, but does not tell who it is");
    };
    const auto boards = host->find_boards(network.text, sweep_);
    if (!output.health()) return {};
    if (!boards) return boards.error();
    if (boards->empty()) Output::note("no board answered in " + text::quote(network.text));
    return host->health();
  }

  Result<> list_nodes(Milliseconds timeout, Output& output) {
    port_.aim_at(kAnyGuid);
    auto host = Host::open(port_.host_options(timeout));
    if (!host) return host.error();
    const WakeOnStop waking{*host};
    const auto nodes = host->discover(timeout);
    if (!nodes) return nodes.error();
    output.words(row("PORT GUID", "NODE GUID", "PORT", "LID", "TYPE", "DESCRIPTION"));
    for (const Node& node : *nodes) report_node(output, node);
    const auto services = host->discover_services(timeout);
    if (!services) return services.error();
    report_services(output, *services);
    return host->health();
  }

  std::optional<Network> network_;
  std::optional<Milliseconds> timeout_;
  SweepOptions sweep_;
  PortOptions port_;
};

const Registration<Discover> kDiscover{
    "discover", "List the boards of an IP network, or the nodes and services that the SA knows",
    "fpgacm discover 192.0.2.0/24"};

}  // namespace
}  // namespace fpgacm::cli
