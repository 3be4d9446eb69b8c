#include <algorithm>
#include <memory>
#include <vector>

#include "cli/command.hpp"
#include "cli/options/traces.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "recording/files.hpp"
#include "tools/explain/explainer.hpp"
#include "tools/explain/link_causes.hpp"
#include "tools/explain/report/drawing.hpp"
#include "tools/explain/report/listing.hpp"
#include "tools/explain/report/summary.hpp"
#include "tools/trace/json_trace.hpp"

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
      .add("count", finding.count)
      .add("unchecked", finding.is_limit);
}

Json rung_json(const trace::Rung& rung) {
  Json json = Json{}.add("frame", rung.frame);
  json.add_encoded("time", rung.time ? text::seconds(*rung.time, 9) : "null");
  json.add("from", trace::side_name(rung.from)).add("type", rung.type).add("count", rung.count);
  if (rung.address) json.add("address", text::hex_number(*rung.address, 1));
  if (rung.is_data() || rung.address) json.add("bytes", rung.bytes);
  if (rung.skipped > 0) json.add("skipped", rung.skipped);
  return json;
}

void add_board(const trace::Story& story, Json& json) {
  if (story.has_key) json.add("has_key", true);
  if (story.has_frames) json.add("has_frames", true);
  if (const auto& window = story.window) {
    json.add("window", Json{}
                           .add("size", window->size)
                           .add("word_size", window->word_size)
                           .add("longest_read", window->longest_read));
  }
  if (!story.identity) return;
  mad::Octets<mad::Identity::kSize> bytes{};
  static_cast<void>(mad::encode_at(*story.identity, bytes));  // It was decoded from as many.
  json.add("identity", trace::json_of(mad::describe<mad::Identity>(), bytes));
}

Json story_json(const trace::Story& story) {
  Json json = Json{}.add("kind", name_of(story.kind)).add("number", story.number);
  json.add("outcome", name_of(story.outcome));
  if (story.service) json.add("service_id", *story.service);
  if (story.qp) json.add("qp_type", story.qp->active.type);
  add_board(story, json);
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
    options.uses("--svg", svg_path_, FileUse::kWritesText);
    options.flag("--all", "Give each ladder of a long trace, healthy ones too", all_);
    options.flag("--summary", "Give only the summary, of a trace of any length", only_summary_);
  }

  [[nodiscard]] bool is_live() const override { return false; }

  Result<> run(Output& output) override {
    std::optional<trace::Explainer> explainer;
    trace_.read.skips_copies = trace_.read.salvages = trace_.read.needs_data = true;
    trace_.read.on_other_traffic = [&](const trace::Glimpse& seen) { explainer->glimpse(seen); };
    auto reader = trace_.open();
    if (!reader) return reader.error();
    if (auto opened = open_svg(); !opened) return opened;
    listing_.emplace([&](std::string_view words) { output.batch(words); }, all_);
    explainer.emplace([&](const trace::Story& story) { report(output, story, *reader); });
    std::uint64_t packets = 0;
    for (const trace::Message* message; (message = reader->next()) != nullptr; ++packets) {
      if (stop_requested() || !output.health()) break;
      explainer->feed(*message);
    }
    explainer->finish();
    const trace::LinkEvents& link = explainer->link_events();
    if (auto printed = print_rest(output, reader->tally().frames, link.totals()); !printed)
      return printed;
    if (auto written = svg_ ? svg_->finish_with(drawing_.svg()) : Result<>{}; !written)
      return written;
    if (!output.health()) return {};
    if (stop_requested()) return Error{ErrorCode::kCancelled, "interrupted"};
    if (auto whole = reader->outcome(); !whole) return whole;
    if (packets == 0) return nothing_of_ours(reader->tally(), link);
    note_skipped(reader->tally());
    if (faults_ == 0 && unjudged_ == 0) return {};
    // The findings are the report. An error object after them would pass for one more connection.
    output = Output{false};
    if (faults_ == 0) return too_many_open();
    return Error{ErrorCode::kProtocol, "found " + judge::counted(faults_, "fault")};
  }

 private:
  Result<> print_rest(Output& output, std::uint64_t frames, const trace::LinkEvents::Totals& link) {
    if (only_summary_) {
      output.result(summary_.json(frames, link), summary_.words(frames, link));
      return {};
    }
    return output.is_json() ? Result<>{} : listing_->finish(summary_.words(frames, link), frames);
  }

  [[nodiscard]] Error too_many_open() const {
    return text::invalid_argument(
        fmt::format("more than {} exchanges were open at once, and {} still awaited an answer when "
                    "there was no more room to follow them",
                    trace::Cases::kMaxOpen, unjudged_),
        "Filter the capture down to the hosts of interest");
  }

  static Error nothing_of_ours(const trace::Tally& tally, const trace::LinkEvents& link) {
    // That may be why no REQ was ever sent.
    if (const auto* asked = link.most_unanswered(); asked != nullptr && asked->requests.count > 1)
      Output::note(words_of(*asked));
    return text::invalid_argument(
        fmt::format("nothing was checked: the trace has {}, and no InfiniBand or RoCE packet",
                    judge::counted(tally.frames, "frame")),
        "tcpdump on a network interface does not see what an RDMA adapter takes or sends. Capture "
        "on "
        "the adapter itself (tcpdump -i mlx5_0, or ibdump), or at a switch's mirror port");
  }

  void note_skipped(const trace::Tally& tally) const {
    if (stories_ == 0) {
      Output::note(fmt::format("its {} frames show no connection, lookup or fault", tally.frames));
    }
    if (tally.copies > 0) {
      Output::note(
          fmt::format("{} of its frames are second copies, as from a mirror port, and are left out",
                      tally.copies));
    }
    if (tally.malformed > 0) {
      Output::note(
          fmt::format("{} of its frames are too short or broken to be checked", tally.malformed));
    }
  }

  void report(Output& output, trace::Story story, const trace::Reader& reader) {
    for (const char* code :
         {"req_unanswered", "rep_unanswered", "dreq_unanswered", "sidr_unanswered", "sa_unanswered",
          "never_acknowledged", "neighbour_unanswered"}) {
      if (!reader.outcome())
        story.excuse(code, "the answer may be in the part of the file that cannot be read");
    }
    ++stories_;
    faults_ += story.faults();
    unjudged_ += story.is_unjudged ? 1 : 0;
    summary_.add(story);
    if (svg_) drawing_.add(story);
    if (only_summary_) return;
    if (output.is_json()) return output.line(story_json(story).str());
    listing_->add(story, reader.tally().frames);
  }

  Result<> open_svg() {
    if (svg_path_.empty()) return {};
    if (auto ours = recording::check_report(svg_path_, trace::Drawing::kMark); !ours) return ours;
    auto file = recording::OutputFile::create(svg_path_);
    if (!file) return file.error();
    svg_ = std::move(*file);
    return {};
  }

  TraceOptions trace_;
  std::string svg_path_;
  std::unique_ptr<recording::OutputFile> svg_;
  trace::Drawing drawing_;
  bool all_ = false;
  bool only_summary_ = false;
  trace::Summary summary_;
  std::optional<trace::Listing> listing_;
  std::uint64_t stories_ = 0;
  std::uint64_t unjudged_ = 0;
  std::uint64_t faults_ = 0;
};

const Registration<Explain> kExplain{
    "explain", "Say what happened to each connection and queue pair of a trace, and why",
    "fpgacm explain capture.pcap --svg ladder.svg"};

}  // namespace
}  // namespace fpgacm::cli
