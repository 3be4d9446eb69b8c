#include "tools/check/report.hpp"

#include <algorithm>

#include "port/record/capture_writer.hpp"
#include "text/format.hpp"

namespace fpgacm::check {
namespace {

std::string xml_case(std::string_view name, Duration took, std::string_view inside) {
  return fmt::format(R"(  <testcase classname="fpgacm.check" name="{}" time="{}">{}</testcase>)"
                     "\n",
                     name, text::seconds(took, 3), inside);
}

std::string xml_verdict(const Report& report) {
  const Grade grade = report.verdict.grade;
  const std::string details = text::escape_xml(details_of(report, ""));
  if (grade == Grade::kPass) return {};
  if (grade == Grade::kNotApplicable) return fmt::format(R"(<skipped message="{}"/>)", details);
  if (grade == Grade::kWarning) return fmt::format("<system-out>warning\n{}</system-out>", details);
  return fmt::format(R"(<failure message="{}" type="{}">{}</failure>)",
                     text::escape_xml(report.scenario.why), report.cause(), details);
}

}  // namespace

std::string_view Report::cause() const {
  return verdict.cause.empty() ? scenario.name : verdict.cause;
}

std::vector<Group> failures_by_cause(std::span<const Report> reports) {
  std::vector<Group> groups;
  for (const Report& report : reports) {
    if (report.verdict.grade != Grade::kFail) continue;
    auto group = std::ranges::find(groups, report.cause(), &Group::cause);
    if (group == groups.end())
      group = groups.insert(group, {report.cause(), report.verdict.got, {}});
    group->scenarios.push_back(report.scenario.name);
  }
  return groups;
}

std::string_view name_of(Grade grade) {
  constexpr std::array kNames{"pass", "warning", "fail", "not_applicable"};
  return kNames[static_cast<std::size_t>(grade)];
}

std::size_t count_of(std::span<const Report> reports, Grade grade) {
  return std::count_if(reports.begin(), reports.end(),
                       [&](const Report& each) { return each.verdict.grade == grade; });
}

std::string details_of(const Report& report, std::string_view indent) {
  const Verdict& verdict = report.verdict;
  if (verdict.grade == Grade::kNotApplicable) return std::string{indent} + verdict.got;
  std::string details =
      fmt::format("{0}sent:      {1}\n{0}got:       {2}\n{0}expected:  {3}\n{0}why:       {4}",
                  indent, verdict.sent, verdict.got, verdict.expected, report.scenario.why);
  if (report.is_intermittent()) {
    details +=
        fmt::format("\n{}sometimes: it failed {} of {} runs", indent, report.failures, report.runs);
  }
  return details;
}

Result<> save_trace(const Report& report, mad::Link link, const std::string& path, bool overwrite) {
  auto writer = port::CaptureWriter::create(
      path, link, overwrite ? port::Replace::kAnything : port::Replace::kNothing);
  if (!writer) return writer.error();
  for (const Logged& logged : report.packets) {
    mad::Packet packet = logged.packet;
    packet.payload = logged.payload;
    if (auto written = writer->write(logged.time, packet); !written) return written;
  }
  return {};
}

std::string junit_xml(std::span<const Report> reports, const Result<>& run) {
  std::string cases;
  for (const Report& report : reports)
    cases += xml_case(report.scenario.name, report.took, xml_verdict(report));
  const std::size_t errors = run ? 0 : 1;
  if (!run)
    cases += xml_case("run", {},
                      fmt::format(R"(<error message="{}"/>)", text::escape_xml(run.error().cause)));
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "{} tests=\"{}\" failures=\"{}\" errors=\"{}\" "
      "skipped=\"{}\">\n{}</testsuite>\n",
      kJunitMark, reports.size() + errors, count_of(reports, Grade::kFail), errors,
      count_of(reports, Grade::kNotApplicable), cases);
}

}  // namespace fpgacm::check
