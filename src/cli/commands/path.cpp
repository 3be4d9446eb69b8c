#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"

namespace fpgacm::cli {
namespace {

class PathCommand final : public Command {
 public:
  void declare(Options& options) override {
    declare_peer(options, peer_);
    declare_path(options, path_);
    declare_timeout(options, timeout_, "the SA");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto sensible = check_path(path_); !sensible) return sensible;
    port_.aim_at(peer_, path_);
    auto host = Host::open(port_.host_options(timeout_));
    if (!host) return host.error();
    const WakeOnStop waking{*host};
    const auto path = host->resolve(peer_, path_, timeout_);
    if (!path) return path.error();
    report_path(output, peer_, *path);
    return host->health();
  }

 private:
  Peer peer_;
  PathOptions path_;
  Milliseconds timeout_ = kDefaultTimeout;
  PortOptions port_;
};

const Registration<PathCommand> kPath{"path", "Resolve a peer and print the path to it",
                                      "fpgacm path 0x0002c90300a1b2c3"};

}  // namespace
}  // namespace fpgacm::cli
