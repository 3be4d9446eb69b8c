#include "tools/replay/findings.hpp"

#include "judge/headers.hpp"
#include "text/format.hpp"

namespace fpgacm::replay {
namespace {

// Its receiver is seen to act on it.
bool is_answered(const Script& script, const Step& step) {
  if (!step.reply) return false;
  const Step& reply = script.steps[*step.reply];
  if (opens(step.type())) return !reply.original;
  return (step.type() == Type::kRep && reply.type() == Type::kRtu) ||
         (step.type() == Type::kDreq && reply.type() == Type::kDrep);
}

}  // namespace

void Findings::take(const Step& step, const mad::Mad& mad) {
  judge::Handshake& handshake = handshakes_[step.connection];
  if (step.is_data) return handshake.confirm();
  if (step.sender != role_) return handshake.hear(mad, step.sender);
  const mad::Datagram bare{.mad = mad};
  judge::check_packet(mad::packet_of(bare), step.frame, found_);
  handshake.take(mad, step.sender, step.frame, found_);
}

void Findings::check_icrcs(const Script& script, bool side_is_on_trial) {
  std::size_t messages = 0;
  std::size_t bad = 0;
  std::uint64_t first = 0;
  bool is_of_side = false;
  bool is_taken = false;
  for (const Step& step : script.steps) {
    messages += step.is_data ? 0 : 1;
    if (!step.has_bad_icrc) continue;
    if (bad++ == 0) first = step.frame;
    is_of_side = is_of_side || step.sender == role_;
    is_taken = is_taken || is_answered(script, step);
  }
  if (bad == 0) return;
  judge::Finding finding = judge::bad_icrc(first);
  finding.cause = fmt::format(
      "the ICRC is bad in {} of the trace's {}, which the replay takes as they are{}", bad,
      judge::counted(messages, "CM message"),
      is_taken ? "; such a message is answered, so the capture may have changed them" : "");
  finding.fix = "'fpgacm explain' names the mistake";
  if (is_taken || !is_of_side || !side_is_on_trial) finding.severity = judge::Severity::kNote;
  found_.fault(std::move(finding));
}

std::vector<BrokenRule> Findings::list() const {
  std::vector<BrokenRule> rules;
  rules.reserve(found_.findings.size());
  for (const judge::Finding& each : found_.findings) {
    rules.push_back({std::string{each.code}, each.severity == judge::Severity::kFault, each.frame,
                     std::string{each.field}, each.cause, each.fix});
  }
  return rules;
}

}  // namespace fpgacm::replay
