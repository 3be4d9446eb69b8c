// SIDR lookups, and the datagrams that follow them.
#include <algorithm>
#include <array>

#include "judge/byte_order.hpp"
#include "judge/handshake.hpp"
#include "mad/sidr.hpp"
#include "text/format.hpp"
#include "tools/explain/checks.hpp"
#include "tools/explain/queries.hpp"
#include "tools/trace/service_words.hpp"

namespace fpgacm::trace {
namespace {

using By = Key::By;

struct Lookup final : Case {
  void conclude(const Cases& /*cases*/) override {
    story.is_miss = is_of_search && story.outcome != Story::Outcome::kEstablished;
    if (story.is_miss) story.excuse("sidr_refused", "a search also meets hosts that are no boards");
    if (is_in_passing) story.excuse("sidr_refused", "a board need not tell who it is");
    if (story.outcome != Story::Outcome::kIncomplete) return;
    if (is_used && !suspect) {
      return story.limit({"one_direction", story.ladder.front().frame, "",
                          "the trace has the SIDR_REQ and datagrams after it, but not the SIDR_REP",
                          "Capture both directions"});
    }
    if (suspect) story.fault(*suspect);
    story.outcome = Story::Outcome::kUnanswered;
    if (story.is_miss) return;
    story.fault({"sidr_unanswered", story.ladder.front().frame, "request_id",
                 fmt::format("the SIDR_REQ was sent {}, and no SIDR_REP came", times(sends)),
                 "Check that the peer is at this address and answers SIDR on QP 1"});
    if (is_in_passing) story.excuse("sidr_unanswered", "a board need not tell who it is");
  }
  [[nodiscard]] bool is_answered() const { return story.outcome != Story::Outcome::kIncomplete; }

