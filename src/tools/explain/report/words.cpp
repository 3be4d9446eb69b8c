#include "tools/explain/report/words.hpp"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "text/format.hpp"
#include "text/utf8.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::size_t kArrowWidth = 66;
constexpr std::size_t kTextWidth = 88;

std::string ladder_of(const Story& story) {
  if (story.ladder.empty()) return {};
  const std::string left = column_name(story, Role::kActive);
  std::string out = fmt::format("\n\n  {:>7} {:>11}  {} {:>{}}", "frame", "time", left,
                                column_name(story, Role::kPassive),
                                kArrowWidth + 3 - std::min(left.size(), kArrowWidth));
  for (std::size_t i = 0; i < story.ladder.size(); ++i) {
    const Rung& rung = story.ladder[i];
    if (rung.skipped > 0) {
      out +=
          fmt::format("\n{:23}: {:^{}} :", "", fmt::format("{} more", rung.skipped), kArrowWidth);
    }
    const bool rightward = rung.from == Role::kActive;
    const std::string label = fmt::format(" {} ", label_of(rung));
    const char line = rung.is_data() ? '=' : '-';
    const std::size_t fill = kArrowWidth - std::min(label.size(), kArrowWidth - 2);
    out += fmt::format("\n  {:>7} {:>11}  |{}{}{}{}{}|", rung.frame, timing_of(story, i),
                       rightward ? line : '<', std::string(2, line), label,
                       std::string(fill - 2, line), rightward ? '>' : line);
  }
  return out;
}

std::string paragraph(std::string_view lead, std::string_view words) {
  std::string out;
  for (const std::string& line : wrap(words, kTextWidth)) {
    out += fmt::format("\n    {:7}{}", out.empty() ? lead : "", line);
  }
  return out;
}

}  // namespace

