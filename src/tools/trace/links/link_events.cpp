#include "tools/trace/links/link_events.hpp"

#include <algorithm>

namespace fpgacm::trace {

void LinkEvents::glimpse(const Glimpse& seen) {
  std::visit([&](const auto& content) { take(seen, content); }, seen.content);
}

void LinkEvents::take(const Glimpse& seen, const Resolution& said) {
  if (!said.asked_for) {
    auto each = unanswered_.lower_bound({said.speaker, {}});
    while (each != unanswered_.end() && each->second.target == said.speaker)
      each = unanswered_.erase(each);
    return;
  }
  // A probe or an announcement wants no answer.
  if (said.speaker.is_zero() || said.speaker == said.asked_for) return;
  // A request also tells its target the asker's address.
  unanswered_.erase({said.speaker, *said.asked_for});
  Unanswered& entry = bounded_entry(unanswered_, {*said.asked_for, said.speaker});
  entry = {said.speaker, seen.source_mac, *said.asked_for, entry.requests};
  entry.requests.add(seen.frame, seen.time);
}

void LinkEvents::take(const Glimpse& seen, const IcmpError& error) {
  ++totals_.icmp_errors;
  Bounces& entry =
      bounded_entry(bounces_, Route{{.gid = error.sender}, {.gid = error.receiver}, error.qpn});
  if (entry.last.kind != error.kind) entry.errors = {};
  entry.errors.add(seen.frame, seen.time);
  entry.last = error;
  entry.reporter = seen.source;
}

void LinkEvents::take(const Glimpse& seen, const Pause& pause) {
  std::uint8_t paused = 0;
  for (unsigned priority = 0; priority < Pause::kPriorities; ++priority) {
    if (pause.quanta.at(priority).value_or(0) != 0) paused |= 1U << priority;
  }
  totals_.pauses += paused != 0 ? 1 : 0;
  totals_.paused_priorities |= paused;
  pauses_.take(seen, pause);
}

void LinkEvents::take_cnp(const Message& message) {
  constexpr std::uint8_t kRoceCnp = 0x81;  // InfiniBand's is the one before.
  if (message.packet.bth.opcode > kRoceCnp) return;
  ++totals_.cnps;
  for (const auto qpn : {std::optional{message.packet.bth.destination_qp}, std::optional<Qpn>{}}) {
    bounded_entry(cnps_, Route{sender_of(message), receiver_of(message), qpn})
        .add(message.frame, message.time);
  }
}

std::vector<LinkEvents::Unanswered> LinkEvents::unanswered_for(const Gid& target) const {
  constexpr std::size_t kMostAskers = 16;
  std::vector<Unanswered> all;
  for (auto each = unanswered_.lower_bound({target, {}});
       each != unanswered_.end() && each->second.target == target && all.size() < kMostAskers;
       ++each) {
    all.push_back(each->second);
  }
  return all;
}

const LinkEvents::Unanswered* LinkEvents::most_unanswered() const {
  const auto most = std::ranges::max_element(
      unanswered_, {}, [](const auto& each) { return each.second.requests.count; });
  return most == unanswered_.end() ? nullptr : &most->second;
}

}  // namespace fpgacm::trace
