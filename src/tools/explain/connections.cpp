#include "tools/explain/connections.hpp"

#include <algorithm>

#include "judge/byte_order.hpp"
#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "tools/explain/checks.hpp"
#include "tools/explain/matching.hpp"

namespace fpgacm::trace {
namespace {

using By = Key::By;
using Stage = Connection::Stage;

// A copy of the REQ can trail the RTU by this much. Later than that, it was sent anew.
constexpr Duration kLongestStraggle = std::chrono::milliseconds{10};
constexpr Duration kLongestAftermath = std::chrono::milliseconds{100};

Key data_key(Role from, const Address& sender, const Address& receiver, Qpn qpn) {
  return {from == Role::kActive ? By::kDataToPassive : By::kDataToActive, qpn.value, sender,
          receiver};
}

Key psn_key(Role from, const Address& sender, const Address& receiver, Psn psn) {
  return {from == Role::kActive ? By::kActiveFirstPsn : By::kPassiveFirstPsn, psn.value, sender,
          receiver};
}

Key qp_key(Guid ca, Qpn qpn) { return {By::kCaQpn, ca.value, {}, {}, qpn.value}; }

Key attempt_key(const mad::Req& req) {
  return {By::kAttempt, req.local_ca_guid.value, {}, {}, req.service_id.value};
}

bool is_repeat(const Connection& connection, const Message& message, const mad::Req& req) {
  if (!connection.req || connection.stage >= Stage::kClosing) return false;
  const mad::Req& first = *connection.req;
  if (first.local_ca_guid != req.local_ca_guid || first.local_qpn != req.local_qpn ||
      first.starting_psn != req.starting_psn || first.service_id != req.service_id ||
      connection.side.passive.address != receiver_of(message)) {
    return false;
  }
  if (connection.stage < Stage::kEstablished) return true;
  return message.time && connection.established_at &&
         *message.time < after(std::max(*connection.established_at, Time{}), kLongestStraggle);
}

bool has_end_at(const Connection& connection, const Address& address) {
  return connection.side.active.address == address || connection.side.passive.address == address;
}

Guid ca_guid_of(const Connection& connection, Role role) {
  return role == Role::kActive ? connection.req->local_ca_guid : connection.rep->local_ca_guid;
}

Finding reused_id(std::uint64_t frame, CommId id, const Connection& holder) {
  return {"comm_id_reused", frame, "local_comm_id",
          fmt::format("ID {} still belongs to the connection of frame {}: its owner seems to have "
                      "rebooted, and the peer takes this message for a duplicate",
                      id, holder.req_frame),
          "Start communication IDs from a value that differs on each boot"};
}

Finding reused_qpn(std::uint64_t frame, Qpn qpn, const Connection& holder) {
  return {"qpn_reused", frame, "local_qpn",
          fmt::format("QPN {} still belongs to the connection of frame {}: its owner seems to have "
                      "rebooted, and the peer holds a stale connection",
                      qpn, holder.req_frame),
          "Answer the DREQ for the old connection and try again, or vary the QPN on each boot"};
}

// One adapter can have many addresses, but not two QPs of one number.
Finding shared_guid(std::uint64_t frame, Guid ca, const Connection& holder, bool same_qpn) {
  return {"shared_ca_guid",
          frame,
          "local_ca_guid",
          fmt::format("the connection of frame {} has CA GUID {} at another address{}",
                      holder.req_frame, ca, same_qpn ? ", and the same QPN" : ""),
          "Unless both are one adapter, give each board a node GUID of its own",
          same_qpn ? Severity::kFault : Severity::kNote};
}

// A peer that held the earlier connection would have refused this one.
void supersede_predecessor(const Cases& cases, Connection& connection, std::uint64_t frame) {
  auto* earlier = cases.find<Connection>(*connection.predecessor);
  if (earlier == nullptr || earlier == &connection) return;
  if (earlier->is_live()) earlier->superseded_in = frame;
  std::erase_if(connection.story.findings,
                [](const Finding& each) { return each.code == "qpn_reused"; });
}

// A REP or a DREQ whose REQ is not in the trace may name the queue pair of a known connection.
void supersede_holder(const Cases& cases, const Label& label, std::uint64_t frame) {
  const bool is_rep = label.attribute == mad::CmAttribute::kRep;
  if (!is_rep && label.attribute != mad::CmAttribute::kDreq) return;
  for (const Role from : kRoles) {
    auto* holder =
        cases.find<Connection>(is_rep ? data_key(from, label.receiver, label.sender,
                                                 mad::decode_cm<mad::Rep>(label.mad).local_qpn)
                                      : data_key(from, label.sender, label.receiver,
                                                 mad::decode_cm<mad::Dreq>(label.mad).remote_qpn));
    if (holder != nullptr && holder->stage != Stage::kOver) holder->superseded_in = frame;
  }
}

}  // namespace

Story* Connections::on_req(const Message& message) {
  const auto req = mad::decode_cm<mad::Req>(message.datagram().mad);
  auto* earlier =
      cases_.find<Connection>(id_key(Role::kActive, sender_of(message), req.local_comm_id));
  if (earlier != nullptr && is_repeat(*earlier, message, req)) {
    earlier->on_message(message, Role::kActive);
    return &earlier->story;
  }
  excuse_earlier_attempt(req);
  has_seen_any_ = true;
  auto& connection = cases_.open<Connection>(message, Role::kActive);
  connection.on_req(message, req);
  if (earlier != nullptr && !earlier->req && earlier->rep) {
    connection.story.limit(
        out_of_step(message.frame, "this REQ comes after the REP that answers it"));
  }
  check_reuse(connection, message, Role::kActive, req.local_ca_guid);
  cases_.index(connection, {By::kEnds, 0, sender_of(message), receiver_of(message)});
  cases_.index(connection, attempt_key(req));
  return &connection.story;
}

// REJ 24, 25 and 26 say how to try again, and doing so is part of the protocol.
void Connections::excuse_earlier_attempt(const mad::Req& req) {
  for (const Key& key : {qp_key(req.local_ca_guid, req.local_qpn), attempt_key(req)}) {
    auto* earlier = cases_.find<Connection>(key);
    if (earlier == nullptr || !earlier->rejected) continue;
    if (earlier->rejected == RejectReason::kInvalidMtu && req.path_mtu < earlier->req->path_mtu) {
      return earlier->story.excuse("rejected", "the active side tried again with a lower MTU");
    }
    if (earlier->rejected == RejectReason::kPortRedirect ||
        earlier->rejected == RejectReason::kPortAndCmRedirect) {
      return earlier->story.excuse("rejected", "the active side followed the redirect");
    }
  }
}

// Holds one side's ID, CA GUID and QPN against those of live connections, and then indexes them.
void Connections::check_reuse(Connection& connection, const Message& message, Role role, Guid ca) {
  const Connection::Side& side = connection.side[role];
  const Key id = id_key(role, side.address, *side.id);
  const Key qp = qp_key(ca, side.qpn);
  const Key guid{By::kCaGuid, ca.value};
  const auto rival = [&](const Key& key) -> const Connection* {
    const auto* holder = cases_.find<Connection>(key);
    if (holder == nullptr || holder == &connection) return nullptr;
    return holder->req && holder->is_live() ? holder : nullptr;
  };
  if (const auto* holder = rival(id); holder != nullptr && ca_guid_of(*holder, role) == ca) {
    connection.story.fault(reused_id(message.frame, *side.id, *holder));
  }
  const auto* qp_holder = rival(qp);
  const auto* holder = qp_holder != nullptr ? qp_holder : rival(guid);
  if (qp_holder != nullptr && has_end_at(*qp_holder, side.address)) {
    connection.story.fault(reused_qpn(message.frame, side.qpn, *qp_holder));
    const Connection::Side& held = qp_holder->side.active;
    if (has_end_at(*qp_holder, connection.side[other(role)].address))
      connection.predecessor = id_key(Role::kActive, held.address, *held.id);
  } else if (holder != nullptr && !has_end_at(*holder, side.address) && ca != Guid{}) {
    connection.story.fault(shared_guid(message.frame, ca, *holder, qp_holder != nullptr));
  }
  for (const Key& key : {id, qp, guid}) cases_.index(connection, key);
}

void Connections::index_reply(Connection& connection, const Message& message) {
  if (!connection.req) return;
  check_reuse(connection, message, Role::kPassive, connection.rep->local_ca_guid);
  cases_.index(connection,
               {By::kService, connection.req->service_id.value, connection.side.passive.address});
  for (const Role from : kRoles) {
    const Address& sender = connection.side[from].data_address;
    const Connection::Side& peer = connection.side[other(from)];
    cases_.index(connection, data_key(from, sender, peer.data_address, peer.qpn));
    cases_.index(connection, psn_key(from, sender, peer.data_address, peer.advertised_psn));
  }
}

void Connections::check_unknown_service(Connection& connection) {
  const ServiceId seen = connection.req->service_id;
  for (const ServiceId meant : judge::byte_swaps_of(seen)) {
    const Key served{By::kService, meant.value, connection.side.passive.address};
    if (meant != seen &&
        (meant == kDefaultIpService || cases_.find<Connection>(served) != nullptr)) {
      return connection.story.fault(byte_swapped_service(connection.req_frame, seen, meant));
    }
  }
}

Connection& Connections::join_midway(const Message& message, Role from) {
  const Label label{message};
  has_seen_any_ = true;
  auto& connection = cases_.open<Connection>(message, from);
  connection.story.subject = "its start is not in the trace, so the roles are a guess";
  connection.side[from] = {.address = label.sender, .id = label.local};
  connection.side[other(from)] = {.address = label.receiver, .id = label.remote};
  cases_.index(connection, id_key(from, label.sender, label.local));
  cases_.index(connection, id_key(other(from), label.receiver, label.remote));
  return connection;
}

Story* Connections::on_message(const Message& message) {
  const Label label{message};
  Match match = exact_match(cases_, label);
  if (match.connection == nullptr) {
    if (match = near_match(cases_, label); match.connection != nullptr) {
      match.connection->story.fault(wrong_ids(message, label, match));
    } else if (match = awaiting_match(cases_, label); match.connection != nullptr) {
      match.connection->suspect = wrong_ids(message, label, match);
    }
    if (match.connection != nullptr) {
      match.connection->story.add_message(
          message, match.from, fmt::format("with IDs {}, {}", label.local, label.remote));
      return &match.connection->story;
    }
    match.from = label.likely_sender(nullptr);
    match.connection = &join_midway(message, match.from);
  }
  Connection& connection = *match.connection;
  if (!connection.req) supersede_holder(cases_, label, message.frame);
  const Stage before = connection.stage;
  connection.on_message(message, match.from);
  if (connection.stage == before) return &connection.story;
  if (connection.stage == Stage::kReplied) index_reply(connection, message);
  if (connection.stage == Stage::kEstablished && connection.predecessor)
    supersede_predecessor(cases_, connection, message.frame);
  if (connection.stage == Stage::kOver) cases_.close(connection);
  if (connection.req && connection.rejected == RejectReason::kInvalidServiceId) {
    check_unknown_service(connection);
  }
  return &connection.story;
}

Match Connections::owner_of_data(const Message& message) {
  if (!has_seen_any_) return owner_of_stranger(message);
  Match match;
  for (const Role from : kRoles) {
    auto* connection = cases_.find<Connection>(data_key(
        from, sender_of(message), receiver_of(message), message.packet.bth.destination_qp));
    // Two hosts may swap roles and use the same QPNs again.
    if (connection != nullptr &&
        (match.connection == nullptr || connection->req_frame > match.connection->req_frame)) {
      match = {connection, from};
    }
  }
  if (match.connection == nullptr) return owner_of_stranger(message);
  // Once it is over, its QPNs may soon be in other hands.
  const std::optional<Time>& closed = match.connection->closed_at;
  const bool is_history = match.connection->stage == Stage::kOver && closed && message.time &&
                          *message.time - *closed > kLongestAftermath;
  return is_history ? Match{} : match;
}

// Data for an unknown QP is usually that of a connection older than the capture. It is taken for
// misdirected only if it starts a flow, just where a side's first packet is due.
Match Connections::owner_of_stranger(const Message& message) {
  const mad::Bth& bth = message.packet.bth;
  const Address sender = sender_of(message);
  const Address receiver = receiver_of(message);
  Key& recent = recent_strangers_.at(bth.destination_qp.value % Cases::kRecent);
  if (recent.by == By::kDataToPassive && recent.number == bth.destination_qp.value &&
      recent.first == sender && recent.second == receiver) {
    return {};
  }
  recent = data_key(Role::kActive, sender, receiver, bth.destination_qp);
  if (strangers_.size() == kMaxStrangers) strangers_.clear();
  if (!strangers_.insert(recent).second) return {};
  const bool responds = mad::is_response(mad::operation_of(bth.opcode));
  for (const Role from : kRoles) {
    const Key by_psn = responds ? psn_key(other(from), receiver, sender, bth.psn)
                                : psn_key(from, sender, receiver, bth.psn);
    const Key by_own_qpn = data_key(other(from), receiver, sender, bth.destination_qp);
    const Key by_swap = data_key(from, sender, receiver, judge::reversed(bth.destination_qp));
    for (const Key& key : {by_psn, by_swap, by_own_qpn}) {
      auto* connection = cases_.find<Connection>(key);
      if (connection == nullptr || !connection->is_live()) continue;
      const Connection::Side& side = connection->side[from];
      const bool is_due = responds
                              ? connection->side[other(from)].has_requested && !side.has_responded
                              : !side.has_requested;
      // Hosts number their QPs alike, so the sender's own QPN needs a PSN to bear it out.
      if (!is_due || (key == by_own_qpn && bth.psn != side.advertised_psn)) continue;
      cases_.index(*connection, data_key(from, sender, receiver, bth.destination_qp));
      return {connection, from};
    }
  }
  return {};
}

}  // namespace fpgacm::trace
