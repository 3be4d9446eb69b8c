#include "tools/replay/opened.hpp"

#include "mad/qp_rules.hpp"

namespace fpgacm::replay {

void Opened::note_sent(const mad::Mad& mad) {
  const Type type = type_of(mad);
  const CommId id = ids_of(mad).sender;
  if (type == Type::kReq) open_[id].req = mad;
  if (type == Type::kRej || type == Type::kDrep) open_.erase(id);
}

void Opened::note_received(const mad::Mad& mad) {
  const auto found = open_.find(ids_of(mad).receiver);
  if (found == open_.end()) return;
  Open& open = found->second;
  const Type type = type_of(mad);
  if (type == Type::kRep) open.rep = mad;
  if (type == Type::kDreq) open.dreq = mad;
  // A REJ with no ID turns down a later REQ that used our ID again, and not this connection.
  const bool ends = type == Type::kRej && (!open.rep || ids_of(mad).sender != CommId{});
  if (ends || type == Type::kDrep) open_.erase(found);
}

// Each value came out of such a field, so encoding cannot fail.
std::vector<mad::Mad> Opened::farewells() const {
  std::vector<mad::Mad> messages;
  for (const auto& [id, open] : open_) {
    const auto req = mad::decode_cm<mad::Req>(open.req);
    mad::Mad& mad = messages.emplace_back();
    if (open.dreq) {
      const mad::Drep drep{id, ids_of(*open.dreq).sender};
      static_cast<void>(mad::encode_cm(drep, mad::header_of(*open.dreq).tid, mad));
    } else if (open.rep) {
      const auto rep = mad::decode_cm<mad::Rep>(*open.rep);
      const Qpn qpn = mad::qpn_of(rep, mad::qp_type_of(req).value_or(QpType::kRc));
      static_cast<void>(mad::encode_cm(mad::Dreq{id, rep.local_comm_id, qpn}, id.value, mad));
    } else {
      mad::Rej rej{.local_comm_id = id,
                   .message_rejected = mad::Rejected::kOther,
                   .reason = RejectReason::kTimeout};
      mad::set_ari(rej, req.local_ca_guid);
      static_cast<void>(mad::encode_cm(rej, mad::header_of(open.req).tid, mad));
    }
  }
  return messages;
}

}  // namespace fpgacm::replay
