#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <vector>

#include "cli/command.hpp"
#include "cli/flags.hpp"
#include "cli/options/traces.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "trace/explain/drawing.hpp"
#include "trace/explain/explainer.hpp"
#include "trace/explain/words.hpp"

namespace fpgacm::cli {
namespace {

using text::Json;

Json finding_json(const trace::Finding& finding) {
  return Json{}
      .add("code", finding.code)
      .add("severity", name_of(finding.severity))
      .add("frame", finding.frame)
      .add("field", finding.field)
      .add("cause", finding.cause)
      .add("fix", finding.fix)
      .add("count", finding.count);
}

Json rung_json(const trace::Rung& rung) {
  Json json = Json{}.add("frame", rung.frame);
  json.add_encoded("time", rung.time ? text::seconds(*rung.time, 9) : "null");
  json.add("from", trace::side_name(rung.from)).add("type", rung.type).add("count", rung.count);
  if (rung.is_data()) json.add("bytes", rung.bytes);
  if (rung.skipped > 0) json.add("skipped", rung.skipped);
  return json;
}

Json story_json(const trace::Story& story) {
  Json json = Json{}.add("kind", name_of(story.kind)).add("number", story.number);
  json.add("outcome", name_of(story.outcome));
  if (story.service) json.add("service_id", *story.service);
  if (story.qp) json.add("qp_type", story.qp->active.type);
  for (const Role role : {Role::kActive, Role::kPassive}) {
    if (story.address[role].empty()) continue;
    Json side = Json{}.add("address", story.address[role]);
    if (story.qp) side.add("qp", json_of((*story.qp)[role]));
    json.add(trace::side_name(role), side);
  }
  std::vector<Json> ladder(story.ladder.size());
  std::transform(story.ladder.begin(), story.ladder.end(), ladder.begin(), rung_json);
  std::vector<Json> findings(story.findings.size());
  std::transform(story.findings.begin(), story.findings.end(), findings.begin(), finding_json);
  return json.add("ladder", ladder).add("findings", findings);
}

class Explain final : public Command {
 public:
  void declare(Options& options) override {
    trace_.declare(options);
    options.value({"--svg", "FILE", "Draw the ladders and findings in this file"}, svg_path_,
                  parse_name);
  }

  Result<> run(Output& output) override {
    auto reader = trace_.open();
    if (!reader) return reader.error();
    if (auto opened = open_svg(); !opened) return opened;
    trace::Explainer explainer{[&](trace::Story story) {
      for (const char* code : {"req_unanswered", "rep_unanswered", "dreq_unanswered",
                               "sidr_unanswered", "sa_unanswered"}) {
        if (!reader->outcome())
          story.excuse(code, "the answer may be in the part of the file that cannot be read");
      }
      report(output, std::move(story));
    }};
    while (const trace::Message* message = reader->next()) {
      if (stop_requested() || !output.health()) break;
      explainer.feed(*message);
    }
    explainer.finish();
    if (auto written = write_svg(); !written) return written;
    if (!output.health()) return {};
    if (stop_requested()) return Error{ErrorCode::kCancelled, "interrupted"};
    if (auto whole = reader->outcome(); !whole) return whole;
    if (stories_ == 0) {
      Output::note(
          fmt::format("its {} frames show no connection, lookup or fault", reader->tally().frames));
    }
    if (faults_ == 0) return {};
    // The findings are the report. An error object after them would pass for one more connection.
    output = Output{false};
    return Error{ErrorCode::kProtocol,
                 fmt::format("found {} fault{}", faults_, faults_ == 1 ? "" : "s")};
  }

 private:
  void report(Output& output, trace::Story story) {
    for (trace::Finding& finding : story.findings) finding.fix = with_flags(finding.fix);
    if (stories_++ > 0) output.words("");
    faults_ += story.faults();
    output.line(output.is_json() ? story_json(story).str() : words_of(story));
    if (svg_.is_open()) drawing_.add(story);
  }

  Result<> open_svg() {
    if (svg_path_.empty()) return {};
    std::error_code missing;
    if (std::filesystem::equivalent(svg_path_, trace_.path == "-" ? "/dev/stdin" : trace_.path,
                                    missing)) {
      return text::invalid_argument("--svg names the trace itself", "Give another file");
    }
    svg_.open(svg_path_);
    return svg_health();
  }

  Result<> write_svg() {
    if (!svg_.is_open()) return {};
    svg_ << drawing_.svg();
    svg_.close();
    return svg_health();
  }

  [[nodiscard]] Result<> svg_health() const {
    if (svg_) return {};
    const int error = errno;
    return text::invalid_argument(
        text::system_error("cannot write " + text::quote(svg_path_), error).cause);
  }

  TraceOptions trace_;
  std::string svg_path_;
  std::ofstream svg_;
  trace::Drawing drawing_;
  std::uint64_t stories_ = 0;
  std::uint64_t faults_ = 0;
};

const Registration<Explain> kExplain{"explain",
                                     "Say what happened to each connection of a trace, and why",
                                     "fpgacm explain capture.pcap --svg ladder.svg"};

}  // namespace
}  // namespace fpgacm::cli
