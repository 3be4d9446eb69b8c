#include <algorithm>
#include <filesystem>
#include <random>

#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/options/agent.hpp"
#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "recording/files.hpp"
#include "text/format.hpp"
#include "text/register_number.hpp"
#include "tools/bare/port.hpp"
#include "tools/check/runner.hpp"

namespace fpgacm::cli {
namespace {

using check::Grade;

class Check final : public Command {
 public:
  void declare(Options& options) override {
    options.value({"PEER", "", "The device: a GUID, a GID, an IP address or a host name"}, peer_,
                  find_peer);
    options.value({"--service-id", "ID", "A service of the device (default: as for connect)"},
                  service_, parse_service);
    options.flag("--list", "List the scenarios, and run none", list_);
    options.repeated({"--only", "NAME", "Run this scenario; may be repeated"}, only_, parse_name);
    options.repeated({"--skip", "NAME", "Leave this scenario out; may be repeated"}, skipped_,
                     parse_name);
    options.value({"--profile", "NAME",
                   "full (default), or minimal for a first design by the hardware guide"},
                  profile_,
                  Choice<check::Profile>{{"minimal", check::Profile::kMinimal},
                                         {"full", check::Profile::kFull}});
    options.value({"--scratch", "ADDRESS",
                   "A register of plain memory, which may be read and written (default: none is)"},
                  scratch_, [](std::string_view text) {
                    return text::parse_register_number(text, "address", 64);
                  });
    options.value({"--junit", "FILE", "Also write the results as JUnit XML"}, junit_, parse_name);
    options.value(
        {"--traces", "FOLDER", "Where each failure's capture goes (default: check-traces)"},
        traces_, parse_folder);
    options.uses("--junit", junit_, FileUse::kWritesText);
    options.uses([this] { return trace_files(); });
    agent_.declare(options);
    declare_path(options, path_);
    declare_timeout(options, timeout_, "each answer");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    if (auto sensible = agent_.check(peer_.has_value(), port_.host_options()); !sensible)
      return sensible;
    const auto scenarios = agent_.is_wanted()
                               ? check::choose_agent_scenarios(only_, skipped_, agent_.may_set())
                               : check::choose_scenarios(only_, skipped_, profile_);
    if (!scenarios) return text::invalid_argument(scenarios.error().cause, "--list shows them");
    if (list_) return list(*scenarios, output);
    if (!peer_ && !agent_.is_wanted())
      return text::invalid_argument("PEER is required", "Name the device, or give --list");
    if (auto sensible = check_path(path_); !sensible) return sensible;
    if (auto ours = recording::check_report(junit_, check::kJunitMark); !ours) return ours;
    auto junit = recording::OutputFile::create(junit_.empty() ? "/dev/null" : junit_);
    if (!junit) return junit.error();
    Result<> finished = examine(*scenarios, output);
    if (auto saved = (*junit)->finish_with(check::junit_xml(reports_, finished)); !saved)
      return saved;
    return finished ? summarise(output) : finished;
  }

 private:
  [[nodiscard]] std::string trace_file(const check::Scenario& scenario) const {
    return fmt::format("{}/{}.pcap", traces_, scenario.name);
  }

  // Refusing to run would stop the user who has mended a fault, and scripts read the plain name.
  void set_earlier_trace_aside(const check::Scenario& scenario) const {
    constexpr int kMostRuns = 100'000;
    if (recording::check_unused(trace_file(scenario))) return;
    for (int run = 1; run <= kMostRuns; ++run) {
      const std::string aside = fmt::format("{}/{}.{}.pcap", traces_, scenario.name, run);
      std::error_code ignored;  // Saving will refuse the name that is still in use.
      if (recording::check_unused(aside))
        return std::filesystem::rename(trace_file(scenario), aside, ignored);
    }
  }

  [[nodiscard]] std::vector<NamedFile> trace_files() const {
    std::vector<NamedFile> files;
    for (const check::Scenario& scenario : check::nameable_scenarios()) {
      files.push_back({"--traces", trace_file(scenario), FileUse::kWritesBinary});
    }
    return files;
  }

  static Result<> list(std::span<const check::Scenario> scenarios, Output& output) {
    for (const check::Scenario& scenario : scenarios) {
      output.result(
          event("scenario")
              .add("name", scenario.name)
              .add("why", scenario.why)
              .add("profile", scenario.profile == check::Profile::kFull ? "full" : "minimal"),
          fmt::format("{:<21} {}", scenario.name, scenario.why));
    }
    return {};
  }

