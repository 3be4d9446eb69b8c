// The side that answers the REQ.
#include <algorithm>

#include "cm/engine.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::cm {
namespace {

// A peer that has rebooted may come back with the same ID, but hardly with the same PSN too.
bool repeats(const mad::Req& req, const Slot& slot) {
  return slot.role == Role::kPassive && req.local_qpn == slot.req.local_qpn &&
         req.starting_psn == slot.req.starting_psn;
}

mad::Rep make_rep(const Slot& slot, const LocalQp& qp, const Config& config, Psn psn) {
  const mad::Req& req = slot.req;
  mad::Rep rep{.local_comm_id = slot.local_id,
               .remote_comm_id = slot.remote_id,
               .starting_psn = psn,
               .responder_resources = std::min(qp.responder_resources, req.initiator_depth),
               .initiator_depth = std::min(qp.initiator_depth, req.responder_resources),
               .target_ack_delay = config.ack_delay,
               .end_to_end_flow_control = qp.flow_control,
               .rnr_retry_count = qp.rnr_retry_count,
               .srq = qp.srq,
               .local_ca_guid = config.ca_guid};
  if (mad::has_alternate_path(req) && !qp.migrates) rep.failover = mad::Failover::kUnsupported;
  mad::set_qp(rep, mad::qp_type_of(req).value_or(QpType::kRc), qp.qpn);
  return rep;
}

}  // namespace

Outcome<> Engine::listen(ServiceId service) {
  if (std::ranges::count(services(), service) > 0) return {};
  if (service_count_ == services_.size()) return Refusal{Refusal::Code::kFull};
  services_[service_count_++] = service;
  return {};
}

void Engine::stop_listening(ServiceId service) {
  const auto listed = services();
  service_count_ = std::remove(listed.begin(), listed.end(), service) - listed.begin();
}

void Engine::on_req(const Input& in, const mad::Req& req) {
  table_.prefetch(Index::kRemoteQpn, {req.local_ca_guid, req.local_qpn.value});
  Slot* same = table_.find(Index::kRemoteId, {req.local_ca_guid, req.local_comm_id.value});
  if (same != nullptr && repeats(req, *same)) {
    ++counters_.duplicates;
    if (same->state == State::kReqReceived) send_mra(*same);
    return;
  }
  // Objections come before staleness. Say that we reject a REQ for its MTU, and the peer connects
  // with a lower one and the same QPN. A delayed copy of the first REQ then looks stale, and would
  // close the good connection. In this order it is only rejected for its MTU again.
  if (const std::optional<mad::Rej> rej = objection(req)) return refuse_req(in, req, *rej);

  Slot* const stale = find_stale(req, same);
  if (same != nullptr) table_.erase(Index::kRemoteId, *same);  // The ID has a new owner.
  if (stale != nullptr) {
    ++counters_.stale;
    abandon(in.now, *stale, Cause::kStale);  // So that the peer's next REQ gets through.
    return refuse_req(in, req, {.reason = RejectReason::kStaleConnection});
  }
  if (Slot* slot = table_.allocate()) return open_request(in, *slot, req);
  ++counters_.rejected_when_full;
  refuse_req(in, req, {.reason = RejectReason::kNoResources});
}

// A peer gives an ID or a QPN to one connection at a time. So a new REQ that uses either shows that
// the peer has lost the connection that had it. Linux's `cm_match_req` judges a QPN in this way.
Slot* Engine::find_stale(const mad::Req& req, Slot* same_id) const {
  if (same_id != nullptr && same_id->state != State::kTimeWait) return same_id;
  return table_.find(Index::kRemoteQpn, {req.local_ca_guid, req.local_qpn.value});
}

void Engine::refuse_req(const Input& in, const mad::Req& req, mad::Rej rej) {
  rej.remote_comm_id = req.local_comm_id;
  answer(in, rej);
}

std::optional<mad::Rej> Engine::objection(const mad::Req& req) const {
  if (std::ranges::count(services(), req.service_id) == 0) {
    return mad::Rej{.reason = RejectReason::kInvalidServiceId};
  }
  if (!mad::qp_type_of(req)) return mad::Rej{.reason = RejectReason::kInvalidTransportType};
  if (!mad::is_data_qp(req.local_qpn)) return mad::Rej{.reason = RejectReason::kUnsupportedRequest};
  if (!is_valid(req.path_mtu) || req.path_mtu > config_.max_mtu) {
    mad::Rej rej{.reason = RejectReason::kInvalidMtu};
    mad::set_ari(rej, config_.max_mtu);
    return rej;
  }
  return std::nullopt;
}

void Engine::open_request(const Input& in, Slot& slot, const mad::Req& req) {
  slot.role = Role::kPassive;
  slot.state = State::kReqReceived;
  slot.req = req;
  slot.tid = in.tid;
  slot.cm_path = in.datagram.path;
  slot.data_path = mad::passive_path(req, in.datagram.path);
  slot.interval = std::max(mad::timeout_of(req.local_cm_response_timeout), kShortestWait);
  slot.deadline = after(in.now, config_.patience);
  assign_local_id(slot);
  learn_peer(slot, req.local_comm_id);
  table_.set_timer(slot, slot.deadline);
  emit(Event::Kind::kRequest, slot, Cause::kNone, in.datagram.mad);
}

Outcome<> Engine::accept(Time now, Handle connection, const LocalQp& qp, Bytes private_data) {
  const auto found = slot_for_call(connection, {State::kReqReceived});
  if (!found) return found.error();
  Slot& slot = **found;
  mad::Rep rep = make_rep(slot, qp, config_, qp.psn.value_or(random_.psn()));
  if (!mad::assign(rep.private_data, private_data)) {
    return Refusal{Refusal::Code::kTooLong, "private_data"};
  }
  if (const auto fits = check_widths(rep); !fits) return fits;
  slot.rep = rep;
  if (mad::has_alternate_path(slot.req) && qp.migrates) {
    slot.alternate = mad::from_wire(slot.req.alternate, slot.data_path);
  }
  slot.min_rnr_timer = qp.min_rnr_timer;
  slot.deadline = after(now, config_.patience);
  send_and_await(now, slot, State::kRepSent);
  return {};
}

void Engine::on_rtu(const Input& in, const mad::Rtu& rtu) {
  Slot* slot = match_or_count(rtu.remote_comm_id, rtu.local_comm_id);
  if (slot == nullptr) return;
  if (slot->state == State::kRepSent) return establish(*slot, in.datagram.mad);
  ++(slot->state == State::kEstablished ? counters_.duplicates : counters_.unexpected);
}

Outcome<> Engine::data_arrived(Handle connection) {
  const auto slot = slot_for_call(connection, {State::kRepSent, State::kEstablished});
  if (!slot) return slot.error();
  if ((*slot)->state == State::kRepSent) establish(**slot);
  return {};
}

}  // namespace fpgacm::cm
