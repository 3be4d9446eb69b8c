#include "judge/finding.hpp"

#include <algorithm>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::judge {

bool Findings::repeat(std::string_view code, std::string_view field) {
  for (Finding& finding : findings) {
    if (finding.code != code || finding.field != field) continue;
    ++finding.count;
    marked |= finding.mark;
    return true;
  }
  return false;
}

void Findings::fault(Finding finding) {
  if (repeat(finding.code, finding.field)) return;
  finding.mark = std::exchange(next_mark, next_mark << 1U);
  marked |= finding.mark;
  findings.push_back(std::move(finding));
}

void Findings::note(Finding finding) {
  finding.severity = Severity::kNote;
  fault(std::move(finding));
}

void Findings::limit(Finding finding) {
  finding.is_limit = true;
  note(std::move(finding));
}

void Findings::excuse(std::string_view code, std::string_view because) {
  for (Finding& finding : findings) {
    if (finding.code != code || finding.severity != Severity::kFault) continue;
    finding.severity = Severity::kNote;
    finding.fix = fmt::format("Nothing: {}", because);
  }
}

std::size_t Findings::faults() const {
  return std::count_if(findings.begin(), findings.end(),
                       [](const Finding& each) { return each.severity == Severity::kFault; });
}

const Finding* Findings::first_fault() const {
  const auto found = std::ranges::find(findings, Severity::kFault, &Finding::severity);
  return found == findings.end() ? nullptr : &*found;
}

bool Findings::has_limits() const { return std::ranges::any_of(findings, &Finding::is_limit); }

std::string times(std::uint64_t count) {
  return count == 1 ? "once" : fmt::format("{} times", count);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view name_of(Severity severity) {
  return severity == Severity::kFault ? "fault" : "note";
}

}  // namespace fpgacm::judge
