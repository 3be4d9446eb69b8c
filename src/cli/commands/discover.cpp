#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "text/format.hpp"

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

class Discover final : public Command {
 public:
  void declare(Options& options) override {
    declare_timeout(options, timeout_, "the SA");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    port_.aim_at(kAnyGuid);
    auto host = Host::open(port_.host_options(timeout_));
    if (!host) return host.error();
    const WakeOnStop waking{*host};
    const auto nodes = host->discover(timeout_);
    if (!nodes) return nodes.error();
    output.words(row("PORT GUID", "NODE GUID", "PORT", "LID", "TYPE", "DESCRIPTION"));
    for (const Node& node : *nodes) report_node(output, node);
    const auto services = host->discover_services(timeout_);
    if (!services) return services.error();
    report_services(output, *services);
    return host->health();
  }

 private:
  Milliseconds timeout_ = kDefaultTimeout;
  PortOptions port_;
};

const Registration<Discover> kDiscover{"discover", "List the nodes and services that the SA knows",
                                       "fpgacm discover -C mlx5_0 -P 1"};

}  // namespace
}  // namespace fpgacm::cli
