#include "fpga_ref/responder/responder.hpp"

#include <algorithm>

#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::ref {
namespace {

constexpr std::uint8_t bit_of(EventKind kind) {
  return static_cast<std::uint8_t>(1U << static_cast<unsigned>(kind));
}

EventKind take_oldest_event(Slot& slot) {
  EventKind kind = EventKind::kClosed;
  if ((slot.events & bit_of(EventKind::kEstablished)) != 0) kind = EventKind::kEstablished;
  if ((slot.events & bit_of(EventKind::kOpened)) != 0) kind = EventKind::kOpened;
  slot.events ^= bit_of(kind);
  return kind;
}

bool is_free(const Slot& slot) { return slot.state == State::kFree; }

// A peer that has rebooted may use the same ID again, but hardly the same QPN and PSN too.
bool is_repeat(const Request& req, const Slot* same_id) {
  return same_id != nullptr && same_id->peer.qpn == req.qpn &&
         same_id->peer.starting_psn == req.starting_psn;
}

// A peer gives an ID or a QPN to one connection at a time. So a new REQ that uses either shows that
// the peer has lost the connection that had it. Linux's `cm_match_req` judges a QPN in this way.
bool replaces(const Request& req, const Slot& slot) {
  return !is_free(slot) && slot.peer.ca_guid == req.ca_guid &&
         (slot.peer.comm_id == req.comm_id || slot.peer.qpn == req.qpn);
}

template <class Test>
Slot* first_where(std::span<Slot> slots, Test test) {
  for (Slot& slot : slots) {
    if (test(slot)) return &slot;
  }
  return nullptr;
}

}  // namespace

Responder::Responder(const Config& config, std::span<Slot> slots)
    : config_(config), slots_(slots), random_(config.seed) {
  // Only these members of a free slot are ever read. `open` sets the rest.
  for (Slot& slot : slots_) {
    slot.state = State::kFree;
    slot.timer = Timer::kStop;
    slot.send = Send::kNothing;
    slot.events = 0;
  }
}

// Messages in. The `gnu::` attributes here only make the firmware smaller.

void Responder::handle(const mad::Datagram& datagram) {
  if (!drained()) {
    ++counters_.dropped_busy;
    return;
  }
  received_ = datagram;
  take_received(/*may_park=*/true);
}

void Responder::take_received(bool may_park) {
  using enum mad::CmAttribute;
  Heard heard;
  if (!hear(config_, received_, heard)) {
    ++counters_.dropped_malformed;
    return;
  }
  Slot* const slot = find(heard.our_id, heard.request.comm_id);
  switch (heard.attribute) {
    case kReq: on_req(heard, may_park); break;
    case kMra: on_mra(heard, slot); break;
    case kRej: on_rej(heard, slot); break;
    case kDreq: on_dreq(heard, slot); break;
    case kRtu: deliver(slot, Input::kRtu, sizeof(mad::Rtu::private_data)); break;
    case kDrep: deliver(slot, Input::kDrep, sizeof(mad::Drep::private_data)); break;
    case kLap: deliver(slot, Input::kLap, sizeof(mad::Lap::private_data)); break;
    default: ++counters_.dropped_unsupported;
  }
}

[[gnu::always_inline]] inline void Responder::on_req(Heard& req, bool may_park) {
  using Reason = RejectReason;
  req.request.service = static_cast<std::uint8_t>(service_index(req.service));
  Slot* const same_id = find(req.request.ca_guid, req.request.comm_id);
  switch (classify(req, same_id)) {
    case ReqKind::kMalformed: ++counters_.dropped_malformed; break;
    case ReqKind::kParked: ++counters_.dropped_unexpected; break;
    case ReqKind::kRepeat: deliver(same_id, Input::kRepeatedReq, 0); break;
    case ReqKind::kWrongService:
      reject(Reason::kInvalidServiceId, counters_.rejected_service);
      break;
    case ReqKind::kWrongQpType:
      reject(Reason::kInvalidTransportType, counters_.rejected_qp_type);
      break;
    case ReqKind::kWrongQpn: reject(Reason::kUnsupportedRequest, counters_.rejected_qpn); break;
    case ReqKind::kWrongMtu: reject(Reason::kInvalidMtu, counters_.rejected_mtu); break;
    case ReqKind::kStale:
      close_stale(req.request);
      reject(Reason::kStaleConnection, counters_.rejected_stale);
      break;
    case ReqKind::kNew: admit(req, may_park); break;
  }
}