  Result<> examine(std::span<const check::Scenario> scenarios, Output& output) {
    if (agent_.is_wanted()) {
      return agent_.run(port_.host_options(), timeout_, scenarios, [&](const check::Report& each) {
        tell(reports_.emplace_back(each), scenarios.size(), mad::Link::kInfiniBand, output);
      });
    }
    const auto key = text::key_from_environment();
    if (!key) return key.error();
    port_.aim_at(peer_, path_);
    auto opened = bare::Port::open(port_.host_options(timeout_));
    if (!opened) return opened.error();
    port::Transport& port = opened->transport();
    interrupt_on_stop(port);
    const auto path = opened->resolve(*peer_, path_, timeout_);
    if (!path) return path.error();
    const check::Target target{.path = *path,
                               .service = service_.value_or(opened->usual_service(*peer_)),
                               .patience = timeout_,
                               .profile = profile_,
                               .key = *key,
                               .scratch = scratch_};
    std::size_t total = scenarios.size();
    const auto show = [&](const check::Report& report) {
      reports_.push_back(report);
      if (std::ranges::count(scenarios, report.scenario.name, &check::Scenario::name) == 0) ++total;
      tell(report, total, port.port().link, output);
    };
    if (auto done =
            check::run(port, target, scenarios, {std::random_device{}(), show, release_ports});
        !done)
      return done;
    return port.health();
  }

  void tell(const check::Report& report, std::size_t total, mad::Link link, Output& output) const {
    const check::Verdict& verdict = report.verdict;
    text::Json json =
        event("result").add("name", report.scenario.name).add("result", name_of(verdict.grade));
    std::string words = fmt::format("[{:>2}/{}] {:<21} {}", reports_.size(), total,
                                    report.scenario.name, name_of(verdict.grade));
    if (verdict.grade != Grade::kPass) {
      json.add("sent", verdict.sent)
          .add("got", verdict.got)
          .add("expected", verdict.expected)
          .add("why", report.scenario.why);
      words += '\n' + details_of(report, "        ");
    }
    if (verdict.grade == Grade::kFail || verdict.grade == Grade::kWarning)
      json.add("cause", report.cause());
    if (report.failures > 0) json.add("runs", report.runs).add("failures", report.failures);
    const bool has_failed = verdict.grade == Grade::kFail || report.is_intermittent();
    if (const auto file = has_failed ? keep_trace(report, link) : std::nullopt) {
      json.add("trace", *file);
      words += "\n        trace:     " + text::escape(*file);
    }
    output.result(json, words);
  }

  [[nodiscard]] std::optional<std::string> keep_trace(const check::Report& report,
                                                      mad::Link link) const {
    std::error_code ignored;  // Saving will say what is wrong.
    std::filesystem::create_directories(traces_, ignored);
    const bool overwrite = port_.overwrites();
    if (!overwrite) set_earlier_trace_aside(report.scenario);
    std::string file = trace_file(report.scenario);
    const auto saved = save_trace(report, link, file, overwrite);
    if (saved) return file;
    Output::note(saved.error().cause);
    return std::nullopt;
  }

  Result<> summarise(Output& output) const {
    const auto count = [&](Grade grade) { return count_of(reports_, grade); };
    text::Json json = event("summary");
    std::string words;
    for (const Grade grade : {Grade::kPass, Grade::kFail, Grade::kWarning, Grade::kNotApplicable}) {
      json.add(name_of(grade), count(grade));
      words += fmt::format("{}{} {}", words.empty() ? "" : ", ", name_of(grade), count(grade));
    }
    std::vector<text::Json> causes;
    std::string by_cause;
    for (const check::Group& group : check::failures_by_cause(reports_)) {
      causes.push_back(text::Json{}.add("cause", group.cause).add("scenarios", group.scenarios));
      by_cause += fmt::format("  {}: {}\n    got: {}\n", group.cause,
                              fmt::join(group.scenarios, ", "), group.got);
    }
    if (!causes.empty()) words = fmt::format("failures by cause:\n{}{}", by_cause, words);
    output.result(json.add("causes", causes), words);
    if (count(Grade::kFail) == 0) return {};
    return Error{
        ErrorCode::kProtocol,
        fmt::format("the device failed {} of {} scenarios", count(Grade::kFail), reports_.size()),
        "'fpgacm explain' reads their traces, and --only runs one again"};
  }

  std::optional<Peer> peer_;
  std::optional<ServiceId> service_;
  bool list_ = false;
  std::vector<std::string> only_;
  std::vector<std::string> skipped_;
  check::Profile profile_ = check::Profile::kFull;
  std::optional<std::uint64_t> scratch_;
  std::string junit_;
  std::string traces_ = "check-traces";
  PathOptions path_;
  Milliseconds timeout_{2000};
  PortOptions port_;
  AgentOptions agent_;
  std::vector<check::Report> reports_;
};

const Registration<Check> kCheck{"check", "Run conformance scenarios against a device",
                                 "fpgacm check 0x0002c90300a1b2c3 --junit results.xml"};

}  // namespace
}  // namespace fpgacm::cli
