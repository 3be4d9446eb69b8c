// Alternate paths on an established connection: the active side's LAP, and the passive side's APR.
#include <algorithm>

#include "cm/engine.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::cm {
namespace {

bool same_ends(const Path& a, const Path& b) {
  return a.local_lid == b.local_lid && a.remote_lid == b.remote_lid && a.sl == b.sl &&
         a.local_gid == b.local_gid && a.remote_gid == b.remote_gid;
}

// The umad device overwrites the upper half of the TID in each CM message that it sends.
bool same_transaction(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint32_t>(a) == static_cast<std::uint32_t>(b);
}

}  // namespace

mad::Lap Engine::lap_of(const Slot& slot, const Path& path) const {
  return {.local_comm_id = slot.local_id,
          .remote_comm_id = slot.remote_id,
          .remote_qpn = remote_qpn(slot),
          .remote_cm_response_timeout = slot.req.remote_cm_response_timeout,
          .alternate = mad::to_wire<mad::LapPath>(path, config_.ack_delay)};
}

Outcome<> Engine::propose_path(Time now, Handle connection, const Path& path, Time deadline) {
  const auto found = slot_for_call(connection, {State::kEstablished});
  if (!found) return found.error();
  Slot& slot = **found;
  if (slot.role != Role::kActive || slot.proposed) return Refusal{Refusal::Code::kWrongState};
  if (const auto fits = check_widths(lap_of(slot, path)); !fits) return fits;
  slot.proposed = path;
  slot.lap_tid = std::uint64_t{tid_high_} << 32U | random_.next();
  slot.deadline = std::min(deadline, after(now, config_.patience));
  send_and_await(now, slot, State::kEstablished);
  return {};
}

void Engine::on_apr(const Input& in, const mad::Apr& apr) {
  Slot* slot = match_or_count(apr.remote_comm_id, apr.local_comm_id);
  if (slot == nullptr) return;
  // An APR names no path, so only its TID tells it from a late answer to an earlier LAP.
  if (!awaits_apr(*slot) || !same_transaction(in.tid, slot->lap_tid)) {
    ++counters_.unexpected;
    return;
  }
  const bool loaded = apr.status == mad::AprStatus::kLoaded;
  if (loaded) slot->alternate = slot->proposed;
  end_proposal(*slot, loaded ? Cause::kNone : Cause::kRejected, in.datagram.mad);
}

void Engine::end_proposal(Slot& slot, Cause cause, const mad::Mad& message) {
  slot.proposed.reset();
  slot.deadline = kNever;
  table_.set_timer(slot, kNever);
  emit(Event::Kind::kPathAnswered, slot, cause, message);
}

void Engine::on_lap(const Input& in, const mad::Lap& lap) {
  const auto refuse = [&](mad::AprStatus status) {
    answer(in, mad::Apr{lap.remote_comm_id, lap.local_comm_id, 0, status});
  };
  Slot* slot = match(lap.remote_comm_id, lap.local_comm_id);
  if (slot == nullptr || slot->role != Role::kPassive) {
    return refuse(mad::AprStatus::kInvalidCommInstance);
  }
  if (slot->state == State::kRepSent) establish(*slot);  // The LAP has overtaken the RTU.
  if (slot->state != State::kEstablished) return refuse(mad::AprStatus::kInvalidCommInstance);
  if (lap.remote_qpn != local_qpn(*slot)) return refuse(mad::AprStatus::kQpnMismatch);
  if (slot->proposed) {
    ++counters_.duplicates;
    return answer(in, mad::Mra{slot->local_id, slot->remote_id, mad::Acknowledged::kLap,
                               config_.service_timeout});
  }
  // A LAP repeated after its APR is judged again, and loading a path twice does no harm.
  const Path path = mad::from_wire(lap.alternate, slot->data_path);
  if (same_ends(path, slot->data_path)) return refuse(mad::AprStatus::kSameAsCurrent);
  slot->proposed = path;
  slot->lap_tid = in.tid;
  emit(Event::Kind::kPathProposed, *slot, Cause::kNone, in.datagram.mad);
}

Outcome<> Engine::answer_path(Handle connection, mad::AprStatus status) {
  const auto found = slot_for_call(connection, {State::kEstablished});
  if (!found) return found.error();
  Slot& slot = **found;
  if (slot.role != Role::kPassive || !slot.proposed) return Refusal{Refusal::Code::kWrongState};
  if (status == mad::AprStatus::kLoaded) slot.alternate = slot.proposed;
  slot.proposed.reset();
  send(slot, slot.lap_tid, mad::Apr{slot.local_id, slot.remote_id, 0, status});
  return {};
}

}  // namespace fpgacm::cm
