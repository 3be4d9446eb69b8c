#include "trace/explain/connections.hpp"

#include <array>

#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "trace/explain/byte_order.hpp"
#include "trace/explain/checks.hpp"
#include "trace/fields.hpp"

namespace fpgacm::trace {
namespace {

using fmt::format;
using mad::CmAttribute;
using By = Key::By;
using Stage = Connection::Stage;

constexpr std::array kRoles{Role::kActive, Role::kPassive};

// A copy of the REQ can trail the RTU by this much. Later than that, it was sent anew.
constexpr Duration kLongestStraggle = std::chrono::milliseconds{10};

Key id_key(Role role, const Address& owner, CommId id) {
  return {role == Role::kActive ? By::kActiveId : By::kPassiveId, id.value, owner};
}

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

// What a CM message says of where it belongs.
struct Label {
  explicit Label(const Message& message)
      : mad(message.datagram().mad),
        attribute(mad::cm_attribute(mad)),
        local(mad::decode_cm<mad::Rtu>(mad).local_comm_id),
        remote(mad::decode_cm<mad::Rtu>(mad).remote_comm_id),
        sender(sender_of(message)),
        receiver(receiver_of(message)) {}

  [[nodiscard]] bool could_be(Role from) const {
    return attribute != (from == Role::kActive ? CmAttribute::kRep : CmAttribute::kRtu);
  }

  // For when the addresses and IDs fit either side.
  [[nodiscard]] Role likely_sender(const Connection* connection) const {
    const auto active_if = [](bool is) { return is ? Role::kActive : Role::kPassive; };
    if (attribute == CmAttribute::kRej) {
      return active_if(mad::decode_cm<mad::Rej>(mad).message_rejected != mad::Rejected::kReq);
    }
    if (attribute == CmAttribute::kMra) {
      return active_if(mad::decode_cm<mad::Mra>(mad).message_acknowledged ==
                       mad::Acknowledged::kRep);
    }
    if (connection != nullptr && attribute == CmAttribute::kDreq) {
      return active_if(mad::decode_cm<mad::Dreq>(mad).remote_qpn == connection->side.passive.qpn);
    }
    if (attribute == CmAttribute::kDrep) {
      return active_if(connection != nullptr && connection->awaits(attribute, Role::kActive));
    }
    return active_if(attribute != CmAttribute::kRep && attribute != CmAttribute::kApr);
  }

  // A REJ may leave out an ID, and an answer to the REQ brings the passive side's.
  [[nodiscard]] bool local_fits(const Connection& connection, Role from) const {
    const auto id = connection.side[from].id;
    return !id || id == local || attribute == CmAttribute::kRep ||
           (attribute == CmAttribute::kRej && local == CommId{});
  }
  [[nodiscard]] bool remote_fits(const Connection& connection, Role from) const {
    const auto id = connection.side[other(from)].id;
    return !id || id == remote ||
           (attribute == CmAttribute::kRej && from == Role::kActive && remote == CommId{});
  }