[[gnu::always_inline]] inline Responder::ReqKind Responder::classify(const Heard& heard,
                                                                     const Slot* same_id) const {
  const Request& req = heard.request;
  if (req.comm_id == CommId{}) return ReqKind::kMalformed;
  if (is_parked(req.ca_guid, req.comm_id)) return ReqKind::kParked;
  if (is_repeat(req, same_id)) return ReqKind::kRepeat;

  if (!listening_ || req.service == config_.services.size()) return ReqKind::kWrongService;
  if ((config_.qp_types & mask_of(req.type)) == 0) return ReqKind::kWrongQpType;
  if (!mad::is_data_qp(req.qpn)) return ReqKind::kWrongQpn;
  if (req.path.mtu == Mtu{} || req.path.mtu > config_.mtu) return ReqKind::kWrongMtu;

  // This test must come last. Say that we reject a REQ for its MTU, and the peer connects with a
  // lower one and the same QPN. A delayed copy of the first REQ then looks stale, and would close
  // the good connection. In this order it is only rejected for its MTU again.
  const auto is_replaced = [&](const Slot& slot) { return replaces(req, slot); };
  return first_where(slots_, is_replaced) != nullptr ? ReqKind::kStale : ReqKind::kNew;
}

[[gnu::always_inline]] inline void Responder::close_stale(const Request& req) {
  for (Slot& slot : slots_) {
    if (replaces(req, slot)) deliver(&slot, Input::kStaleReq, 0);
  }
}

// If a REQ is parked, the next free slot is kept for it.
[[gnu::always_inline]] inline void Responder::admit(const Heard& req, bool may_park) {
  const bool first_in_line = parked_.comm_id == CommId{};
  const int promised = first_in_line ? 0 : 1;
  if (std::count_if(slots_.begin(), slots_.end(), is_free) > promised) {
    open(*find_free(), req);
  } else if (may_park && first_in_line) {
    park(req.request);
  } else {
    reject(RejectReason::kNoQp, counters_.rejected_full);
  }
}

[[gnu::always_inline]] inline void Responder::open(Slot& slot, const Heard& req) {
  slot.peer = req.request;
  slot.comm_id = random_.comm_id();
  slot.starting_psn = random_.psn();
  slot.reason = {};
  slot.private_data_size = 0;
  const Bytes private_data = Bytes{received_.mad}.last(sizeof(mad::Req::private_data));
  deliver(&slot, Input::kReq, mad::consumer_data(req.service, private_data).size());
}

// Every slot is held, perhaps by a peer that has died. So the REQ waits while we send each peer its
// REP again. A live peer repeats its RTU (Linux's `cm_dup_rep_handler`); a dead one loses its slot.
[[gnu::always_inline]] inline void Responder::park(const Request& req) {
  parked_.datagram = received_;
  parked_.ca_guid = req.ca_guid;
  parked_.comm_id = req.comm_id;
  ++counters_.probes;
  for (Slot& slot : slots_) {
    if (slot.timer != Timer::kProbe) apply(slot, Input::kProbe);
  }
}

void Responder::reject(RejectReason reason, std::uint32_t& counter) {
  reply_ = {Send::kRefusal, reason};
  ++counter;
}

[[gnu::always_inline]] inline void Responder::on_mra(const Heard& mra, Slot* slot) {
  if (mra.acknowledged != mad::Acknowledged::kRep) {
    ++counters_.dropped_unexpected;
    return;
  }
  if (!deliver(slot, Input::kMra, 0) || slot->timer != Timer::kService) return;
  // The peer asks for more time, so we never wait less than before. The first wait also allows for
  // the trip across the network, as in Linux's `cm_mra_handler`.
  const std::uint8_t cap = config_.max_service_timeout;
  slot->timeout = std::max(std::min(mra.service_timeout, cap), slot->peer.response_timeout);
  slot->ticks_left = ticks_of(slot->timeout, config_.tick_ns) +
                     ticks_of(std::min(slot->peer.ack_timeout, cap), config_.tick_ns);
}

[[gnu::always_inline]] inline void Responder::on_rej(const Heard& rej, Slot* slot) {
  // A peer that gives up before our REP reaches it does not know our ID. It sends its CA GUID
  // instead, and we look it up by that, as Linux's `cm_acquire_rejected_id` does.
  if (slot == nullptr && rej.ari_length >= sizeof(Guid) && rej.reason == RejectReason::kTimeout) {
    if (is_parked(rej.ari_guid, rej.request.comm_id)) {
      parked_.comm_id = {};
      return;
    }
    slot = find(rej.ari_guid, rej.request.comm_id);
  }
  if (deliver(slot, Input::kRej, sizeof(mad::Rej::private_data))) slot->reason = rej.reason;
}

