#include "fpga_ref/device.hpp"

#include <algorithm>

#include "fpga_ref/responder/sidr.hpp"
#include "mad/ecn.hpp"

namespace fpgacm::ref {
namespace {

bool is_in_use(const Channel& channel) { return channel.qp != nullptr && !channel.ending; }
bool has_failed(const Channel& channel) { return is_in_use(channel) && !channel.qp->running(); }

}  // namespace

Device::Device(const Config& config, std::span<Slot> slots, std::span<Channel> channels)
    : responder_(config, slots), channels_(channels) {
  for (Channel& channel : channels_) channel = {};
}

// Inputs.

Arrival Device::handle(const mad::Packet& packet) {
  const std::optional<mad::Datagram> datagram = mad::datagram_of(packet);
  if (!datagram) return take_data(packet);
  take_mad(*datagram);
  return {Arrival::Kind::kManagement};
}

void Device::take_mad(const mad::Datagram& datagram) {
  const std::optional<mad::Datagram> answer = answer_sidr(offers_, datagram);
  if (!answer) return responder_.handle(datagram);
  outgoing_ = *answer;
  lookup_waits_ = true;
  ++lookups_;
}

Arrival Device::take_data(const mad::Packet& packet) {
  const std::optional<std::size_t> slot = responder_.slot_of(packet.bth.destination_qp);
  if (!slot || !is_in_use(channels_[*slot]) || !channels_[*slot].qp->handle(packet)) return {};
  if (channels_[*slot].qp->has_begun()) responder_.data_arrived(*slot);
  return {Arrival::Kind::kData, *slot};
}

void Device::tick(Ticks elapsed) {
  responder_.tick(elapsed);
  for (std::size_t slot = 0; slot < channels_.size(); ++slot) {
    if (has_failed(channels_[slot])) disconnect(slot);
    if (is_in_use(channels_[slot])) channels_[slot].qp->tick(elapsed);
  }
}

bool Device::disconnect(std::size_t slot) {
  if (slot >= channels_.size()) return false;
  Channel& channel = channels_[slot];
  // A peer that acknowledges no data will not answer a DREQ either, so do not wait for it.
  const bool peer_is_dead =
      is_in_use(channel) && channel.qp->failure() == Completion::Status::kNoAck;
  stop(channel);
  return (peer_is_dead && responder_.abandon(slot)) || responder_.disconnect(slot);
}

void Device::stop(Channel& channel) {
  if (!is_in_use(channel)) return;
  channel.qp->stop();
  channel.ending = some_are_ending_ = true;
}

void Device::stop_listening() {
  responder_.stop_listening();
  offers_ = {};
}

// Outputs.

std::optional<Event> Device::poll_event() {
  std::optional<Event> event = responder_.poll_event();
  if (event && event->kind == EventKind::kClosed) stop(channels_[event->slot]);
  return event;
}

std::optional<mad::Packet> Device::poll_packet() {
  std::optional<mad::Packet> packet = poll_control();
  if (!packet) packet = poll_data();
  return packet;
}

std::optional<mad::Packet> Device::poll_control() {
  if (std::optional<mad::Packet> last = poll_last_words()) return last;
  if (!lookup_waits_) {
    const std::optional<mad::Datagram> message = responder_.poll_transmit();
    if (!message) return std::nullopt;
    outgoing_ = *message;
  }
  lookup_waits_ = false;
  mad::clear_ecn(outgoing_.path);
  return mad::packet_of(outgoing_);
}

// A stopped queue pair may owe an ACK. That must leave ahead of the DREQ or DREP: those stop the
// peer's queue pair, which would then report work that we did receive as flushed.
std::optional<mad::Packet> Device::poll_last_words() {
  if (!some_are_ending_) return std::nullopt;
  for (Channel& channel : channels_) {
    if (!channel.ending) continue;
    if (std::optional<mad::Packet> packet = channel.qp->poll_transmit()) return packet;
    channel = {};
  }
  some_are_ending_ = false;
  return std::nullopt;
}

std::optional<mad::Packet> Device::poll_data() {
  // One more than there are channels: the first may only have used up its turn.
  for (std::size_t asked = 0; asked <= channels_.size(); ++asked) {
    if (const Channel& channel = channels_[sender_]; is_in_use(channel) && sent_in_turn_ < kBurst) {
      ++sent_in_turn_;
      if (std::optional<mad::Packet> packet = channel.qp->poll_transmit()) return packet;
    }
    sender_ = sender_ + 1 < channels_.size() ? sender_ + 1 : 0;
    sent_in_turn_ = 0;
  }
  return std::nullopt;
}

Ticks Device::ticks_until_due() const {
  if (lookup_waits_ || some_are_ending_) return 0;
  Ticks soonest = responder_.ticks_until_due();
  for (const Channel& channel : channels_) {
    if (has_failed(channel)) return 0;
    if (is_in_use(channel)) soonest = std::min(soonest, channel.qp->ticks_until_due());
  }
  return soonest;
}

}  // namespace fpgacm::ref
