#include "check/runner.hpp"

#include "host/failures.hpp"
#include "text/format.hpp"
#include "text/reject_text.hpp"
#include "transport/capture_writer.hpp"

namespace fpgacm::check {
namespace {

// Runs a script, and closes what it opened however it ends.
template <class Script>
Verdict play(Prober& host, const RunOptions& options, Script script) {
  Verdict verdict;
  try {
    try {
      script(host);
    } catch (const Verdict& thrown) {
      verdict = thrown;
    }
    host.close_all();
  } catch (const Abort&) {
    if (options.before_closing) options.before_closing();
    host.close_all();
    throw;
  }
  return verdict;
}

// A peer that is not there at all should be one error, and not a failure of every scenario.
void greet(Prober& host, Path& path, bool answered_before) {
  const std::string peer = to_string(path.remote_gid);
  for (;;) {
    Call& call = host.call();
    call.req.path_mtu = path.mtu;
    host.send(call, call.req);
    const auto answer = host.next(call);
    if (!answer) {
      Error error = host::no_answer(peer, path, host.target().patience);
      if (host.last_heard() != "nothing") error.cause += "; it sent " + host.last_heard();
      if (answered_before) error.cause = "the device has stopped: " + error.cause;
      throw Abort{error};
    }
    if (mad::cm_attribute(mad::header_of(*answer)) != mad::CmAttribute::kRej) return;
    const auto rej = mad::decode_cm<mad::Rej>(*answer);
    if (answered_before) return;
    if (rej.reason != RejectReason::kInvalidMtu || path.mtu == Mtu::k256) {
      throw Abort{text::rejection_error(peer, text::rejection_of(rej))};
    }
    path.mtu = static_cast<Mtu>(static_cast<unsigned>(path.mtu) - 1);
  }
}

std::string xml_text(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '"';
    out += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return out;
}

}  // namespace

std::vector<Scenario> all_scenarios() {
  std::vector<Scenario> all;
  for (const auto list :
       {life_scenarios(), loss_scenarios(), teardown_scenarios(), field_scenarios()}) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

Result<> run(transport::Transport& port, Target target, std::span<const Scenario> scenarios,
             const RunOptions& options) {
  mad::Random random{options.seed};
  const auto make_sure_it_answers = [&](bool answered_before) {
    Prober host{port, target, random};
    play(host, options, [&](Prober&) { greet(host, target.path, answered_before); });
  };
  try {
    make_sure_it_answers(/*answered_before=*/false);
    for (const Scenario& scenario : scenarios) {
      Prober host{port, target, random};
      const Time start = port.now();
      const Verdict verdict = play(host, options, scenario.run);
      options.on_report({scenario, verdict, port.now() - start, host.log()});
      if (verdict.grade == Grade::kFail) make_sure_it_answers(/*answered_before=*/true);
    }
  } catch (const Abort& abort) {
    return abort.error;
  }
  return {};
}

std::string_view name_of(Grade grade) {
  constexpr std::array kNames{"pass", "warning", "fail", "not_applicable"};
  return kNames[static_cast<std::size_t>(grade)];
}

std::string details_of(const Report& report, std::string_view indent) {
  const Verdict& verdict = report.verdict;
  if (verdict.grade == Grade::kNotApplicable && verdict.expected.empty())
    return std::string{indent} + verdict.got;
  return fmt::format("{0}sent:      {1}\n{0}got:       {2}\n{0}expected:  {3}\n{0}why:       {4}",
                     indent, verdict.sent, verdict.got, verdict.expected, report.scenario.why);
}

Result<> save_trace(const Report& report, mad::Link link, const std::string& path) {
  auto writer = transport::CaptureWriter::create(path, link);
  if (!writer) return writer.error();
  for (const Logged& logged : report.packets) {
    mad::Packet packet = logged.packet;
    packet.payload = logged.payload;
    if (auto written = writer->write(logged.time, packet); !written) return written;
  }
  return {};
}

std::string junit_xml(std::span<const Report> reports) {
  std::string cases;
  std::size_t failures = 0;
  std::size_t skipped = 0;
  for (const Report& report : reports) {
    const Grade grade = report.verdict.grade;
    const std::string details = xml_text(details_of(report, ""));
    cases += fmt::format(R"(  <testcase classname="fpgacm.check" name="{}" time="{}">)",
                         report.scenario.name, text::seconds(report.took, 3));
    if (grade == Grade::kFail)
      cases += fmt::format(R"(<failure message="{}">{}</failure>)", xml_text(report.scenario.why),
                           details);
    if (grade == Grade::kNotApplicable) cases += fmt::format(R"(<skipped message="{}"/>)", details);
    if (grade == Grade::kWarning)
      cases += fmt::format("<system-out>warning\n{}</system-out>", details);
    cases += "</testcase>\n";
    failures += grade == Grade::kFail ? 1 : 0;
    skipped += grade == Grade::kNotApplicable ? 1 : 0;
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"fpgacm check\" tests=\"{}\" failures=\"{}\" errors=\"0\" "
      "skipped=\"{}\">\n{}</testsuite>\n",
      reports.size(), failures, skipped, cases);
}

}  // namespace fpgacm::check