  judge::Handshake handshake;
  CommId id;
  std::uint64_t sends = 0;
  QKey qkey;
  std::optional<PKey> pkey;
  std::optional<Finding> suspect;
  bool is_used = false;  ///< Datagrams to a new QP have followed its last SIDR_REQ.
  bool is_of_search = false;
  bool is_in_passing = false;  ///< A recorder asks who a board is, before its RTU.
};

Finding refusal(std::uint64_t frame, mad::SidrStatus status) {
  using Words = std::pair<std::string_view, std::string_view>;
  static constexpr auto kWords = std::to_array<Words>(
      {{"nothing listens on that ServiceID", "Start the service, or correct the ServiceID"},
       {"its application refused", "See the peer's log, and check the private data it expects"},
       {"it has no queue pair for the service", "Give the service a UD queue pair"},
       {"it redirects the lookup", "Ask the port that the additional information names"},
       {"it does not speak this class version", "Use CM class version 2 on both sides"},
       {"a status that the protocol does not define", "Check the peer's byte 4 of the SIDR_REP"}});
  const auto code = static_cast<std::size_t>(status);
  const auto& [meaning, fix] = kWords.at(std::min(code, kWords.size()) - 1);
  std::string cause = fmt::format("SIDR status {}: {}", code, meaning);
  const auto severity = status == mad::SidrStatus::kRedirect ? Severity::kNote : Severity::kFault;
  return {"sidr_refused", frame, "status", std::move(cause), std::string{fix}, severity};
}

Lookup& open(Cases& cases, const Message& message, Role from, ServiceId service) {
  auto& lookup = cases.open<Lookup>(message, from);
  lookup.story.kind = Story::Kind::kLookup;
  lookup.story.service = service;
  lookup.story.subject = "SIDR of service " + service_words(service, /*is_lookup=*/true);
  return lookup;
}

// A host that asks several addresses in a row who is there expects silence from most. Closing those
// lookups at once keeps a search of a whole network from crowding all else out.
void follow_search(Cases& cases, Lookup& lookup, const Message& message) {
  constexpr Duration kLongestStep = std::chrono::seconds{1};
  const Key key{By::kLatestSearch, 0, sender_of(message)};
  auto* last = cases.find<Lookup>(key);
  cases.index(lookup, key);
  if (last == nullptr) return;
  const Time asked = std::max(last->story.traffic.active.last_time, Time{});
  const bool is_soon = message.time.value_or(Time{}) <= after(asked, kLongestStep);
  const bool moves_on = last->story.port.passive != receiver_of(message);
  if (!is_soon || !(moves_on || last->is_of_search)) return;
  for (Lookup* each : {last, &lookup}) {
    each->is_of_search = true;
    cases.close(*each);
  }
}

void follow_identity(Cases& cases, Lookup& lookup, const Message& message) {
  const auto* connection =
      cases.find<Case>({By::kEnds, 0, sender_of(message), receiver_of(message)});
  lookup.is_in_passing =
      connection != nullptr && connection->story.outcome == Story::Outcome::kIncomplete;
  if (!lookup.is_in_passing) follow_search(cases, lookup, message);
}

// A lookup that succeeded stays open to judge datagrams, until another names the same QP.
void accept(Cases& cases, Lookup& lookup, const Message& message, const mad::SidrRep& rep) {
  lookup.story.outcome = Story::Outcome::kEstablished;
  lookup.qkey = rep.qkey;
  if (judge::is_identity_service(*lookup.story.service))
    lookup.story.identity = judge::identity_in(rep.private_data);
  if (lookup.story.identity) return cases.close(lookup);
  const Key qp{By::kDatagramQp, rep.qpn.value, sender_of(message)};
  if (auto* earlier = cases.find<Lookup>(qp)) cases.close(*earlier);
  cases.index(lookup, qp);
}

// An answer with the ID of no lookup may be meant for the latest between these two.
Story* follow_wrong_id(Cases& cases, const Message& message, CommId id) {
  auto* latest = cases.find<Lookup>({By::kLookupEnds, 0, receiver_of(message), sender_of(message)});
  if (latest == nullptr || latest->is_answered()) return nullptr;
  latest->story.add_message(message, Role::kPassive, fmt::format("with ID {}", id));
  latest->suspect = judge::wrong_request_id(id, latest->id, message.frame);
  return &latest->story;
}

}  // namespace

Story* follow_sidr_req(Cases& cases, const Message& message) {
  const auto req = mad::decode_cm<mad::SidrReq>(message.datagram().mad);
  const Key key{By::kLookupId, req.request_id.value, sender_of(message)};
  auto* lookup = cases.find<Lookup>(key);
  if (lookup == nullptr || lookup->is_answered()) {
    lookup = &open(cases, message, Role::kActive, req.service_id);
    lookup->id = req.request_id;
    lookup->pkey = message.packet.path.pkey;
    cases.index(*lookup, key);
    cases.index(*lookup, {By::kLookupEnds, 0, sender_of(message), receiver_of(message)});
    if (judge::is_identity_service(req.service_id)) follow_identity(cases, *lookup, message);
  }
  lookup->handshake.take(message.datagram().mad, Role::kActive, message.frame, lookup->story);
  ++lookup->sends;
  lookup->is_used = false;
  lookup->story.add_message(message, Role::kActive, fmt::format("ID {}", req.request_id));
  return &lookup->story;
}

Story* follow_sidr_rep(Cases& cases, const Message& message) {
  const auto rep = mad::decode_cm<mad::SidrRep>(message.datagram().mad);
  auto* lookup = cases.find<Lookup>({By::kLookupId, rep.request_id.value, receiver_of(message)});
  if (lookup == nullptr) {
    if (Story* story = follow_wrong_id(cases, message, rep.request_id)) return story;
    lookup = &open(cases, message, Role::kPassive, rep.service_id);
  }
  const bool found = rep.status == mad::SidrStatus::kSuccess;
  Story& story = lookup->story;
  story.add_message(message, Role::kPassive,
                    found ? fmt::format("QPN {}, Q_Key {}", rep.qpn, rep.qkey)
                          : fmt::format("status {}", static_cast<unsigned>(rep.status)));
  if (lookup->pkey) check_pkey(story, message, *lookup->pkey);
  if (lookup->is_answered()) return &story;
  lookup->handshake.take(message.datagram().mad, Role::kPassive, message.frame, story);
  if (found) {
    accept(cases, *lookup, message, rep);
  } else {
    story.outcome = Story::Outcome::kRejected;
    story.fault(refusal(message.frame, rep.status));
    cases.close(*lookup);
  }
  return &story;
}

void note_first_datagram(Cases& cases, const Message& message) {
  auto* lookup = cases.find<Lookup>({By::kLookupEnds, 0, sender_of(message), receiver_of(message)});
  if (lookup != nullptr) lookup->is_used = true;
}

Story* follow_datagram(Cases& cases, const Message& message) {
  const mad::Packet& packet = message.packet;
  auto* lookup =
      cases.find<Lookup>({By::kDatagramQp, packet.bth.destination_qp.value, receiver_of(message)});
  if (lookup == nullptr) return nullptr;
  lookup->story.add_data(message, Role::kActive);
  if (lookup->pkey) check_pkey(lookup->story, message, *lookup->pkey);
  if (packet.deth.qkey != lookup->qkey) {
    lookup->story.fault(
        {"wrong_qkey", message.frame, "deth.qkey",
         fmt::format(
             "the datagram has Q_Key {}, but the SIDR_REP gave {}{}", packet.deth.qkey,
             lookup->qkey,
             judge::is_byte_swap(packet.deth.qkey, lookup->qkey) ? ": it is byte-swapped" : ""),
         "Send the SIDR_REP's Q_Key: the receiver drops any other in silence"});
  }
  return &lookup->story;
}

}  // namespace fpgacm::trace
