#include "tools/explain/predictions.hpp"

#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {

void Predictions::overrule(judge::Marks marks, const judge::Findings& found) {
  marks &= raised & ~taken;
  if (marks == 0) return;
  taken |= marks;
  for (const judge::Finding& each : found.findings) {
    if ((each.mark & marks & changes) != 0) in_trace->taken.insert(each.field);
    if ((each.mark & marks & ~changes) != 0) between_ends->taken.insert(each.code);
  }
}

void Predictions::hear(const Flow& flow, const Ending& ending, const judge::Findings& found) {
  if (raised == 0) return;
  overrule(flow.taken_requests() | flow.taken_responses(ending), found);
  refused |= flow.refused();
}

judge::Marks Predictions::overruled(const judge::Findings& found) const {
  judge::Marks marks = taken;
  for (const judge::Finding& each : found.findings) {
    if ((each.mark & raised) == 0) continue;
    const bool is_change = (each.mark & changes) != 0;
    if (is_change ? in_trace->taken.contains(each.field) : between_ends->taken.contains(each.code))
      marks |= each.mark;
  }
  // One receiver may mind what another takes, but a capture point treats all alike.
  return marks & (changes | ~refused);
}

}  // namespace fpgacm::trace