[[gnu::always_inline]] inline void Responder::on_dreq(const Heard& dreq, Slot* slot) {
  if (slot == nullptr) {
    // Our DREP was lost, or we have restarted. Either way the peer waits for one, so it gets one,
    // as from Linux's `cm_dreq_handler`.
    reply_.send = Send::kDrep;
  } else if (dreq.our_qpn != qpn_of(*slot)) {
    ++counters_.dropped_wrong_qpn;
  } else {
    apply(*slot, Input::kRtu);  // Only a peer that got our REP can disconnect.
    deliver(slot, Input::kDreq, sizeof(mad::Dreq::private_data));
  }
}

// The table.

bool Responder::deliver(Slot* slot, Input input, std::size_t private_data_size) {
  const Transition* row = slot != nullptr ? apply(*slot, input) : nullptr;
  if (row == nullptr) {
    ++(slot != nullptr ? counters_.dropped_unexpected : counters_.dropped_unknown);
    return false;
  }
  carrier_ = {slot, row->event, private_data_size};
  return true;
}

const Transition* Responder::apply(Slot& slot, Input input) {
  const Transition* row = find_transition(slot.state, input);
  if (row == nullptr) return nullptr;
  slot.state = row->next;
  slot.send = row->send;
  if (row->send == Send::kDrep || row->send == Send::kApr) {
    // These answer the message in hand, with its TID and by its path.
    reply_.send = row->send;
    slot.send = Send::kNothing;
  }
  if (row->timer != Timer::kKeep) set_timer(slot, row->timer);
  if (row->event != EventKind::kNone) raise(slot, *row);
  return row;
}

void Responder::set_timer(Slot& slot, Timer timer) const {
  slot.timer = timer;
  if (timer == Timer::kResponse) {
    slot.timeout = slot.peer.response_timeout;
    slot.retries_left = slot.peer.max_retries;
  } else if (timer == Timer::kProbe) {
    slot.timeout = config_.probe_timeout;
    slot.retries_left = config_.probe_retries;
  }
  slot.ticks_left = ticks_of(slot.timeout, config_.tick_ns);
}

void Responder::raise(Slot& slot, const Transition& row) {
  slot.events |= bit_of(row.event);
  slot.cause = row.cause;
  if (row.event == EventKind::kOpened) ++counters_.opened;
  if (row.event == EventKind::kEstablished) ++counters_.established;
  if (row.event == EventKind::kClosed) ++counters_.closed;
}

// Time.

void Responder::tick(Ticks elapsed) {
  for (Slot& slot : slots_) {
    if (slot.timer == Timer::kStop) continue;
    if (elapsed < slot.ticks_left) {
      slot.ticks_left -= elapsed;
    } else if (slot.retries_left == 0) {
      apply(slot, Input::kLastTimeout);
    } else {
      --slot.retries_left;
      ++counters_.retransmitted;
      slot.ticks_left = ticks_of(slot.timeout, config_.tick_ns);
      apply(slot, Input::kTimeout);
    }
  }
  if (parked_is_due() && drained()) {
    received_ = parked_.datagram;
    parked_.comm_id = {};
    take_received(/*may_park=*/false);
  }
}

Ticks Responder::ticks_until_due() const {
  if (!drained() || parked_is_due()) return 0;
  Ticks soonest = kNeverDue;
  for (const Slot& slot : slots_) {
    if (slot.timer != Timer::kStop) soonest = std::min(soonest, slot.ticks_left);
  }
  return soonest;
}

bool Responder::parked_is_due() const {
  const auto is_probed = [](const Slot& slot) { return slot.timer == Timer::kProbe; };
  return parked_.comm_id != CommId{} &&
         (find_free() != nullptr || first_where(slots_, is_probed) == nullptr);
}

// The owner's calls.

void Responder::data_arrived(std::size_t slot) {
  if (slot < slots_.size()) apply(slots_[slot], Input::kData);
}

bool Responder::disconnect(std::size_t slot) {
  if (refuse(slot)) return true;
  return slot < slots_.size() && apply(slots_[slot], Input::kDisconnect) != nullptr;
}

bool Responder::abandon(std::size_t slot) {
  return slot < slots_.size() && apply(slots_[slot], Input::kAbandon) != nullptr;
}

bool Responder::set_private_data(std::size_t slot, Bytes data) {
  return lend(slot, data, kMaxRepData);
}

