#include "tools/doctor/doctor.hpp"

#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

Result<> report(Output& output, const doctor::Examination& examination) {
  for (const doctor::Finding& finding : examination.findings) {
    const std::string next_step = finding.next_step.spelled(Spelling::kCommandLine);
    std::string words =
        fmt::format("{:<4}{:<15}{}", finding.ok ? "ok" : "no", finding.check, finding.summary);
    if (!next_step.empty()) words += fmt::format("\n{:<19}{}", "", next_step);
    output.result(event("check")
                      .add("check", finding.check)
                      .add("ok", finding.ok)
                      .add("summary", finding.summary)
                      .add("next_step", next_step)
                      .add("facts", finding.facts),
                  words);
  }
  return examination.verdict;
}

class Doctor final : public Command {
 public:
  void declare(Options& options) override {
    options.value({"PEER", "", "A GUID, a GID, an IP address or a host name to look at too"}, peer_,
                  find_peer);
    options.flag("--loopback", "Connect the adapter to itself, and move data on each type of QP",
                 loopback_);
    declare_path(options, path_);
    declare_timeout(options, timeout_, "the SA and the peer");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto sensible = check_path(path_); !sensible) return sensible;
    port_.aim_at(peer_, path_);
    const HostOptions options = port_.host_options();
    if (!options.record.empty()) {
      return text::invalid_argument("doctor does not record", "Give --record to path or connect");
    }
    if (options.wants_link()) {
      return text::invalid_argument("doctor examines this host's own ports, and a link is not one",
                                    "Give --link to discover, path or check");
    }
    const bool has_path =
        path_.dlid || path_.pkey || path_.mtu || path_.ipoib_port || path_.traffic_class;
    if (loopback_ && (peer_ || has_path)) {
      return text::invalid_argument(
          "--loopback takes no PEER, --dlid, --pkey, --mtu, --tos or --ipoib-port",
          "Choose the adapter with -C and -P");
    }
    die_on_stop();  // It leaves nothing to tidy up.
    if (loopback_) return report(output, doctor::examine_loopback(options, timeout_));
    Result<> host = report(output, doctor::examine_host(options));
    if (!peer_) return host;
    const Result<> peer = report(output, doctor::examine_peer(options, *peer_, path_, timeout_));
    return host ? peer : host;
  }

 private:
  std::optional<Peer> peer_;
  bool loopback_ = false;
  PathOptions path_;
  Milliseconds timeout_ = kDefaultTimeout;
  PortOptions port_;
};

const Registration<Doctor> kDoctor{"doctor",
                                   "Say what works on this host, and what to do about the rest",
                                   "fpgacm doctor 0x0002c90300a1b2c3"};

}  // namespace
}  // namespace fpgacm::cli
