#include "fpga_ref/exchange/responder.hpp"

#include <algorithm>

namespace fpgacm::ref {
namespace {

using StepEvent = ExchangeStep::Event;
using mad::ExchangeMessage;
using mad::ExchangeType;

bool is_timed(const ExchangeSlot& slot) {
  return slot.state != ExchangeSlot::State::kFree &&
         slot.state != ExchangeSlot::State::kEstablished;
}

/// A message of the same session as `other`, that describes no queue pair.
ExchangeMessage plain(ExchangeType type, const ExchangeMessage& other) {
  return {.type = type,
          .transaction_id = other.transaction_id,
          .service_id = other.service_id,
          .channel = other.channel};
}

}  // namespace

ExchangeStep ExchangeResponder::handle(const UdpAddress& from, Bytes datagram) {
  const auto message = mad::find_exchange_message(datagram);
  if (!message ||
      (message->version != mad::kExchangeVersion && message->type != ExchangeType::kOpen)) {
    ++counters_.dropped_malformed;
    return {};
  }
  received_ = *message;
  if (received_.type == ExchangeType::kOpen) return on_open(from);

  ExchangeSlot* slot = find_session();
  const State state = slot != nullptr ? slot->state : State::kFree;
  if (received_.type == ExchangeType::kClose) {
    // Also for a session that we do not know: we may have rebooted, or our answer was lost.
    ExchangeStep step = state != State::kFree ? release(*slot) : ExchangeStep{};
    step.send = reply(from, ExchangeType::kClosed);
    return step;
  }
  if (received_.type == ExchangeType::kClosed && state == State::kClosing) return release(*slot);
  if (received_.type == ExchangeType::kReady && state == State::kAccepted) {
    return data_arrived(index_of(*slot));
  }
  ++counters_.dropped_unexpected;
  return {};
}

ExchangeStep ExchangeResponder::on_open(const UdpAddress& from) {
  if (const auto fault = mad::find_fault(received_)) return turn_away(from, *fault);
  if (ExchangeSlot* slot = find_session()) return on_repeat(*slot, from);
  if (std::find(services_.begin(), services_.end(), received_.service_id) == services_.end()) {
    return turn_away(from, RejectReason::kInvalidServiceId);
  }
  if (ExchangeSlot* slot = find_host()) {
    // This host has a session already. It may have restarted, or this may be a delayed copy of an
    // old OPEN. So we name the session that we hold, and replace it only if an OPEN names it back.
    const std::uint64_t holder = slot->answer.message.transaction_id;
    if (received_.replaces == holder) return open(*slot, from);
    ExchangeDatagram in_use = reply(from, ExchangeType::kInUse);
    in_use.message.replaces = holder;
    return {.send = in_use};
  }
  ExchangeSlot* slot = find_free();
  return slot != nullptr ? open(*slot, from) : turn_away(from, RejectReason::kNoQp);
}

ExchangeStep ExchangeResponder::on_repeat(ExchangeSlot& slot, const UdpAddress& from) {
  ++counters_.repeats;
  if (slot.state == State::kOpened) return {};
  if (slot.state == State::kAccepted) slot.ticks_left = timers_.ready;
  return {.send = ExchangeDatagram{from, slot.answer.message}};
}

ExchangeStep ExchangeResponder::open(ExchangeSlot& slot, const UdpAddress& from) {
  const bool replaces = slot.state != State::kFree;
  ++(replaces ? counters_.replaced : counters_.opened);
  slot = {.answer = reply(from, ExchangeType::kAccept),
          .host = received_.gid,
          .ticks_left = timers_.decision,
          .state = State::kOpened};
  return {replaces ? StepEvent::kReplaced : StepEvent::kOpened, index_of(slot)};
}

ExchangeStep ExchangeResponder::turn_away(const UdpAddress& from, RejectReason reason) {
  ++counters_.refused;
  ExchangeDatagram refusal = reply(from, ExchangeType::kRefuse);
  refusal.message.reason = reason;
  return {.send = refusal};
}

ExchangeStep ExchangeResponder::release(ExchangeSlot& slot, RejectReason reason) {
  slot.state = State::kFree;
  slot.answer.message = plain(ExchangeType::kRefuse, slot.answer.message);
  slot.answer.message.reason = reason;
  return {StepEvent::kClosed, index_of(slot)};
}

ExchangeStep ExchangeResponder::accept(std::size_t slot, const ExchangeMessage& ours) {
  if (slot >= slots_.size() || slots_[slot].state != State::kOpened) return {};
  ExchangeMessage& answer = slots_[slot].answer.message;
  const ExchangeMessage session = answer;
  answer = ours;
  answer.type = ExchangeType::kAccept;
  answer.transaction_id = session.transaction_id;
  answer.service_id = session.service_id;
  answer.channel = session.channel;
  slots_[slot].state = State::kAccepted;
  slots_[slot].ticks_left = timers_.ready;
  return {.slot = slot, .send = slots_[slot].answer};
}

ExchangeStep ExchangeResponder::refuse(std::size_t slot, RejectReason reason, Bytes data) {
  if (slot >= slots_.size() || slots_[slot].state != State::kOpened) return {};
  ++counters_.refused;
  ExchangeStep step = release(slots_[slot], reason);
  auto& area = slots_[slot].answer.message.private_data;
  std::copy_n(data.begin(), std::min(data.size(), area.size()), area.begin());
  step.send = slots_[slot].answer;
  return step;
}

ExchangeStep ExchangeResponder::data_arrived(std::size_t slot) {
  if (slot >= slots_.size() || slots_[slot].state != State::kAccepted) return {};
  slots_[slot].state = State::kEstablished;
  return {StepEvent::kEstablished, slot};
}

ExchangeStep ExchangeResponder::close(std::size_t slot) {
  if (slot >= slots_.size()) return {};
  ExchangeSlot& closing = slots_[slot];
  if (closing.state != State::kAccepted && closing.state != State::kEstablished) {
    return refuse(slot, RejectReason::kConsumer);
  }
  closing.state = State::kClosing;
  closing.ticks_left = timers_.close;
  closing.retries_left = timers_.close_retries;
  closing.answer.message = plain(ExchangeType::kClose, closing.answer.message);
  return {.slot = slot, .send = closing.answer};
}

void ExchangeResponder::tick(Ticks elapsed) {
  for (ExchangeSlot& slot : slots_) slot.ticks_left -= std::min(elapsed, slot.ticks_left);
}

std::optional<ExchangeStep> ExchangeResponder::poll_timer() {
  for (ExchangeSlot& slot : slots_) {
    if (!is_timed(slot) || slot.ticks_left > 0) continue;
    if (slot.state == State::kOpened) return refuse(index_of(slot), RejectReason::kTimeout);
    if (slot.state == State::kAccepted) return data_arrived(index_of(slot));
    if (slot.retries_left == 0) return release(slot);
    --slot.retries_left;
    slot.ticks_left = timers_.close;
    return ExchangeStep{.slot = index_of(slot), .send = slot.answer};
  }
  return std::nullopt;
}

Ticks ExchangeResponder::ticks_until_due() const {
  Ticks due = kNeverDue;
  for (const ExchangeSlot& slot : slots_) {
    if (is_timed(slot)) due = std::min(due, slot.ticks_left);
  }
  return due;
}

ExchangeDatagram ExchangeResponder::reply(const UdpAddress& to, ExchangeType type) const {
  return {to, plain(type, received_)};
}

ExchangeSlot* ExchangeResponder::find_session() const {
  for (ExchangeSlot& slot : slots_) {
    if (slot.answer.message.transaction_id == received_.transaction_id) return &slot;
  }
  return nullptr;
}

ExchangeSlot* ExchangeResponder::find_host() const {
  for (ExchangeSlot& slot : slots_) {
    const ExchangeMessage& held = slot.answer.message;
    if (slot.state != State::kFree && slot.host == received_.gid &&
        held.service_id == received_.service_id && held.channel == received_.channel) {
      return &slot;
    }
  }
  return nullptr;
}

// Slots are used in turn, so that a closed session is remembered for as long as possible.
ExchangeSlot* ExchangeResponder::find_free() {
  for (std::size_t tried = 0; tried < slots_.size(); ++tried) {
    ExchangeSlot& slot = slots_[next_slot_];
    if (++next_slot_ == slots_.size()) next_slot_ = 0;
    if (slot.state == State::kFree) return &slot;
  }
  return nullptr;
}

std::size_t ExchangeResponder::index_of(const ExchangeSlot& slot) const {
  return static_cast<std::size_t>(&slot - slots_.data());
}

}  // namespace fpgacm::ref
