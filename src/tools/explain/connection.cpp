// The handshake and the teardown.
#include "tools/explain/connection.hpp"

#include <algorithm>

#include "mad/cm_codec.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"
#include "text/reject_text.hpp"
#include "tools/explain/checks.hpp"
#include "tools/trace/service_words.hpp"

namespace fpgacm::trace {
namespace {

using mad::CmAttribute;
using Outcome = Story::Outcome;

std::string offer(CommId id, Qpn qpn, Psn psn) {
  return fmt::format("ID {}, QPN {}, PSN {}", id, qpn, psn);
}

ByRole<QpAttributes> attributes(const mad::Req& req, const mad::Rep& rep, Path arrival) {
  // With no headers to go by, the REQ's own account of its path must do.
  if (arrival.remote_lid == Lid{} && arrival.remote_gid.is_zero()) {
    arrival = mad::from_wire(req.primary, Path{.pkey = req.pkey});
  }
  const Path passive = mad::passive_path(req, arrival);
  Path active = passive.reversed();
  active.pkey = req.pkey;
  if (active.is_global()) active.hop_limit = std::max<std::uint8_t>(req.primary.hop_limit, 1);
  ByRole<QpAttributes> qp{mad::qp_attributes(Role::kActive, req, rep, active),
                          mad::qp_attributes(Role::kPassive, req, rep, passive)};
  if (mad::has_alternate_path(req) && rep.failover == mad::Failover::kAccepted) {
    const Path alternate = mad::from_wire(req.alternate, passive);
    mad::set_alternate(qp.active, alternate.reversed(), rep);
    mad::set_alternate(qp.passive, alternate, rep);
  }
  return qp;
}

}  // namespace

void Connection::enter(Stage next, const Message& message) {
  stage = next;
  awaited_frame_ = message.frame;
  sends_ = 0;
  acknowledged_ = false;
  suspect.reset();
  superseded_in.reset();
  if (next >= Stage::kEstablished) handshake_.confirm();
  if (next >= Stage::kClosing && !closed_at) closed_at = message.time;
  if (next != Stage::kEstablished) return;
  was_established_ = true;
  story.outcome = Outcome::kEstablished;
  established_at = message.time;
}

bool Connection::awaits(CmAttribute attribute, Role from) const {
  if (stage == Stage::kClosing) return attribute == CmAttribute::kDrep && from != closer_;
  const bool refusal = attribute == CmAttribute::kRej || attribute == CmAttribute::kMra;
  if (stage == Stage::kRequested) {
    return from == Role::kPassive && (refusal || attribute == CmAttribute::kRep);
  }
  return stage == Stage::kReplied && from == Role::kActive &&
         (refusal || attribute == CmAttribute::kRtu);
}

void Connection::on_req(const Message& message, const mad::Req& request) {
  req = request;
  req_frame = message.frame;
  arrival_ = message.packet.path;
  side.active = {sender_of(message), sender_of(message), req->local_comm_id, req->local_qpn,
                 req->starting_psn};
  side.passive = {receiver_of(message), receiver_of(message)};
  if (message.link == mad::Link::kInfiniBand) {
    const Path data = mad::passive_path(*req, arrival_);
    side.active.data_address.lid = data.remote_lid;
    side.passive.data_address.lid = data.local_lid;
  }
  const auto type = mad::qp_type_of(*req);
  story.service = req->service_id;
  story.subject = fmt::format("{} to service {}", type ? to_string(*type) : "unknown QP type",
                              service_words(req->service_id, /*is_lookup=*/false));
  story.has_key = judge::is_register_service(req->service_id) && judge::has_key(*req);
  enter(Stage::kRequested, message);
  on_message(message, Role::kActive);
  check_named_pkey(story, message, req->pkey);
}

void Connection::on_message(const Message& message, Role from) {
  const mad::Mad mad = message.datagram().mad;
  if (req) check_pkey(story, message, arrival_.pkey);
  handshake_.take(mad, from, message.frame, story);
  switch (mad::cm_attribute(mad)) {
    case CmAttribute::kReq:
      if (stage == Stage::kRequested) ++sends_;
      return story.add_message(message, from,
                               offer(req->local_comm_id, req->local_qpn, req->starting_psn));
    case CmAttribute::kRep: return on_rep(message, mad::decode_cm<mad::Rep>(mad));
    case CmAttribute::kRej: return on_rej(message, from, mad::decode_cm<mad::Rej>(mad));
    case CmAttribute::kDreq: return on_dreq(message, from, mad::decode_cm<mad::Dreq>(mad));
    case CmAttribute::kApr: return on_apr(message, from, mad::decode_cm<mad::Apr>(mad));
    case CmAttribute::kMra: {
      acknowledged_ = acknowledged_ || awaits(CmAttribute::kMra, from);
      const Duration wait = mad::timeout_of(mad::decode_cm<mad::Mra>(mad).service_timeout);
      return story.add_message(message, from, "wait up to " + text::duration(wait));
    }
    case CmAttribute::kRtu:
      has_rtu_ = true;
      if (stage == Stage::kRequested && suspect) story.fault(*suspect);  // No better REP came.
      if (stage < Stage::kEstablished) enter(Stage::kEstablished, message);
      break;
    case CmAttribute::kDrep:
      if (stage != Stage::kOver) story.outcome = Outcome::kClosed;
      enter(Stage::kOver, message);
      break;
    default: break;
  }
  story.add_message(message, from);
}

void Connection::on_rep(const Message& message, const mad::Rep& reply) {
  const auto type = req ? mad::qp_type_of(*req) : std::nullopt;
  const Qpn qpn = mad::qpn_of(reply, type.value_or(QpType::kRc));
  story.add_message(message, Role::kPassive, offer(reply.local_comm_id, qpn, reply.starting_psn));
  if (stage == Stage::kRequested) {
    rep = reply;
    side.passive.id = reply.local_comm_id;
    side.passive.qpn = qpn;
    side.passive.advertised_psn = reply.starting_psn;
    if (req) open_flows();
    if (type) story.qp = attributes(*req, reply, arrival_);
    enter(Stage::kReplied, message);
  }
  if (stage == Stage::kReplied) ++sends_;
  if (has_rtu_ && !rep) {
    rep_is_late_ = true;
    story.limit(out_of_step(message.frame, "this REP comes after the RTU that answers it"));
  }
}

Finding Connection::rejection(std::uint64_t frame, Role from, const mad::Rej& rej) const {
  Rejection told = text::rejection_of(rej);
  if (req && judge::is_register_service(req->service_id) && from == Role::kPassive) {
    if (auto known = judge::why_no_control(*req, rej, frame)) return *known;
    if (story.has_key) told.private_data = {};  // It may be an echo of the REQ's.
  }
  const Error words = text::rejection_error(fmt::format("the {} side", side_name(from)), told);
  return {"rejected", frame, "reason", words.cause, next_step_of(words, Spelling::kCommandLine)};
}

void Connection::on_rej(const Message& message, Role from, const mad::Rej& rej) {
  story.add_message(message, from, fmt::format("reason {}", static_cast<unsigned>(rej.reason)));
  if (stage == Stage::kOver) return;
  story.fault(rejection(message.frame, from, rej));
  story.outcome = Outcome::kRejected;
  rejected = rej.reason;
  const bool gave_up = rej.reason == RejectReason::kTimeout && req && stage < Stage::kEstablished &&
                       awaits(CmAttribute::kRej, other(from));
  if (gave_up && !acknowledged_) {
    report_silence();
    story.excuse("rejected", "it only withdraws the message that went unanswered");
  }
  enter(Stage::kOver, message);
}

void Connection::on_dreq(const Message& message, Role from, const mad::Dreq& dreq) {
  story.add_message(message, from, fmt::format("to QPN {}", dreq.remote_qpn));
  if (stage < Stage::kClosing) {
    enter(Stage::kClosing, message);
    closer_ = from;
    story.outcome = Outcome::kClosed;
  }
  if (from == closer_) ++sends_;
}

void Connection::on_apr(const Message& message, Role from, const mad::Apr& apr) {
  const auto status = static_cast<unsigned>(apr.status);
  story.add_message(message, from, fmt::format("status {}", status));
  if (apr.status == mad::AprStatus::kLoaded) return;
  story.note({"alternate_path_refused", message.frame, "status",
              fmt::format("APR status {}: {}", status, text::meaning_of(apr.status)),
              "Offer another path, or carry on without one"});
}

void Connection::report_silence() {
  if (suspect) story.fault(*suspect);
  if (stage == Stage::kClosing) {
    // Linux sends one DREQ and no more when a program exits, and captures often stop there.
    story.fault({"dreq_unanswered", awaited_frame_, "local_comm_id",
                 fmt::format("the DREQ was sent {}, and no DREP came", times(sends_)),
                 "Answer every DREQ with a DREP, even one for a connection that is unknown",
                 sends_ > 2 ? Severity::kFault : Severity::kNote});
    return;
  }
  story.outcome = Outcome::kUnanswered;
  if (stage == Stage::kRequested) {
    story.fault({"req_unanswered", awaited_frame_, "local_comm_id",
                 fmt::format("the REQ was sent {}, and no REP, REJ or MRA came", times(sends_)),
                 "Check that the passive side is at this address and runs a CM on QP 1, and that "
                 "it takes the packet's ICRC, P_Key and Q_Key"});
  } else {
    story.fault({"rep_unanswered", awaited_frame_, "remote_comm_id",
                 fmt::format("the REP was sent {}, and no RTU, REJ or data came", times(sends_)),
                 "Check that the REP reaches the active side intact, and that it answers each "
                 "REP with an RTU"});
  }
}

void Connection::conclude(const Cases& cases) {
  if (req && has_rtu_ && !rep && !rep_is_late_ && !story.first_fault()) {
    story.limit({"one_direction", req_frame, "",
                 "the trace has the REQ and the RTU, but not the REP", "Capture both directions"});
  }
  if (req && rep) conclude_flows(cases);
  if (superseded_in) {
    story.limit({"capture_missed", *superseded_in, "local_qpn",
                 "another connection has this one's queue pair here. Unless a side has rebooted, "
                 "the capture has missed its end, so only repeats show what went unanswered",
                 "Give the capture a larger buffer (tcpdump -B), or mirror less"});
    if (sends_ <= 1) return;
  }
  if (!req) {
    story.limit({"starts_midway", story.ladder.front().frame, "",
                 "the trace has no REQ for these IDs, so little can be checked",
                 "Start the capture before connecting"});
  } else if (stage < Stage::kEstablished && acknowledged_) {
    story.limit({"still_waiting", awaited_frame_, "",
                 "the trace ends during the wait that an MRA asked for",
                 "Capture for longer, or see why the application neither accepts nor rejects"});
  } else if (stage < Stage::kEstablished || stage == Stage::kClosing) {
    report_silence();
  } else if (rep && !has_rtu_ && side.active.has_requested) {
    story.note({"rtu_missing", req_frame, "", "data flowed, but the trace has no RTU",
                "Send an RTU for each REP: a peer that does not notice the data times out"});
  }
}

}  // namespace fpgacm::trace