  mad::Mad mad;
  CmAttribute attribute;
  CommId local;
  CommId remote;
  Address sender;
  Address receiver;
};

struct Match {
  Connection* connection = nullptr;
  Role from = Role::kActive;
};

// Tries each side as the sender, looking up the connections in which it has the ID `senders`, or
// the other side has the ID `receivers`.
template <class Accept>
Match search(const Cases& cases, const Label& label, CommId senders, CommId receivers,
             Accept accept) {
  Match best;
  for (const Role from : kRoles) {
    if (!label.could_be(from)) continue;
    for (const Key& key :
         {id_key(other(from), label.receiver, receivers), id_key(from, label.sender, senders)}) {
      auto* connection = cases.find<Connection>(key);
      if (connection == nullptr || !accept(*connection, from)) continue;
      if (best.connection == nullptr || from == label.likely_sender(connection)) {
        best = {connection, from};
      }
      break;
    }
  }
  return best;
}

Match exact_match(const Cases& cases, const Label& label) {
  return search(cases, label, label.local, label.remote, [&](const Connection& each, Role from) {
    return label.local_fits(each, from) && label.remote_fits(each, from);
  });
}

// Both IDs are there but in each other's place, or one is right, or they are byte-swapped.
Match near_match(const Cases& cases, const Label& label) {
  const auto is_open = [&](const Connection& each, Role from) {
    // A REP that has no more than its own ID in common with an old one is not its repeat.
    return each.req && (label.attribute == CmAttribute::kRep ? each.awaits(label.attribute, from)
                                                             : each.stage != Stage::kOver);
  };
  for (const auto& [senders, receivers] :
       {std::pair{label.local, label.remote}, std::pair{label.remote, label.local},
        std::pair{reversed(label.local), reversed(label.remote)}}) {
    const Match match = search(cases, label, senders, receivers, is_open);
    if (match.connection != nullptr) return match;
  }
  return {};
}

// No ID is of use, but the latest connection between these two waits for just such a message.
Match awaiting_match(const Cases& cases, const Label& label) {
  for (const Role from : kRoles) {
    auto* latest = cases.find<Connection>(from == Role::kActive
                                              ? Key{By::kEnds, 0, label.sender, label.receiver}
                                              : Key{By::kEnds, 0, label.receiver, label.sender});
    if (latest != nullptr && latest->awaits(label.attribute, from)) return {latest, from};
  }
  return {};
}

Finding wrong_ids(const Message& message, const Label& label, const Match& match) {
  const Connection& connection = *match.connection;
  const auto senders = connection.side[match.from].id;
  const auto receivers = connection.side[other(match.from)].id;
  const std::string_view type = type_of(label.mad);
  if (label.local == receivers && senders.value_or(label.remote) == label.remote) {
    return {
        "swapped_comm_ids", message.frame, "local_comm_id",
        format("the {}'s communication IDs are swapped: {} is its receiver's", type, label.local),
        "Put the sender's own ID in Local, and the peer's in Remote"};
  }
  const bool is_remote = !label.remote_fits(connection, match.from);
  const CommId seen = is_remote ? label.remote : label.local;
  const CommId right = (is_remote ? receivers : senders).value_or(CommId{});
  return {"wrong_comm_id", message.frame, is_remote ? "remote_comm_id" : "local_comm_id",
          format("the {} has communication ID {} in place of {}{}, so its receiver finds no "
                 "connection",
                 type, seen, right, is_byte_swap(seen, right) ? ", byte-swapped" : ""),
          "Repeat both IDs exactly as the REQ and the REP gave them"};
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
  auto& connection = cases_.open<Connection>(message, Role::kActive);
  connection.on_req(message, req);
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
    return holder != nullptr && holder != &connection && holder->req && holder->is_live() ? holder
                                                                                          : nullptr;
  };
  const auto is_elsewhere = [&](const Connection& holder) {
    return holder.side.active.address != side.address &&
           holder.side.passive.address != side.address;
  };
  const auto guid_in = [&](const Connection& holder) {
    return role == Role::kActive ? holder.req->local_ca_guid : holder.rep->local_ca_guid;
  };
  if (const auto* holder = rival(id); holder != nullptr && guid_in(*holder) == ca) {
    connection.story.fault(
        {"comm_id_reused", message.frame, "local_comm_id",
         format("ID {} still belongs to the connection of frame {}: its owner seems to have "
                "rebooted, and the peer takes this message for a duplicate",
                *side.id, holder->req_frame),
         "Start communication IDs from a value that differs on each boot"});
  }
  const auto* qp_holder = rival(qp);
  if (qp_holder != nullptr && !is_elsewhere(*qp_holder)) {
    connection.story.fault(
        {"qpn_reused", message.frame, "local_qpn",
         format("QPN {} still belongs to the connection of frame {}: its owner seems to have "
                "rebooted, and the peer holds a stale connection",
                side.qpn, qp_holder->req_frame),
         "Answer the DREQ for the old connection and try again, or vary the QPN on each boot"});
  } else if (const auto* holder = qp_holder != nullptr ? qp_holder : rival(guid);
             holder != nullptr && is_elsewhere(*holder) && ca != Guid{}) {
    // One adapter can have many addresses, but not two QPs of one number.
    connection.story.fault(
        {"shared_ca_guid", message.frame, "local_ca_guid",
         format("the connection of frame {} has CA GUID {} at another address{}", holder->req_frame,
                ca, qp_holder != nullptr ? ", and the same QPN" : ""),
         "Unless both are one adapter, give each board a node GUID of its own",
         qp_holder != nullptr ? Severity::kFault : Severity::kNote});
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
  for (const ServiceId meant : byte_swaps_of(seen)) {
    const Key served{By::kService, meant.value, connection.side.passive.address};
    if (meant != seen &&
        (meant == kDefaultIpService || cases_.find<Connection>(served) != nullptr)) {
      return connection.story.fault(byte_swapped_service(connection.req_frame, seen, meant));
    }
  }
}

Connection& Connections::join_midway(const Message& message, Role from) {
  const Label label{message};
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
      match.connection->story.add_message(message, match.from,
                                          format("with IDs {}, {}", label.local, label.remote));
      return &match.connection->story;
    }
    match.from = label.likely_sender(nullptr);
    match.connection = &join_midway(message, match.from);
  }
  Connection& connection = *match.connection;
  const Stage before = connection.stage;
  connection.on_message(message, match.from);
  if (connection.stage == before) return &connection.story;
  if (connection.stage == Stage::kReplied) index_reply(connection, message);
  if (connection.stage == Stage::kOver) cases_.close(connection);
  if (connection.req && connection.rejected == RejectReason::kInvalidServiceId) {
    check_unknown_service(connection);
  }
  return &connection.story;
}

