#include "rules/finding.hpp"

#include <algorithm>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::rules {

bool Findings::repeat(std::string_view code, std::string_view field) {
  for (Finding& finding : findings) {
    if (finding.code != code || finding.field != field) continue;
    ++finding.count;
    return true;
  }
  return false;
}

void Findings::fault(Finding finding) {
  if (!repeat(finding.code, finding.field)) findings.push_back(std::move(finding));
}

void Findings::note(Finding finding) {
  finding.severity = Severity::kNote;
  fault(std::move(finding));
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

std::string_view name_of(Severity severity) {
  return severity == Severity::kFault ? "fault" : "note";
}

}  // namespace fpgacm::rules
