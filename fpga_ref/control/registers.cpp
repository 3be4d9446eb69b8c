#include "fpga_ref/control/registers.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "fpga_ref/data/rules.hpp"
#include "mad/ecn.hpp"

namespace fpgacm::ref {
namespace {

constexpr std::array kServices{kControlService, kControlIpService};

bool takes_data(const Slot& slot) { return slot.state != State::kDreqSent; }

}  // namespace

Config Registers::cm_config(const Config& device, std::size_t device_slots) {
  Config cm = device;
  cm.services = kServices;
  cm.seed = device.seed ^ kControlService.value;  // So that its IDs are not the device's.
  cm.first_qpn = Qpn{device.first_qpn.value + static_cast<std::uint32_t>(device_slots)};
  cm.qp_types = mask_of(QpType::kRc);
  cm.responder_resources = 1;
  cm.initiator_depth = 0;
  return cm;
}

const char* Registers::find_fault(const Config& cm, const RegisterConfig& config,
                                  std::size_t slots) {
  const RegisterWindow& window = config.window;
  if (window.word_shift > kMostWordShift) return "words: 1 to 8 bytes";
  if (window.read_shift < window.word_shift || window.read_shift > kMostReadShift)
    return "longest READ: a word to 64 KiB";
  if (window.size == 0 || (window.size & ((1U << window.word_shift) - 1)) != 0)
    return "window: whole words";
  return ref::find_fault(cm, slots);
}

Registers::Registers(const Config& cm, const RegisterConfig& config, const Storage& storage)
    : responder_(cm, storage.slots), config_(config), storage_(storage) {
  for (RegisterChannel& channel : storage_.channels) channel = {};
}

// Inputs.

bool Registers::handle(const mad::Packet& packet) {
  access_.reset();  // Nobody polled it, and its packet may be gone.
  if (const std::optional<mad::Datagram> datagram = mad::datagram_of(packet))
    return take_mad(*datagram);
  const std::optional<std::size_t> slot = responder_.slot_of(packet.bth.destination_qp);
  if (slot) take_data(*slot, packet);
  return slot.has_value();
}

bool Registers::take_mad(const mad::Datagram& datagram) {
  if (config_.key && lacks_key(datagram, *config_.key)) {
    ++counters_.wrong_keys;
    outgoing_ = key_refusal_of(datagram);
    refusal_waits_ = true;
    return true;
  }
  if (!request_for_registers(datagram) && !responder_.knows(datagram)) return false;
  responder_.handle(datagram);
  return true;
}

void Registers::take_data(std::size_t slot, const mad::Packet& packet) {
  RegisterChannel& channel = storage_.channels[slot];
  const Slot& connection = storage_.slots[slot];
  if (!channel.is_open || !takes_data(connection) || bus_is_busy_) return;
  if (!is_from_peer(connection.peer.path, packet.path) ||
      mad::service_of(packet.bth.opcode) != mad::Service::kRc ||
      mad::is_response(mad::operation_of(packet.bth.opcode))) {
    return;
  }
  const bool had_failed = channel.qp.has_failed();
  access_ = channel.qp.handle(packet);
  at_bus_ = &channel;
  if (channel.qp.has_begun()) responder_.data_arrived(slot);
  if (!had_failed) note_failure(channel);
  if (!access_ || config_.memory == nullptr) return;
  const BusAccess access = *poll_access();
  std::uint8_t* const place = config_.memory + access.address;
  std::copy(access.write.begin(), access.write.end(), place);
  std::copy_n(place, access.read.size(), access.read.begin());
  finish();
}

// The DREQ waits: if the NAK is lost, the host asks again and still learns why it failed.
void Registers::note_failure(RegisterChannel& channel) {
  if (!channel.qp.has_failed()) return;
  ++counters_.errors;
  counters_.fault_address = channel.qp.fault_address();
  const Config& cm = responder_.config();
  channel.until_close = ticks_of(cm.max_response_timeout, cm.tick_ns);
}

void Registers::tick(Ticks elapsed) {
  responder_.tick(elapsed);
  for (std::size_t slot = 0; slot < storage_.channels.size(); ++slot) {
    Ticks& left = storage_.channels[slot].until_close;
    if (left == kNeverDue) continue;
    left = elapsed < left ? left - elapsed : kNeverDue;
    if (left == kNeverDue) responder_.disconnect(slot);
  }
}

void Registers::shut_down() {
  responder_.stop_listening();
  for (std::size_t slot = 0; slot < storage_.slots.size(); ++slot) responder_.disconnect(slot);
}

// Outputs.

std::optional<Event> Registers::poll_event() {
  std::optional<Event> event = responder_.poll_event();
  if (!event || event->kind == EventKind::kEstablished) return event;
  RegisterChannel& channel = storage_.channels[event->slot];
  channel = {};
  if (at_bus_ == &channel) {
    access_.reset();
    at_bus_ = nullptr;
  }
  if (event->kind == EventKind::kOpened) open(event->slot);
  return event;
}

void Registers::open(std::size_t slot) {
  RegisterChannel& channel = storage_.channels[slot];
  const std::size_t longest = std::size_t{1} << config_.window.read_shift;
  channel.qp.start(storage_.slots[slot], config_.window, {storage_.kept + slot * longest, longest});
  channel.record = window_record(config_.window, rkey_of(storage_.slots[slot]));
  channel.is_open = responder_.set_private_data(slot, channel.record);
}

std::optional<BusAccess> Registers::poll_access() {
  if (access_) bus_is_busy_ = true;
  return std::exchange(access_, std::nullopt);
}

void Registers::finish(std::optional<std::uint64_t> bus_error) {
  if (!std::exchange(bus_is_busy_, false) || at_bus_ == nullptr) return;
  at_bus_->qp.finish(bus_error);
  note_failure(*at_bus_);
}

// An ACK leaves ahead of a DREQ, which would have the host report finished work as flushed.
std::optional<mad::Packet> Registers::poll_packet() {
  for (RegisterChannel& channel : storage_.channels) {
    if (channel.qp.has_output()) return channel.qp.poll_transmit();
  }
  if (!std::exchange(refusal_waits_, false)) {
    const std::optional<mad::Datagram> message = responder_.poll_transmit();
    if (!message) return std::nullopt;
    outgoing_ = *message;
  }
  mad::clear_ecn(outgoing_.path);
  return mad::packet_of(outgoing_);
}

Ticks Registers::ticks_until_due() const {
  Ticks soonest = refusal_waits_ ? 0 : responder_.ticks_until_due();
  for (const RegisterChannel& channel : storage_.channels)
    soonest = std::min(soonest, channel.qp.has_output() ? 0 : channel.until_close);
  return soonest;
}

void Registers::describe(mad::Identity& identity) const {
  identity.capabilities |= mad::capability::kRegisters;
  if (config_.key) identity.capabilities |= mad::capability::kNeedsKey;
  identity.controls = 0;
  for (const RegisterChannel& channel : storage_.channels) {
    if (channel.is_open && !channel.qp.has_failed() && identity.controls < UINT8_MAX)
      ++identity.controls;
  }
  identity.window_size = config_.window.size;
  identity.fault_address = counters_.fault_address;
  identity.register_errors = counters_.errors;
  identity.wrong_keys = counters_.wrong_keys;
}

}  // namespace fpgacm::ref
