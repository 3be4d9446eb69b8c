#include "tools/explain/report/drawing.hpp"

#include <utility>

#include "text/format.hpp"
#include "tools/explain/report/words.hpp"

namespace fpgacm::trace {
namespace {

constexpr int kWidth = 900;
constexpr int kMargin = 36;
constexpr int kActiveX = 230;
constexpr int kPassiveX = 760;
constexpr int kMiddleX = (kActiveX + kPassiveX) / 2;
constexpr int kLine = 18;
constexpr int kRungHeight = 34;
constexpr std::size_t kColumns = 106;

constexpr std::string_view kStyle = R"(<style>
text{font-family:"DejaVu Sans Mono",Menlo,Consolas,monospace;font-size:12px;fill:#1f2933;white-space:pre}
.title{font-size:15px;font-weight:bold}.bold{font-weight:bold}.mid{text-anchor:middle}.end{text-anchor:end}
.card{fill:#fff;stroke:#d5dbe1}.life{stroke:#b8c2cc;stroke-width:2}.dim{fill:#66727f}
.arrow{stroke-width:1.5}.thick{stroke-width:4}
.cm{fill:#1d5fb4}.data{fill:#66727f}.sound{fill:#17794a}.fault{fill:#c2271d}.note{fill:#946200}
path.cm{stroke:#1d5fb4}path.data{stroke:#9aa5b1;fill:#9aa5b1}path.fault{stroke:#c2271d}path.note{stroke:#946200}
</style>
)";

std::string text_at(int x, int y, std::string_view style, std::string_view words) {
  return fmt::format("<text x=\"{}\" y=\"{}\" class=\"{}\">{}</text>\n", x, y, style,
                     text::escape_xml(words));
}

std::string_view colour_of(const Story& story, const Rung& rung) {
  std::string_view colour = rung.is_data() ? "data" : "cm";
  for (const Finding& finding : story.findings) {
    if (finding.frame != rung.frame) continue;
    if (colour != "fault") colour = name_of(finding.severity);
  }
  return colour;
}

}  // namespace

void Drawing::write(int x, std::string_view style, std::string_view words) {
  body_ += text_at(x, y_, style, words);
}

void Drawing::draw_rung(const Story& story, std::size_t index) {
  const Rung& rung = story.ladder[index];
  if (rung.skipped > 0) {
    y_ += kRungHeight;
    write(kMiddleX, "mid dim", fmt::format("{} more", rung.skipped));
  }
  y_ += kRungHeight;
  const bool rightward = rung.from == Role::kActive;
  const int tip = rightward ? kPassiveX - 2 : kActiveX + 2;
  const int back = rightward ? -10 : 10;
  const std::string_view colour = colour_of(story, rung);
  body_ +=
      fmt::format("<path class=\"{} {}\" d=\"M{} {}H{}\"/>\n", rung.is_data() ? "thick" : "arrow",
                  colour, rightward ? kActiveX : kPassiveX, y_, tip + back);
  body_ += fmt::format("<path class=\"{}\" d=\"M{} {}l{} -4v8z\"/>\n", colour, tip, y_, back);
  body_ += text_at(kMiddleX, y_ - 7, fmt::format("mid {}", colour), label_of(rung));
  body_ += text_at(kMargin, y_ + 4, "dim", fmt::format("frame {}", rung.frame));
  body_ += text_at(kActiveX - 12, y_ + 4, "end dim", timing_of(story, index));
}

void Drawing::draw_ladder(const Story& story) {
  if (story.ladder.empty()) return;
  y_ += 34;
  // Anchored at the outer edge, so that the longest address stays on the card.
  const std::string passive = column_name(story, Role::kPassive);
  const bool is_long = passive.size() > 30;
  write(kActiveX, "mid bold", column_name(story, Role::kActive));
  write(is_long ? kWidth - kMargin : kPassiveX, is_long ? "end bold" : "mid bold", passive);
  const int top = y_ + 8;
  for (std::size_t i = 0; i < story.ladder.size(); ++i) draw_rung(story, i);
  y_ += kLine;
  body_ += fmt::format("<path class=\"life\" d=\"M{0} {2}V{3}M{1} {2}V{3}\"/>\n", kActiveX,
                       kPassiveX, top, y_);
}

void Drawing::draw_qp(const QpAttributes& qp) {
  y_ += kLine + 10;
  write(kMargin, "bold", fmt::format("the {} side programs QP {}", side_name(qp.role), qp.qp_num));
  for (const std::string& line : qp_lines(qp)) {
    y_ += kLine;
    write(kMargin + 12, "", line);
  }
}

void Drawing::draw_finding(const Finding& finding) {
  y_ += kLine + 12;
  const int top = y_ - 13;
  write(kMargin + 12, fmt::format("bold {}", name_of(finding.severity)), heading_of(finding));
  for (const auto& [lead, words] : {std::pair{"cause", &finding.cause}, {"fix", &finding.fix}}) {
    body_ += text_at(kMargin + 12, y_ + kLine, "dim", lead);
    for (const std::string& line : wrap(*words, kColumns)) {
      y_ += kLine;
      write(kMargin + 60, "", line);
    }
  }
  body_ += fmt::format("<path class=\"thick {}\" d=\"M{} {}V{}\"/>\n", name_of(finding.severity),
                       kMargin + 2, top, y_ + 5);
}

void Drawing::add(const Story& story) {
  const bool faulty = story.faults() > 0;
  std::size_t& drawn = faulty ? faulty_ : sound_;
  if (drawn == kMaxOfEach) {
    ++left_out_;
    return;
  }
  ++drawn;
  const int top = y_;
  const std::size_t start = body_.size();
  y_ += 32;
  write(kMargin, "title", title_of(story));
  write(kWidth - kMargin, faulty ? "end bold fault" : "end bold sound", verdict_of(story));
  draw_ladder(story);
  for (const std::string& line : board_lines(story)) {
    y_ += kLine;
    write(kMargin, "", line);
  }
  if (story.qp) {
    draw_qp(story.qp->active);
    draw_qp(story.qp->passive);
  }
  for (const Finding& finding : story.findings) draw_finding(finding);
  y_ += 22;
  body_.insert(
      start,
      fmt::format("<rect class=\"card\" x=\"16\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"8\"/>\n",
                  top, kWidth - 32, y_ - top));
  y_ += 16;
}

std::string Drawing::svg() const {
  std::string footer;
  if (body_.empty()) footer = "The trace shows no connection.";
  if (left_out_ > 0) footer = fmt::format("{} more are not drawn.", left_out_);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "{5}{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">\n{2}"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"#f3f5f7\"/>\n{3}{4}</svg>\n",
      kWidth, y_ + (footer.empty() ? 0 : 2 * kLine), kStyle, body_,
      footer.empty() ? "" : text_at(kMargin, y_ + 14, "dim", footer), kMark);
}

}  // namespace fpgacm::trace
