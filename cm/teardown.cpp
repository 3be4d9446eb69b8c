// Every way that a connection ends: REJ, DREQ, cancel, giving up, and then TimeWait.
#include <algorithm>

#include "cm/engine.hpp"

namespace fpgacm::cm {
namespace {

// Long division in 16-bit digits, since a 32-bit CPU needs a library call to divide 64 bits.
Duration share_of(Duration whole, std::uint8_t parts) {
  auto digits = static_cast<std::uint64_t>(std::max(whole, Duration::zero()).count());
  std::uint32_t rest = 0;
  for (int digit = 0; digit < 4; ++digit) {
    rest = (rest << 16U) | static_cast<std::uint32_t>(digits >> 48U);
    digits = (digits << 16U) | (rest / parts);
    rest %= parts;
  }
  return Duration{static_cast<Duration::rep>(digits)};
}

mad::Rej rej_from(const Slot& slot, RejectReason reason) {
  mad::Rej rej{.local_comm_id = slot.local_id,
               .remote_comm_id = slot.remote_id,
               .message_rejected = mad::Rejected::kOther,
               .reason = reason};
  if (slot.state == State::kRepReceived) rej.message_rejected = mad::Rejected::kRep;
  if (slot.state == State::kReqReceived) {
    rej.message_rejected = mad::Rejected::kReq;
    if (!slot.mra_sent) rej.local_comm_id = CommId{};  // The peer has never seen it.
  }
  return rej;
}

bool was_established(State state) {
  return state == State::kEstablished || state == State::kDreqSent;
}

}  // namespace

Outcome<> Engine::reject(Handle connection, const RejectParams& params) {
  const auto found = slot_for_call(connection, {State::kReqReceived, State::kRepReceived});
  if (!found) return found.error();
  Slot& slot = **found;
  mad::Rej rej = rej_from(slot, params.reason);
  if (!mad::assign(rej.ari, params.ari)) return Refusal{Refusal::Code::kTooLong, "ari"};
  rej.ari_length = static_cast<std::uint8_t>(params.ari.size());
  if (!mad::assign(rej.private_data, params.private_data)) {
    return Refusal{Refusal::Code::kTooLong, "private_data"};
  }
  send(slot, slot.tid, rej);
  fail(slot, Cause::kLocal);
  return {};
}

Outcome<> Engine::close(Time now, Handle connection, Time deadline) {
  const auto slot = slot_for_call(
      connection, {State::kReqSent, State::kBackingOff, State::kNeedsPath, State::kRepReceived,
                   State::kReqReceived, State::kRepSent, State::kEstablished});
  if (!slot) return slot.error();
  abandon(now, **slot, Cause::kLocal, deadline);
  return {};
}

void Engine::abandon(Time now, Slot& slot, Cause cause, Time deadline) {
  if (cause == Cause::kStale) table_.erase(Index::kRemoteQpn, slot);
  if (slot.state == State::kDreqSent) return;
  if (slot.state != State::kEstablished) return give_up(now, slot, cause);
  slot.closing = cause;
  slot.deadline = std::min(deadline, after(now, config_.patience));
  // The handshake's interval may be longer than the time that is left, and a lost DREQ would then
  // never be sent again. So shorten the interval until every retry fits.
  const auto sends = static_cast<std::uint8_t>(slot.req.max_cm_retries + 1);
  const Duration share = share_of(slot.deadline - now, sends);
  slot.interval = std::min(slot.interval, std::max(share, kShortestWait));
  send_and_await(now, slot, State::kDreqSent);
}

// Linux falls silent when its retries run out. We say so, since the peer may think us connected.
void Engine::give_up(Time now, Slot& slot, Cause cause) {
  if (awaits_apr(slot)) return end_proposal(slot, cause);
  if (slot.state == State::kDreqSent) {
    return finish(now, slot, slot.closing == Cause::kStale ? Cause::kStale : cause);
  }
  if (slot.state == State::kBackingOff || slot.state == State::kNeedsPath) return fail(slot, cause);
  // Linux finds the connection of a timeout REJ by the sender's ID (`cm_acquire_rejected_id`). A
  // peer that has had no answer from us does not know our ID, so it gets another reason.
  const bool timeout =
      slot.state == State::kReqSent || (slot.state == State::kRepSent && cause != Cause::kLocal);
  mad::Rej rej = rej_from(slot, timeout ? RejectReason::kTimeout : RejectReason::kConsumer);
  if (timeout) mad::set_ari(rej, config_.ca_guid);
  send(slot, slot.tid, rej);
  if (slot.state != State::kRepSent) return fail(slot, cause);
  finish(now, slot, cause);
}

Slot* Engine::find_rejected(const mad::Rej& rej) const {
  if (const auto guid = mad::ari_guid(rej); guid && rej.reason == RejectReason::kTimeout) {
    if (Slot* slot = table_.find(Index::kRemoteId, {*guid, rej.local_comm_id.value})) return slot;
  }
  return match(rej.remote_comm_id, rej.local_comm_id);
}

void Engine::on_rej(const Input& in, const mad::Rej& rej) {
  Slot* slot = find_rejected(rej);
  if (slot == nullptr) {
    ++counters_.unmatched;
  } else if (slot->state == State::kTimeWait) {
    ++counters_.unexpected;
  } else if (slot->state == State::kReqSent) {
    if (!recover(in, *slot, rej)) fail(*slot, Cause::kRejected, in.datagram.mad);
  } else {
    finish(in.now, *slot, Cause::kRejected, in.datagram.mad);
  }
}

void Engine::on_dreq(const Input& in, const mad::Dreq& dreq) {
  const mad::Drep drep{dreq.remote_comm_id, dreq.local_comm_id};
  Slot* slot = match(dreq.remote_comm_id, dreq.local_comm_id);
  // We may have rebooted or left TimeWait. The peer still needs its answer.
  if (slot == nullptr || !slot->knows_peer) return answer(in, drep);
  const bool undecided = slot->state == State::kReqReceived || slot->state == State::kRepReceived;
  if (undecided || dreq.remote_qpn != local_qpn(*slot)) {
    ++counters_.unexpected;
    return;
  }
  answer(in, drep);
  if (slot->state == State::kTimeWait) {
    ++counters_.duplicates;
    return;
  }
  // Only a peer that got our REP can disconnect, so the RTU was lost or overtaken.
  if (slot->state == State::kRepSent) establish(*slot);
  const bool crossed = slot->state == State::kDreqSent;
  finish(in.now, *slot, crossed ? slot->closing : Cause::kRemote, in.datagram.mad);
}

void Engine::on_drep(const Input& in, const mad::Drep& drep) {
  Slot* slot = match_or_count(drep.remote_comm_id, drep.local_comm_id);
  if (slot == nullptr) return;
  if (slot->state == State::kDreqSent) return finish(in.now, *slot, slot->closing, in.datagram.mad);
  ++(slot->state == State::kTimeWait ? counters_.duplicates : counters_.unexpected);
}

// For a connection that can have carried no data, and so needs no TimeWait.
void Engine::fail(Slot& slot, Cause cause, const mad::Mad& message) {
  emit(Event::Kind::kFailed, slot, cause, message);
  table_.release(slot);
}

void Engine::finish(Time now, Slot& slot, Cause cause, const mad::Mad& message) {
  if (slot.state == State::kReqReceived) return fail(slot, cause, message);
  const auto kind = was_established(slot.state) ? Event::Kind::kDisconnected : Event::Kind::kFailed;
  emit(kind, slot, cause, message);
  enter_time_wait(now, slot);
}

// The peer may use its QPN again at once. Its ID stays on file, so that a late REQ is not new.
void Engine::enter_time_wait(Time now, Slot& slot) {
  const std::uint8_t exponent =
      slot.role == Role::kPassive
          ? slot.req.primary.local_ack_timeout
          : mad::ack_timeout(slot.rep.target_ack_delay, slot.data_path.packet_lifetime);
  slot.state = State::kTimeWait;
  table_.erase(Index::kRemoteQpn, slot);
  table_.set_timer(slot, after(now, std::min(mad::timeout_of(exponent), config_.patience)));
}

}  // namespace fpgacm::cm
