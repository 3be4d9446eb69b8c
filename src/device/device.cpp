#include "device/device.hpp"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::device {
namespace {

constexpr Duration kTick = std::chrono::microseconds{1};

std::uint64_t random_seed() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{}(source);
}

ref::Config config_of(const Options& options, const transport::PortInfo& port) {
  std::uint8_t qp_types = 0;
  for (const QpType type : options.qp_types) qp_types |= ref::mask_of(type);
  return {.ca_guid = port.node_guid,
          .services = options.services,
          .seed = options.seed.value_or(0),
          .tick_ns = static_cast<std::uint32_t>(kTick.count()),
          .mtu = std::min(options.mtu, port.mtu),
          .qp_types = qp_types};
}

bool same_sender(const Path& connection, const Path& arrival) {
  return arrival.is_global() ? arrival.remote_gid == connection.remote_gid
                             : arrival.remote_lid == connection.remote_lid;
}

}  // namespace

Result<std::unique_ptr<Device>> Device::create(transport::Transport& transport, Options options) {
  if (options.private_data.size() > ref::kMaxRepData) {
    return text::invalid_argument(fmt::format("the private data is {} bytes, and a REP holds {}",
                                              options.private_data.size(), ref::kMaxRepData),
                                  "shorten it");
  }
  if (const char* fault = ref::find_fault(config_of(options, transport.port()), options.slots)) {
    return text::invalid_argument(fmt::format("the device cannot start: {}", fault));
  }
  if (!options.seed) options.seed = random_seed();
  return std::unique_ptr<Device>{new Device{transport, std::move(options)}};
}

Device::Device(transport::Transport& transport, Options options)
    : transport_(transport),
      options_(std::move(options)),
      slots_(options_.slots),
      responder_(config_of(options_, transport.port()), slots_),
      last_tick_(transport.now()) {}

Result<> Device::service() {
  drain();
  advance_clock();
  drain();
  backlog_ = true;
  for (std::size_t taken = 0; backlog_ && taken < kPacketsPerCall; ++taken) {
    const std::optional<mad::Packet> packet = transport_.receive();
    backlog_ = packet.has_value();
    if (packet) take(*packet);
  }
  return transport_.health();
}

Time Device::next_deadline() const {
  const ref::Ticks due = backlog_ ? 0 : responder_.ticks_until_due();
  return due == ref::kNeverDue ? kNever
                               : std::max(after(last_tick_, due * kTick), transport_.now());
}

bool Device::disconnect(std::size_t slot) {
  // Catch up, or the DREQ's timer would start in the past. In a callback that has been done.
  if (!dispatching_) advance_clock();
  return responder_.disconnect(slot);
}

void Device::disconnect_all() {
  responder_.stop_listening();
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) disconnect(slot);
}

Counters Device::counters() const {
  Counters counters = counters_;
  counters.cm = responder_.counters();
  return counters;
}

void Device::advance_clock() {
  const std::int64_t elapsed = (transport_.now() - last_tick_) / kTick;
  last_tick_ += elapsed * kTick;
  responder_.tick(static_cast<ref::Ticks>(std::clamp<std::int64_t>(elapsed, 0, ref::kNeverDue)));
}

void Device::take(const mad::Packet& packet) {
  if (const auto datagram = mad::datagram_of(packet)) {
    responder_.handle(*datagram);
  } else if (const auto slot = responder_.slot_of(packet.bth.destination_qp);
             slot && same_sender(slots_[*slot].peer.path, packet.path)) {
    ++counters_.data_packets;
    responder_.data_arrived(*slot);
  } else {
    ++counters_.stray_packets;
  }
  drain();
}

void Device::drain() {
  while (const auto event = responder_.poll_event()) dispatch(*event);
  while (const auto datagram = responder_.poll_transmit()) {
    if (!transport_.send(mad::packet_of(*datagram))) ++counters_.send_failures;
  }
}

void Device::dispatch(const ref::Event& event) {
  if (event.kind == ref::EventKind::kOpened) {
    // The length was checked at the start, so this fails only for a slot that was refused.
    static_cast<void>(responder_.set_private_data(event.slot, options_.private_data));
  }
  dispatching_ = true;
  if (options_.on_event) options_.on_event(event);
  dispatching_ = false;
}

}  // namespace fpgacm::device
