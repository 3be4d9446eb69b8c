// What both sides share: dispatch, timers, MRA and the queues.
#include "cm/engine.hpp"

#include <algorithm>

#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "mad/roles.hpp"

namespace fpgacm::cm {
namespace {

bool has_rep(const Slot& slot) { return slot.knows_peer && slot.state != State::kReqReceived; }

}  // namespace

Engine::Engine(const Config& config, const Storage& storage)
    : config_(config),
      random_(config.seed),
      tid_high_(random_.next()),
      table_(storage.slots, storage.links, random_.next()),
      next_id_(config.ids.draw(random_)),
      outbox_(storage.outbox),
      events_(storage.events),
      services_(storage.services) {}

void Engine::handle_datagram(Time now, const mad::Datagram& datagram) {
  using mad::CmAttribute;
  using mad::decode_cm;
  ++counters_.received;
  const mad::Mad& mad = datagram.mad;
  const mad::Header header = mad::header_of(mad);
  if (!mad::is_cm_message(header)) {
    ++counters_.malformed;
    return;
  }
  // With no room for its events, drop the message: the peer will send it again, but nothing would
  // bring back a lost event.
  if (events_.room() < kBurst) {
    ++counters_.overflow;
    return;
  }
  const Input in{now, header.tid, datagram};
  switch (mad::cm_attribute(header)) {
    case CmAttribute::kReq: return on_req(in, decode_cm<mad::Req>(mad));
    case CmAttribute::kMra: return on_mra(in, decode_cm<mad::Mra>(mad));
    case CmAttribute::kRej: return on_rej(in, decode_cm<mad::Rej>(mad));
    case CmAttribute::kRep: return on_rep(in, decode_cm<mad::Rep>(mad));
    case CmAttribute::kRtu: return on_rtu(in, decode_cm<mad::Rtu>(mad));
    case CmAttribute::kDreq: return on_dreq(in, decode_cm<mad::Dreq>(mad));
    case CmAttribute::kDrep: return on_drep(in, decode_cm<mad::Drep>(mad));
    case CmAttribute::kLap: return on_lap(in, decode_cm<mad::Lap>(mad));
    case CmAttribute::kApr: return on_apr(in, decode_cm<mad::Apr>(mad));
    default: ++counters_.malformed;
  }
}

void Engine::handle_timeout(Time now) {
  while (events_.room() >= kBurst && outbox_.room() >= kBurst) {
    Slot* slot = table_.pop_due(now);
    if (slot == nullptr) return;
    on_timer(now, *slot);
  }
}

void Engine::on_timer(Time now, Slot& slot) {
  if (slot.state == State::kTimeWait) return table_.release(slot);
  if (now >= slot.deadline) return give_up(now, slot, Cause::kDeadline);
  if (slot.state == State::kBackingOff) return send_new_req(now, slot);
  if (!slot.persist || slot.state != State::kReqSent) {
    if (slot.retries_left == 0) return give_up(now, slot, Cause::kNoAnswer);
    --slot.retries_left;
  }
  ++counters_.resent;
  send_awaited(slot);
  arm(now, slot, slot.wait);
}

void Engine::send_and_await(Time now, Slot& slot, State state) {
  slot.state = state;
  slot.retries_left = slot.req.max_cm_retries;
  slot.wait = slot.interval;
  slot.mra_received = false;
  send_awaited(slot);
  arm(now, slot, slot.wait);
}

void Engine::send_awaited(const Slot& slot) {
  if (slot.state == State::kReqSent) return send(slot, slot.tid, slot.req);
  if (slot.state == State::kRepSent) return send(slot, slot.tid, slot.rep);
  if (awaits_apr(slot)) return send(slot, slot.lap_tid, lap_of(slot, *slot.proposed));
  // We are not told when the adapter migrates, so every second DREQ tries the other path.
  const bool by_alternate =
      slot.alternate && (slot.req.max_cm_retries - slot.retries_left) % 2 == 1;
  send(mad::Datagram{by_alternate ? *slot.alternate : slot.cm_path, slot.cm_qp, slot.cm_qkey},
       own_tid(slot), mad::Dreq{slot.local_id, slot.remote_id, remote_qpn(slot)});
}

void Engine::arm(Time now, Slot& slot, Duration wait) {
  table_.set_timer(slot, std::min(after(now, wait), slot.deadline));
}

void Engine::on_mra(const Input& in, const mad::Mra& mra) {
  Slot* slot = match_or_count(mra.remote_comm_id, mra.local_comm_id);
  if (slot == nullptr) return;
  const auto of = mra.message_acknowledged;
  const bool awaited = (slot->state == State::kReqSent && of == mad::Acknowledged::kReq) ||
                       (slot->state == State::kRepSent && of == mad::Acknowledged::kRep) ||
                       (awaits_apr(*slot) && of == mad::Acknowledged::kLap);
  // Only the first MRA counts, as in Linux's `cm_mra_handler`, or a peer could hold us for ever.
  if (!awaited || slot->mra_received) {
    ++counters_.unexpected;
    return;
  }
  slot->mra_received = true;
  const Duration asked =
      mad::timeout_of(mra.service_timeout) + mad::timeout_of(slot->data_path.packet_lifetime + 1U);
  slot->wait = std::max(asked, slot->interval);
  arm(in.now, *slot, slot->wait);
}

Outcome<> Engine::ask_for_time(Handle connection) {
  const auto slot = slot_for_call(connection, {State::kReqReceived, State::kRepReceived});
  if (!slot) return slot.error();
  send_mra(**slot);
  return {};
}

void Engine::send_mra(Slot& slot) {
  slot.mra_sent = true;
  const auto of = slot.role == Role::kPassive ? mad::Acknowledged::kReq : mad::Acknowledged::kRep;
  send(slot, slot.tid, mad::Mra{slot.local_id, slot.remote_id, of, config_.service_timeout});
}

void Engine::establish(Slot& slot, const mad::Mad& message) {
  slot.state = State::kEstablished;
  slot.deadline = kNever;
  table_.set_timer(slot, kNever);
  emit(Event::Kind::kEstablished, slot, Cause::kNone, message);
}

void Engine::assign_local_id(Slot& slot) {
  CommId id = next_id_;
  // IDs repeat once the range is used up, and a connection can live that long.
  while (table_.find(Index::kLocalId, {Guid{}, id.value}) != nullptr) {
    id = config_.ids.draw(random_);
  }
  slot.local_id = id;
  table_.insert(Index::kLocalId, slot);
  next_id_ = config_.ids.draw(random_);
  table_.prefetch(Index::kLocalId, {Guid{}, next_id_.value});
}

void Engine::learn_peer(Slot& slot, CommId remote_id) {
  slot.remote_id = remote_id;
  slot.knows_peer = true;
  table_.insert(Index::kRemoteId, slot);
  table_.insert(Index::kRemoteQpn, slot);
}

Slot* Engine::match(CommId local_id, CommId remote_id) const {
  Slot* slot = table_.find(Index::kLocalId, {Guid{}, local_id.value});
  return slot != nullptr && (!slot->knows_peer || slot->remote_id == remote_id) ? slot : nullptr;
}

Slot* Engine::match_or_count(CommId local_id, CommId remote_id) {
  Slot* slot = match(local_id, remote_id);
  if (slot == nullptr) ++counters_.unmatched;
  return slot;
}

Outcome<Slot*> Engine::slot_for_call(Handle connection, std::initializer_list<State> states) const {
  Slot* slot = table_.find(connection);
  if (slot == nullptr || std::find(states.begin(), states.end(), slot->state) == states.end()) {
    return Refusal{Refusal::Code::kWrongState};
  }
  if (events_.room() == 0) return Refusal{Refusal::Code::kUndrained};
  return slot;
}

void Engine::emit(Event::Kind kind, const Slot& slot, Cause cause, const mad::Mad& message) {
  events_.push({kind, table_.handle_of(slot), cause, slot.data_path.remote_gid, message});
}

void Engine::enqueue(const mad::Datagram& datagram) {
  ++(outbox_.push(datagram) ? counters_.sent : counters_.overflow);
}

State Engine::state(Handle connection) const {
  const Slot* slot = table_.find(connection);
  return slot != nullptr ? slot->state : State::kIdle;
}

std::optional<QpAttributes> Engine::attributes(Handle connection) const {
  const Slot* slot = table_.find(connection);
  if (slot == nullptr || !has_rep(*slot)) return std::nullopt;
  QpAttributes qp = mad::qp_attributes(slot->role, slot->req, slot->rep, slot->data_path);
  if (mad::has_rnr_timer(qp)) qp.min_rnr_timer = slot->min_rnr_timer;
  if (qp.type == QpType::kXrc && qp.role == Role::kActive) qp.retry_cnt = slot->retry_count;
  if (slot->alternate) mad::set_alternate(qp, *slot->alternate, slot->rep);
  return qp;
}

std::optional<QpAttributes> Engine::remote_attributes(Handle connection) const {
  const Slot* slot = table_.find(connection);
  if (slot == nullptr || !has_rep(*slot)) return std::nullopt;
  Path path = slot->data_path.reversed();
  path.pkey = slot->req.pkey;
  // Two limited members of a partition cannot talk. So if we are one, the peer is a full member.
  if (!mad::is_full_member(slot->data_path.pkey)) path.pkey.value |= mad::kFullMember;
  QpAttributes qp = mad::qp_attributes(other(slot->role), slot->req, slot->rep, path);
  if (slot->alternate) mad::set_alternate(qp, slot->alternate->reversed(), slot->rep);
  return qp;
}

}  // namespace fpgacm::cm
