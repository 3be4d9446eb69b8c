#include "judge/handshake.hpp"

#include "judge/cm_fields.hpp"
#include "judge/control.hpp"
#include "mad/cm_codec.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::judge {

using mad::CmAttribute;

void Handshake::take(const mad::Mad& mad, Role from, std::uint64_t frame, Findings& found) {
  switch (mad::cm_attribute(mad)) {
    case CmAttribute::kReq: take_req(mad, frame, found); break;
    case CmAttribute::kSidrReq: take_sidr_req(mad, frame, found); break;
    case CmAttribute::kSidrRep: take_sidr_rep(mad, frame, found); break;
    default: take_later(mad, from, frame, found);
  }
  check_unused(mad, frame, found);
}

void Handshake::hear(const mad::Mad& mad, Role from) {
  Findings ignored;
  take(mad, from, 0, ignored);
}

void Handshake::take_req(const mad::Mad& mad, std::uint64_t frame, Findings& found) {
  const auto req = mad::decode_cm<mad::Req>(mad);
  if (req_ && req_->local_comm_id == req.local_comm_id) return;  // A repeat.
  *this = {};
  req_ = req;
  id_.active = req.local_comm_id;
  request_tid_ = mad::header_of(mad).tid;
  check_req(req, frame, found);
}

void Handshake::take_later(const mad::Mad& mad, Role from, std::uint64_t frame, Findings& found) {
  const CmAttribute attribute = mad::cm_attribute(mad);
  const auto ids = mad::decode_cm<mad::Rtu>(mad);  // Every message starts as this one does.
  const KnownIds known{id_[from], id_[other(from)]};
  if (!local_id_fits(attribute, ids.local_comm_id, known) ||
      !remote_id_fits(attribute, from, ids.remote_comm_id, known)) {
    return found.fault(wrong_ids(mad, from, known, frame));
  }
  const auto answers = [&](std::optional<std::uint64_t> tid) {
    if (tid) check_tid(mad, *tid, frame, found);
  };
  switch (attribute) {
    case CmAttribute::kRep: take_rep(mad, frame, found); return answers(request_tid_);
    case CmAttribute::kRej:
      if (from == Role::kActive || rep_) return;
      if (req_ && is_register_service(req_->service_id))
        check_key_record(mad::decode_cm<mad::Rej>(mad), frame, found);
      return answers(request_tid_);
    case CmAttribute::kRtu: return confirm();
    case CmAttribute::kDreq: return take_dreq(mad, from, frame, found);
    case CmAttribute::kDrep: return answers(dreq_tid_[other(from)]);
    case CmAttribute::kLap: lap_tid_ = mad::header_of(mad).tid; return;
    case CmAttribute::kApr: return answers(lap_tid_);
    default: return;
  }
}

void Handshake::take_rep(const mad::Mad& mad, std::uint64_t frame, Findings& found) {
  if (rep_) return check_repeated_rep(*rep_, mad, !is_confirmed_, frame, found);
  rep_ = mad;
  const auto rep = mad::decode_cm<mad::Rep>(mad);
  id_.passive = rep.local_comm_id;
  if (req_) check_rep(*req_, rep, frame, found);
}

void Handshake::take_dreq(const mad::Mad& mad, Role from, std::uint64_t frame, Findings& found) {
  const auto dreq = mad::decode_cm<mad::Dreq>(mad);
  confirm();
  dreq_tid_[from] = mad::header_of(mad).tid;
  id_[from] = dreq.local_comm_id;
  id_[other(from)] = dreq.remote_comm_id;
  if (!req_ || !rep_) return;
  const QpType type = mad::qp_type_of(*req_).value_or(QpType::kRc);
  const ByRole<Qpn> qpn{req_->local_qpn, mad::qpn_of(mad::decode_cm<mad::Rep>(*rep_), type)};
  check_dreq(dreq, qpn[from], qpn[other(from)], frame, found);
}

void Handshake::take_sidr_req(const mad::Mad& mad, std::uint64_t frame, Findings& found) {
  const auto req = mad::decode_cm<mad::SidrReq>(mad);
  if (sought_ && id_.active == req.request_id) return;  // A repeat.
  sought_ = req.service_id;
  id_.active = req.request_id;
  request_tid_ = mad::header_of(mad).tid;
  check_service(req.service_id, req.private_data, frame, found);
}

void Handshake::take_sidr_rep(const mad::Mad& mad, std::uint64_t frame, Findings& found) const {
  const auto rep = mad::decode_cm<mad::SidrRep>(mad);
  if (id_.active && id_.active != rep.request_id)
    return found.fault(wrong_request_id(rep.request_id, *id_.active, frame));
  check_sidr_rep(sought_.value_or(rep.service_id), rep, frame, found);
  if (request_tid_) check_tid(mad, *request_tid_, frame, found);
}

}  // namespace fpgacm::judge
