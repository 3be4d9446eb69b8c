// The side that sends the REQ.
#include <algorithm>

#include "cm/engine.hpp"
#include "cm/redirect.hpp"
#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::cm {
namespace {

// Time for the peer to finish closing the connection that stood in our way.
constexpr Duration kStalePause = std::chrono::milliseconds{100};
constexpr std::uint8_t kMostRetries = 7;

mad::Req make_req(const ConnectParams& params, Guid ca_guid, Psn psn) {
  const LocalQp& qp = params.qp;
  mad::Req req{.service_id = params.service,
               .local_ca_guid = ca_guid,
               .local_qpn = qp.qpn,
               .responder_resources = qp.responder_resources,
               .initiator_depth = qp.initiator_depth,
               .remote_cm_response_timeout = params.timers.remote_response_timeout,
               .end_to_end_flow_control = qp.flow_control,
               .starting_psn = psn,
               .local_cm_response_timeout = params.timers.local_response_timeout,
               .retry_count = qp.retry_count,
               .rnr_retry_count = qp.rnr_retry_count,
               .max_cm_retries = params.timers.max_retries,
               .srq = qp.srq};
  mad::set_qp_type(req, params.type);
  return req;
}

void put_path(mad::Req& req, const Path& path, std::uint8_t ack_delay) {
  req.pkey = path.pkey;
  req.path_mtu = path.mtu;
  req.primary = mad::to_wire<mad::ReqPath>(path, ack_delay);
}

Duration resend_interval(const ConnectParams& params) {
  return params.timers.resend_interval.value_or(
      mad::timeout_of(params.timers.remote_response_timeout) +
      2 * mad::timeout_of(params.path.packet_lifetime));
}

// The MTU to try next: the one that the REJ names if that is lower, or else the next one down.
std::optional<Mtu> lower_mtu(Mtu refused, const mad::Rej& rej) {
  if (const auto named = mad::ari_mtu(rej); named && *named < refused) return named;
  if (refused <= Mtu::k256) return std::nullopt;
  return static_cast<Mtu>(static_cast<unsigned>(refused) - 1);
}

// Linux rejects a whole REQ for some things that the connection can do without. This takes such a
// thing out of the REQ, and returns false if there is none.
bool make_concession(Slot& slot, const mad::Rej& rej) {
  if (rej.reason == RejectReason::kInvalidAlternateGid && slot.alternate) {
    slot.alternate.reset();  // Linux takes no alternate path on RoCE.
    slot.req.alternate = {};
    return true;
  }
  const bool unexplained = rej.reason == RejectReason::kConsumer &&
                           std::ranges::count(rej.private_data, 0) == std::ssize(rej.private_data);
  return unexplained && slot.falls_back_to_af_ib &&
         mad::rewrite_for_af_ib(slot.req.service_id, slot.data_path, slot.req.private_data);
}

}  // namespace

Outcome<Handle> Engine::connect(Time now, const ConnectParams& params) {
  mad::Req req = make_req(params, config_.ca_guid, params.qp.psn.value_or(random_.psn()));
  if (!mad::assign(req.private_data, params.private_data)) {
    return Refusal{Refusal::Code::kTooLong, "private_data"};
  }
  put_path(req, params.path, config_.ack_delay);
  if (params.alternate)
    req.alternate = mad::to_wire<mad::ReqPath>(*params.alternate, config_.ack_delay);
  if (!is_valid(params.path.mtu)) return Refusal{Refusal::Code::kTooWide, "path_mtu"};
  if (params.qp.retry_count > kMostRetries) return Refusal{Refusal::Code::kTooWide, "retry_count"};
  if (const auto fits = check_widths(req); !fits) return fits.error();
  Slot* slot = table_.allocate();
  if (slot == nullptr) return Refusal{Refusal::Code::kFull};
  slot->req = req;
  slot->data_path = slot->cm_path = params.path;
  slot->alternate = params.alternate;
  slot->min_rnr_timer = params.qp.min_rnr_timer;
  slot->retry_count = params.qp.retry_count;
  slot->falls_back_to_af_ib = params.falls_back_to_af_ib;
  slot->interval = resend_interval(params);
  slot->deadline = params.timers.deadline;
  slot->persist = params.timers.persist;
  slot->recoveries_left = params.timers.max_recoveries;
  send_new_req(now, *slot);
  return table_.handle_of(*slot);
}

void Engine::set_path(Slot& slot, const Path& path) const {
  slot.data_path = slot.cm_path = path;
  put_path(slot.req, path, config_.ack_delay);
}

// Each attempt has its own ID, so that a late answer to an earlier one matches nothing.
void Engine::send_new_req(Time now, Slot& slot) {
  assign_local_id(slot);
  slot.req.local_comm_id = slot.local_id;
  slot.tid = own_tid(slot);
  send_and_await(now, slot, State::kReqSent);
}

Outcome<> Engine::reroute(Time now, Handle connection, const Path& path) {
  const auto slot = slot_for_call(connection, {State::kNeedsPath});
  if (!slot) return slot.error();
  mad::Req trial = (*slot)->req;
  put_path(trial, path, config_.ack_delay);
  if (const auto fits = check_widths(trial); !fits) return fits;
  set_path(**slot, path);
  send_new_req(now, **slot);
  return {};
}

