#include "tools/explain/matching.hpp"

#include <utility>

#include "judge/byte_order.hpp"
#include "judge/cm_fields.hpp"
#include "mad/cm_codec.hpp"

namespace fpgacm::trace {
namespace {

using mad::CmAttribute;
using By = Key::By;
using Stage = Connection::Stage;

bool could_be(const Label& label, Role from) {
  return label.attribute != (from == Role::kActive ? CmAttribute::kRep : CmAttribute::kRtu);
}

judge::KnownIds ids_of(const Connection& connection, Role from) {
  return {connection.side[from].id, connection.side[other(from)].id};
}

// Tries each side as the sender, looking up the connections in which it has the ID `senders`, or
// the other side has the ID `receivers`.
template <class Accept>
Match search(const Cases& cases, const Label& label, CommId senders, CommId receivers,
             Accept accept) {
  Match best;
  for (const Role from : kRoles) {
    if (!could_be(label, from)) continue;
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

}  // namespace

Key id_key(Role role, const Address& owner, CommId id) {
  return {role == Role::kActive ? By::kActiveId : By::kPassiveId, id.value, owner};
}

Label::Label(const Message& message)
    : mad(message.datagram().mad),
      attribute(mad::cm_attribute(mad)),
      local(mad::decode_cm<mad::Rtu>(mad).local_comm_id),
      remote(mad::decode_cm<mad::Rtu>(mad).remote_comm_id),
      sender(sender_of(message)),
      receiver(receiver_of(message)) {}

Role Label::likely_sender(const Connection* connection) const {
  const auto active_if = [](bool is) { return is ? Role::kActive : Role::kPassive; };
  if (attribute == CmAttribute::kRej) {
    return active_if(mad::decode_cm<mad::Rej>(mad).message_rejected != mad::Rejected::kReq);
  }
  if (attribute == CmAttribute::kMra) {
    return active_if(mad::decode_cm<mad::Mra>(mad).message_acknowledged == mad::Acknowledged::kRep);
  }
  if (connection != nullptr && attribute == CmAttribute::kDreq) {
    return active_if(mad::decode_cm<mad::Dreq>(mad).remote_qpn == connection->side.passive.qpn);
  }
  if (attribute == CmAttribute::kDrep) {
    return active_if(connection != nullptr && connection->awaits(attribute, Role::kActive));
  }
  return active_if(attribute != CmAttribute::kRep && attribute != CmAttribute::kApr);
}

Match exact_match(const Cases& cases, const Label& label) {
  return search(cases, label, label.local, label.remote, [&](const Connection& each, Role from) {
    return judge::local_id_fits(label.attribute, label.local, ids_of(each, from)) &&
           judge::remote_id_fits(label.attribute, from, label.remote, ids_of(each, from));
  });
}

Match near_match(const Cases& cases, const Label& label) {
  const auto is_open = [&](const Connection& each, Role from) {
    // A REP that has no more than its own ID in common with an old one is not its repeat.
    return each.req && (label.attribute == CmAttribute::kRep ? each.awaits(label.attribute, from)
                                                             : each.stage != Stage::kOver);
  };
  for (const auto& [senders, receivers] :
       {std::pair{label.local, label.remote}, std::pair{label.remote, label.local},
        std::pair{judge::reversed(label.local), judge::reversed(label.remote)}}) {
    const Match match = search(cases, label, senders, receivers, is_open);
    if (match.connection != nullptr) return match;
  }
  return {};
}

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
  return judge::wrong_ids(label.mad, match.from, ids_of(*match.connection, match.from),
                          message.frame);
}

}  // namespace fpgacm::trace