Story* Connections::on_data(const Message& message) {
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
  if (match.connection == nullptr) return on_stranger(message);
  match.connection->on_data(message, match.from);
  return &match.connection->story;
}

// Data for an unknown QP is usually that of a connection older than the capture. It is taken for
// misdirected only if it starts a flow, just where a side's first packet is due.
Story* Connections::on_stranger(const Message& message) {
  const mad::Bth& bth = message.packet.bth;
  const Address sender = sender_of(message);
  const Address receiver = receiver_of(message);
  if (strangers_.size() == kMaxStrangers) strangers_.clear();
  if (!strangers_.insert(data_key(Role::kActive, sender, receiver, bth.destination_qp)).second) {
    return nullptr;
  }
  const bool responds = mad::is_response(mad::operation_of(bth.opcode));
  for (const Role from : kRoles) {
    const Key by_psn = responds ? psn_key(other(from), receiver, sender, bth.psn)
                                : psn_key(from, sender, receiver, bth.psn);
    const Key by_own_qpn = data_key(other(from), receiver, sender, bth.destination_qp);
    const Key by_swap = data_key(from, sender, receiver, reversed(bth.destination_qp));
    for (const Key& key : {by_psn, by_swap, by_own_qpn}) {
      auto* connection = cases_.find<Connection>(key);
      if (connection == nullptr || !connection->is_live()) continue;
      const Connection::Side& side = connection->side[from];
      const bool is_due = responds
                              ? connection->side[other(from)].has_requested && !side.has_responded
                              : !side.has_requested;
      // Hosts number their QPs alike, so the sender's own QPN needs a PSN to bear it out.
      if (!is_due || (key == by_own_qpn && bth.psn != side.advertised_psn)) continue;
      connection->on_data(message, from);
      cases_.index(*connection, data_key(from, sender, receiver, bth.destination_qp));
      return &connection->story;
    }
  }
  return nullptr;
}

}  // namespace fpgacm::trace