std::string_view noun_for(Story::Kind kind) {
  static constexpr std::array kNames{"connection",    "lookup",     "SA query",
                                     "other traffic", "queue pair", "port"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string title_of(const Story& story) {
  return fmt::format("{} {}: {}", noun_for(story.kind), story.number, story.subject);
}

std::string verdict_of(const Story& story) {
  const std::size_t faults = story.faults();
  std::string count = faults == 0 ? "no fault" : counted(faults, "fault");
  if (faults == 0 && story.has_limits()) count += " in what could be checked";
  if (story.kind >= Story::Kind::kOtherTraffic) return count;
  return fmt::format("{}, {}", name_of(story.outcome), count);
}

std::string column_name(const Story& story, Role role) {
  std::string_view name = side_name(role);
  if (story.kind != Story::Kind::kConnection) name = role == Role::kActive ? "client" : "server";
  if (story.kind == Story::Kind::kQueuePair) name = role == Role::kActive ? "sender" : "receiver";
  if (story.kind == Story::Kind::kPort) name = role == Role::kActive ? "manager" : "port";
  if (story.address[role] == "unknown") return std::string{name};
  return fmt::format("{} {}", name, story.address[role]);
}

std::string label_of(const Rung& rung) {
  if (rung.is_data()) {
    return fmt::format("{}, {} {}", counted(rung.count, "packet"), counted(rung.bytes, "byte"),
                       rung.detail);
  }
  const std::string detail =
      rung.address ? fmt::format("{} at {:#x}", counted(rung.bytes, "byte"), *rung.address)
                   : rung.detail;
  return fmt::format("{}{}{}{}", rung.type, rung.count > 1 ? fmt::format(" x{}", rung.count) : "",
                     detail.empty() ? "" : "  ", detail);
}

std::string timing_of(const Story& story, std::size_t rung) {
  const auto& time = story.ladder[rung].time;
  if (!time) return {};
  const auto& before = rung == 0 ? std::optional<Time>{} : story.ladder[rung - 1].time;
  if (!before || *before < Time{} || *time < *before) return text::seconds(*time, 6);
  return '+' + text::duration(*time - *before);
}

std::string heading_of(const Finding& finding) {
  return fmt::format("{} {}: frame {}{}{}{}", name_of(finding.severity), finding.code,
                     finding.frame, finding.field.empty() ? "" : ", ", finding.field,
                     finding.count > 1 ? fmt::format(" (and {} more)", finding.count - 1) : "");
}

std::vector<std::string> board_lines(const Story& story) {
  std::vector<std::string> lines;
  if (story.has_key) lines.emplace_back("the REQ has a key");
  if (const auto& window = story.window) {
    lines.push_back(fmt::format("the registers are {}, in words of {}; a READ takes up to {}",
                                counted(window->size, "byte"), window->word_size,
                                window->longest_read));
  }
  if (const auto& board = story.identity) {
    lines.push_back(fmt::format("the board is '{}', GUID {}, version {:#x}",
                                text::escape(judge::board_name(*board)), board->guid,
                                board->design_version));
    lines.push_back(fmt::format("capabilities: {}; {}; up for {} s",
                                fmt::join(judge::capability_names(board->capabilities), " "),
                                counted(board->streams, "stream"), board->uptime));
  }
  return lines;
}

std::vector<std::string> qp_lines(const QpAttributes& qp) {
  const Path& path = qp.path;
  std::string to = path.remote_lid == Lid{} ? "" : fmt::format("dlid {}  ", path.remote_lid);
  if (path.is_global()) to += fmt::format("dgid {}  ", path.remote_gid);
  std::vector lines{
      fmt::format("INIT  pkey {}  remote access: write{}", path.pkey,
                  qp.remote_read ? ", read, atomic" : ""),
      fmt::format("RTR   dest_qp_num {}  rq_psn {}  path_mtu {}  max_dest_rd_atomic {}",
                  qp.dest_qp_num, qp.rq_psn, mtu_bytes(path.mtu), qp.max_dest_rd_atomic),
      fmt::format("      {}sl {}", to, path.sl),
      fmt::format("RTS   sq_psn {}  max_rd_atomic {}  retry_cnt {}  rnr_retry {}  timeout {}",
                  qp.sq_psn, qp.max_rd_atomic, qp.retry_cnt, qp.rnr_retry, qp.timeout)};
  if (qp.alt_path) {
    lines.push_back(fmt::format("      alternate path: dlid {}  dgid {}  timeout {}",
                                qp.alt_path->remote_lid, qp.alt_path->remote_gid, qp.alt_timeout));
  }
  return lines;
}

std::vector<std::string> wrap(std::string_view words, std::size_t width) {
  std::vector<std::string> lines;
  while (words.size() > width) {
    const std::size_t space = words.rfind(' ', width);
    const bool at_space = space != std::string_view::npos;
    lines.emplace_back(text::cut(words, at_space ? space : width));
    words.remove_prefix(lines.back().size() + (at_space ? 1 : 0));
  }
  lines.emplace_back(words);
  return lines;
}

std::string words_of(const Finding& finding) {
  return "  " + heading_of(finding) + paragraph("cause", finding.cause) +
         paragraph("fix", finding.fix);
}

std::string line_of(const Story& story) {
  const ByRole<Traffic>& sent = story.traffic;
  // What follows a comma in a subject is the same for most.
  const std::string_view subject =
      std::string_view{story.subject}.substr(0, story.subject.find(','));
  std::string notes;
  for (const Finding& note : story.findings) notes += fmt::format("{}; ", note.code);
  return fmt::format("{} {}: {}; {} -> {}; {}, {}; {}{}", noun_for(story.kind), story.number,
                     subject, story.address.active, story.address.passive,
                     counted(sent.active.all.count + sent.passive.all.count, "packet"),
                     counted(sent.active.bytes + sent.passive.bytes, "byte"), notes,
                     verdict_of(story));
}

std::string words_of(const Story& story) {
  std::string out = title_of(story) + ladder_of(story);
  if (const auto lines = board_lines(story); !lines.empty())
    out += fmt::format("\n\n  {}", fmt::join(lines, "\n  "));
  if (story.qp) {
    for (const QpAttributes& qp : {story.qp->active, story.qp->passive}) {
      out += fmt::format("\n\n  the {} side programs QP {}", side_name(qp.role), qp.qp_num);
      for (const std::string& line : qp_lines(qp)) out += "\n    " + line;
    }
  }
  for (const Finding& finding : story.findings) out += "\n\n" + words_of(finding);
  return out + "\n\n  verdict: " + verdict_of(story);
}

}  // namespace fpgacm::trace