bool Responder::refuse(std::size_t slot, RejectReason reason, Bytes data) {
  if (!lend(slot, data, kMaxRefusalData)) return false;
  slots_[slot].reason = reason;
  apply(slots_[slot], Input::kRefuse);
  return true;
}

bool Responder::lend(std::size_t slot, Bytes data, std::size_t limit) {
  if (slot >= slots_.size() || slots_[slot].state != State::kOpened || data.size() > limit) {
    return false;
  }
  slots_[slot].private_data = data.data();
  slots_[slot].private_data_size = static_cast<std::uint8_t>(data.size());
  return true;
}

// Outputs.

std::optional<Event> Responder::poll_event() {
  std::optional<Event> event;
  Slot* slot = first_where(slots_, [](const Slot& each) { return each.events != 0; });
  if (slot == nullptr) return event;

  event.emplace();
  event->kind = take_oldest_event(*slot);
  event->slot = index_of(*slot);
  event->service = config_.services[slot->peer.service];
  event->peer_ca_guid = slot->peer.ca_guid;
  set_qp_attributes(*slot, qpn_of(*slot), event->qp);
  if (event->kind == EventKind::kClosed) {
    event->cause = slot->cause;
    event->reason = slot->reason;
  }
  if (carrier_.slot == slot && carrier_.kind == event->kind) {
    event->private_data = Bytes{received_.mad}.last(carrier_.size);
    carrier_ = {};
  }
  return event;
}

std::optional<mad::Datagram> Responder::poll_transmit() {
  std::optional<mad::Datagram> out;
  if (reply_.send != Send::kNothing) {
    write_reply(config_, reply_, received_, out.emplace());
    reply_ = {};
    return out;
  }
  for (Slot& slot : slots_) {
    if (slot.state == State::kOpened && slot.events == 0) apply(slot, Input::kAccept);
    if (slot.send == Send::kNothing) continue;
    write_message(config_, slot, qpn_of(slot), out.emplace());
    slot.send = Send::kNothing;
    break;
  }
  return out;
}

bool Responder::drained() const {
  const auto has_output = [](const Slot& slot) {
    return slot.events != 0 || slot.send != Send::kNothing || slot.state == State::kOpened;
  };
  return reply_.send == Send::kNothing && first_where(slots_, has_output) == nullptr;
}

bool Responder::idle() const {
  const auto is_used = [](const Slot& slot) { return !is_free(slot); };
  return first_where(slots_, is_used) == nullptr && ticks_until_due() == kNeverDue;
}

// Look-ups.

bool Responder::knows(const mad::Datagram& datagram) const {
  Heard heard;
  if (!hear(config_, datagram, heard) || heard.attribute == mad::CmAttribute::kReq) return false;
  const CommId theirs = heard.request.comm_id;
  if (find(heard.our_id, theirs) != nullptr) return true;
  return heard.attribute == mad::CmAttribute::kRej && heard.reason == RejectReason::kTimeout &&
         (is_parked(heard.ari_guid, theirs) || find(heard.ari_guid, theirs) != nullptr);
}

Slot* Responder::find(CommId ours, CommId theirs) const {
  return first_where(slots_, [&](const Slot& slot) {
    return !is_free(slot) && slot.comm_id == ours && slot.peer.comm_id == theirs;
  });
}

Slot* Responder::find(Guid ca_guid, CommId theirs) const {
  return first_where(slots_, [&](const Slot& slot) {
    return !is_free(slot) && slot.peer.ca_guid == ca_guid && slot.peer.comm_id == theirs;
  });
}

Slot* Responder::find_free() const { return first_where(slots_, is_free); }

bool Responder::is_parked(Guid ca_guid, CommId theirs) const {
  return theirs != CommId{} && parked_.comm_id == theirs && parked_.ca_guid == ca_guid;
}

std::size_t Responder::service_index(ServiceId service) const {
  std::size_t index = 0;
  while (index < config_.services.size() && config_.services[index] != service) ++index;
  return index;
}

std::size_t Responder::index_of(const Slot& slot) const {
  return static_cast<std::size_t>(&slot - slots_.data());
}

Qpn Responder::qpn_of(const Slot& slot) const {
  return Qpn{config_.first_qpn.value + static_cast<std::uint32_t>(index_of(slot))};
}

std::optional<std::size_t> Responder::slot_of(Qpn qpn) const {
  const std::size_t index = qpn.value - config_.first_qpn.value;
  if (index >= slots_.size() || is_free(slots_[index])) return std::nullopt;
  return index;
}

}  // namespace fpgacm::ref