void Engine::on_rep(const Input& in, const mad::Rep& rep) {
  Slot* slot = match_or_count(rep.remote_comm_id, rep.local_comm_id);
  if (slot == nullptr) return;
  if (slot->role == Role::kActive && slot->knows_peer) {
    ++counters_.duplicates;
    if (slot->state == State::kRepReceived) send_mra(*slot);
    if (slot->state == State::kEstablished) send_rtu(*slot);
    return;
  }
  if (slot->state != State::kReqSent) {
    ++counters_.unexpected;
    return;
  }
  slot->rep = rep;
  table_.prefetch(Index::kRemoteId, {rep.local_ca_guid, rep.local_comm_id.value});
  if (Slot* old = table_.find(Index::kRemoteQpn, {rep.local_ca_guid, remote_qpn(*slot).value})) {
    return on_stale_rep(in, *slot, *old, rep);
  }
  if (rep.failover != mad::Failover::kAccepted) slot->alternate.reset();
  learn_peer(*slot, rep.local_comm_id);
  slot->state = State::kRepReceived;
  table_.set_timer(*slot, slot->deadline);
  emit(Event::Kind::kReply, *slot, Cause::kNone, in.datagram.mad);
}

// The peer offers a QPN that we still have a connection to, so it has rebooted or lost that one.
void Engine::on_stale_rep(const Input& in, Slot& slot, Slot& old, const mad::Rep& rep) {
  ++counters_.stale;
  answer(in, mad::Rej{.local_comm_id = slot.local_id,
                      .remote_comm_id = rep.local_comm_id,
                      .message_rejected = mad::Rejected::kRep,
                      .reason = RejectReason::kStaleConnection});
  abandon(in.now, old, Cause::kStale);
  if (slot.recoveries_left == 0) return fail(slot, Cause::kStale, in.datagram.mad);
  back_off(in, slot, Cause::kStale, kStalePause);
}

Outcome<> Engine::hold_reply(Handle connection, Time deadline) {
  const auto slot = slot_for_call(connection, {State::kRepReceived});
  if (!slot) return slot.error();
  table_.set_timer(**slot, deadline);
  return {};
}

Outcome<> Engine::confirm(Handle connection) {
  const auto found = slot_for_call(connection, {State::kRepReceived});
  if (!found) return found.error();
  Slot& slot = **found;
  send_rtu(slot);
  establish(slot);
  return {};
}

void Engine::send_rtu(const Slot& slot) {
  send(slot, slot.tid, mad::Rtu{slot.local_id, slot.remote_id});
}

bool Engine::recover(const Input& in, Slot& slot, const mad::Rej& rej) {
  if (slot.recoveries_left == 0) return false;
  if (rej.reason == RejectReason::kStaleConnection) {
    // If the peer's DREQ or our DREP is lost, the old connection lasts until its timer runs.
    const bool first = !slot.met_stale;
    slot.met_stale = true;
    back_off(in, slot, Cause::kRejected, first ? kStalePause : slot.interval);
    return true;
  }
  if (make_concession(slot, rej)) {
    back_off(in, slot, Cause::kRejected, Duration::zero());
    return true;
  }
  if (rej.reason != RejectReason::kInvalidMtu) return follow_redirect(in, slot, rej);
  const auto mtu = lower_mtu(slot.data_path.mtu, rej);
  if (!mtu) return false;
  slot.req.path_mtu = slot.data_path.mtu = *mtu;
  back_off(in, slot, Cause::kRejected, Duration::zero());
  return true;
}

bool Engine::follow_redirect(const Input& in, Slot& slot, const mad::Rej& rej) {
  mad::ClassDestination to;
  if (rej.reason == RejectReason::kPortRedirect) {
    to.gid = mad::ari_gid(rej).value_or(Gid{});
  } else if (rej.reason == RejectReason::kPortAndCmRedirect) {
    to = mad::ari_class_port_info(rej).value_or(mad::ClassPortInfo{}).redirect;
  }
  const bool has_lid = redirects_by_lid(slot.data_path, to);
  if (!has_lid && to.gid.is_zero()) return false;
  slot.cm_qp = to.qp != Qpn{} ? to.qp : mad::kManagementQp;
  slot.cm_qkey = to.qkey != QKey{} ? to.qkey : mad::kManagementQKey;
  if (has_lid) {
    set_path(slot, redirected(slot.data_path, to));
    back_off(in, slot, Cause::kRejected, Duration::zero());
    return true;
  }
  --slot.recoveries_left;
  slot.state = State::kNeedsPath;
  slot.data_path.remote_gid = to.gid;
  table_.erase(Index::kLocalId, slot);
  table_.set_timer(slot, slot.deadline);
  emit(Event::Kind::kNeedsPath, slot, Cause::kRejected, in.datagram.mad);
  return true;
}

void Engine::back_off(const Input& in, Slot& slot, Cause cause, Duration pause) {
  --slot.recoveries_left;
  slot.state = State::kBackingOff;
  table_.erase(Index::kLocalId, slot);
  emit(Event::Kind::kRetrying, slot, cause, in.datagram.mad);
  if (pause == Duration::zero()) return send_new_req(in.now, slot);
  arm(in.now, slot, pause);
}

}  // namespace fpgacm::cm
