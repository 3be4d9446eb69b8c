#include "sim/device/device.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "fpga_ref/control/identity.hpp"
#include "mad/cm_codec.hpp"
#include "text/format.hpp"

namespace fpgacm::device {
namespace {

std::uint64_t random_seed() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{}(source);
}

ref::Config config_of(const Options& options, const port::PortInfo& port) {
  std::uint8_t qp_types = 0;
  for (const QpType type : options.qp_types) qp_types |= ref::mask_of(type);
  return {.ca_guid = options.guid.value_or(port.node_guid),
          .services = options.services,
          .seed = options.seed.value_or(0),
          .tick_ns = data::kEngineTick.count(),
          .mtu = std::min(options.mtu, port.mtu),
          .qp_types = qp_types,
          .responder_resources = ref::kMaxReads,
          .initiator_depth = ref::kMaxReads};
}

bool is_req(const mad::Packet& packet) {
  const std::optional<mad::Datagram> datagram = mad::datagram_of(packet);
  return datagram && mad::cm_attribute(datagram->mad) == mad::Req::kAttribute;
}

Error carries_no_data() {
  return {ErrorCode::kUnsupported,
          "this transport carries only CM messages, so the device cannot move data on it",
          "Use the udp transport"};
}

Result<std::unique_ptr<RegisterMemory>> registers_of(const Options& options,
                                                     const port::PortInfo& port) {
  if (options.registers == 0) return std::unique_ptr<RegisterMemory>{};
  if (!port.carries_data) return carries_no_data();
  for (const ServiceId service : options.services) {
    if (service != kControlService && service != kControlIpService) continue;
    return text::invalid_argument(fmt::format("service {} is that of the registers", service),
                                  "Serve another");
  }
  return RegisterMemory::create(ref::Registers::cm_config(config_of(options, port), options.slots),
                                options.registers, options.key);
}

void add_counts(ServedQp& qp, mad::Identity& identity) {
  ref::describe(qp.engine().counters(), identity);
  const std::optional<SentCounts> sent = qp.app_status().stream;
  if (!sent) return;
  identity.sent_bytes += sent->bytes;
  identity.stalls += static_cast<std::uint32_t>(sent->stalls);
  identity.dropped_frames += static_cast<std::uint32_t>(sent->dropped_frames);
}

}  // namespace

Result<std::unique_ptr<SoftDevice>> SoftDevice::create(port::Transport& transport,
                                                       Options options) {
  if (options.private_data.size() > ref::kMaxRepData) {
    return text::invalid_argument(fmt::format("the private data is {} bytes, and a REP holds {}",
                                              options.private_data.size(), ref::kMaxRepData),
                                  "shorten it");
  }
  if (const char* fault = ref::find_fault(config_of(options, transport.port()), options.slots)) {
    return text::invalid_argument(fmt::format("the device cannot start: {}", fault));
  }
  if (options.qp_types.empty() && !options.datagrams) {
    return text::invalid_argument("the device cannot start: it has no QP types to serve");
  }
  if (options.app && !transport.port().carries_data) return carries_no_data();
  if (options.name.size() > kLongestName) {
    return text::invalid_argument(fmt::format("the name is {} bytes, and a device's holds {}",
                                              options.name.size(), kLongestName),
                                  "Shorten it");
  }
  if (!options.seed) options.seed = random_seed();
  auto registers = registers_of(options, transport.port());
  if (!registers) return registers.error();
  return std::unique_ptr<SoftDevice>{
      new SoftDevice{transport, std::move(options), std::move(*registers)}};
}

SoftDevice::SoftDevice(port::Transport& transport, Options options,
                       std::unique_ptr<RegisterMemory> registers)
    : transport_(transport),
      options_(std::move(options)),
      slots_(options_.slots),
      channels_(options_.slots),
      core_(config_of(options_, transport.port()), slots_, channels_),
      datagrams_(kDatagramQpn, mad::kDatagramQKey, std::min(options_.mtu, transport.port().mtu)),
      random_(~*options_.seed),
      qps_(options_.slots),
      replies_(options_.slots),
      registers_(std::move(registers)),
      booted_(transport.now()),
      clock_(data::kEngineTick, transport.now()) {
  core_.offer(offers_);
}

Result<> SoftDevice::service() {
  transport_.hold_sends();
  drain();
  advance_clock();
  drain();
  backlog_ = true;
  for (std::size_t taken = 0; backlog_ && taken < kPacketsPerCall; ++taken) {
    const std::optional<mad::Packet> packet = transport_.receive();
    backlog_ = packet.has_value();
    if (packet) take(*packet);
  }
  run_apps();
  send_data();
  run_apps();  // On UC, work completes as it is sent.
  drain();
  transport_.release_sends();
  return idle() || transport_.descriptor() < 0 ? transport_.health() : Result<>{};
}

Time SoftDevice::next_deadline() const {
  Time deadline = clock_.deadline_in(backlog_ ? 0 : core_.ticks_until_due());
  if (registers_)
    deadline = std::min(deadline, clock_.deadline_in(registers_->core().ticks_until_due()));
  for (const auto& qp : qps_) {
    if (qp) deadline = std::min(deadline, qp->next_deadline());
  }
  return std::max(deadline, transport_.now());
}

std::vector<int> SoftDevice::descriptors() const {
  std::vector<int> all;
  for (const auto& qp : qps_) {
    if (qp && qp->descriptor() >= 0) all.push_back(qp->descriptor());
  }
  return all;
}

bool SoftDevice::disconnect(std::size_t slot) {
  // Catch up, or the DREQ's timer would start in the past. In a callback that has been done.
  if (!dispatching_) advance_clock();
  if (slot < qps_.size() && qps_[slot]) qps_[slot]->stop();
  return core_.disconnect(slot);
}

void SoftDevice::disconnect_all() {
  core_.stop_listening();
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) disconnect(slot);
  listening_ = false;
  if (registers_) registers_->core().shut_down();
}

bool SoftDevice::idle() const {
  return core_.responder().idle() && (!registers_ || registers_->core().responder().idle());
}

mad::Identity SoftDevice::identity() const {
  using Sends = data::AppRecipe::Sends;
  mad::Identity identity = past_;
  std::ranges::copy(options_.name, identity.name.begin());
  identity.design_version = options_.version;
  if (options_.sends != Sends::kNoStream) identity.capabilities |= mad::capability::kStream;
  if (options_.sends == Sends::kFrames) identity.capabilities |= mad::capability::kFrames;
  identity.uptime =
      static_cast<std::uint32_t>((transport_.now() - booted_) / std::chrono::seconds{1});
  const port::Drops drops = transport_.drops();
  identity.bad_packets += static_cast<std::uint32_t>(drops.malformed + drops.bad_crc);
  ref::describe(core_.responder(), identity);
  if (registers_) registers_->core().describe(identity);
  for (std::size_t slot = 0; slot < qps_.size(); ++slot) {
    if (!qps_[slot]) continue;
    add_counts(*qps_[slot], identity);
    if (qps_[slot]->is_streaming()) ref::describe_stream(slots_[slot], identity);
  }
  return identity;
}

Counters SoftDevice::counters() const {
  Counters counters = counters_;
  counters.cm = core_.responder().counters();
  counters.lookups += core_.lookups();
  counters.ud = datagrams_.counters();
  return counters;
}

void SoftDevice::advance_clock() {
  const ref::Ticks elapsed = clock_.advance(transport_.now());
  core_.tick(elapsed);
  if (registers_) registers_->core().tick(elapsed);
}

void SoftDevice::take(const mad::Packet& packet) {
  if (options_.datagrams && ref::UdQueuePair::takes(packet)) return take_datagram(packet);
  if (is_req(packet)) {
    const Mtu mtu = std::min(options_.mtu, transport_.mtu_towards(packet.path.remote_gid));
    core_.responder().set_mtu(mtu);
    if (registers_) registers_->core().responder().set_mtu(mtu);
  } else if (const auto slot = core_.responder().slot_of(packet.bth.destination_qp);
             slot && qps_[*slot]) {
    qps_[*slot]->expect_data();
  }
  if (take_control(packet)) return drain_registers();
  const ref::Arrival arrival = core_.handle(packet);
  if (arrival.kind == ref::Arrival::Kind::kOther) ++counters_.stray_packets;
  if (arrival.kind == ref::Arrival::Kind::kData) ++counters_.data_packets;
  drain();
  // An ACK takes no receive, so what it completes can wait for the end of the batch.
  const bool is_request = !mad::is_response(mad::operation_of(packet.bth.opcode));
  if (arrival.kind != ref::Arrival::Kind::kData || !is_request) return;
  run_app(arrival.slot);  // Now, so that the app can post a receive for the next packet.
  drain();
}

bool SoftDevice::take_control(const mad::Packet& packet) {
  const std::optional<mad::Datagram> datagram = mad::datagram_of(packet);
  if (datagram && listening_ && ref::asks_identity(*datagram) && may_tell(packet.path)) {
    const mad::Datagram answer = ref::answer_identity(*datagram, identity());
    send(mad::packet_of(answer));
    ++counters_.lookups;
    return true;
  }
  if (!registers_) return false;
  const auto request = datagram ? ref::request_for_registers(*datagram) : std::nullopt;
  if (!request || admits(request->ca_guid, request->path)) return registers_->core().handle(packet);
  send(mad::packet_of(ref::refusal_of(*datagram)));
  ++past_.refusals;
  return true;
}

bool SoftDevice::admits(Guid ca_guid, const Path& path) {
  if (!port::is_allowed(options_.allowed_peers, ca_guid, path.remote_gid)) return false;
  if (may_tell(path)) return true;
  if (known_senders_.size() == kKnownSenders) known_senders_.erase(known_senders_.begin());
  known_senders_.emplace_back(path.remote_lid, path.remote_gid);
  return true;
}

// A lookup has no GUID in it, and within an InfiniBand subnet no GID either.
bool SoftDevice::may_tell(const Path& path) const {
  const auto is_sender = [&](const std::pair<Lid, Gid>& known) {
    return path.is_global() ? known.second == path.remote_gid : known.first == path.remote_lid;
  };
  return options_.allowed_peers.empty() || std::ranges::any_of(known_senders_, is_sender) ||
         (path.is_global() &&
          port::is_allowed(options_.allowed_peers, path.remote_gid.guid(), path.remote_gid));
}

void SoftDevice::take_datagram(const mad::Packet& packet) {
  const std::optional<ref::UdMessage> message = datagrams_.receive(packet);
  if (!message || !options_.echo_datagrams) return;
  if (const std::optional<mad::Packet> echo = datagrams_.send(*message)) send(*echo);
}

void SoftDevice::send(const mad::Packet& packet) {
  static_cast<void>(transport_.send(packet));  // It is lost, and the transport counts that.
}

void SoftDevice::send_data() {
  for (std::size_t sent = 0; sent < kSendsPerCall; ++sent) {
    const std::optional<mad::Packet> packet = core_.poll_data();
    if (!packet) break;
    send(*packet);
  }
}

void SoftDevice::drain() {
  while (const auto event = core_.poll_event()) dispatch(*event);
  while (const auto packet = core_.poll_control()) send(*packet);
  closed_.clear();
  drain_registers();
}

void SoftDevice::drain_registers() {
  if (!registers_) return;
  while (const auto event = registers_->core().poll_event()) {
    if (event->kind == ref::EventKind::kEstablished && options_.on_control)
      options_.on_control(*event);
  }
  while (const auto packet = registers_->core().poll_packet()) send(*packet);
}

void SoftDevice::dispatch(const ref::Event& event) {
  std::unique_ptr<ServedQp>& qp = qps_[event.slot];
  if (event.cause == ref::Cause::kRefused) ++past_.refusals;
  if (event.kind == ref::EventKind::kClosed && qp) {
    qp->stop();
    add_counts(*qp, past_);
    if (qp->app_status().stream) past_.last_close = static_cast<std::uint8_t>(event.cause);
    const std::optional<Dropped> dropped = qp->app_status().dropped;
    if (dropped && options_.on_dropped) options_.on_dropped(event.slot, *dropped);
    closed_.push_back(std::exchange(qp, nullptr));
  }
  dispatching_ = true;
  if (options_.on_event) options_.on_event(event);
  dispatching_ = false;
  // After the callback, so that no app is made for a connection that it refuses.
  if (event.kind == ref::EventKind::kOpened && slots_[event.slot].state == ref::State::kOpened) {
    open(event);
  }
  if (event.kind == ref::EventKind::kEstablished && qp) qp->establish();
}

void SoftDevice::open(const ref::Event& event) {
  std::vector<std::uint8_t>& reply = replies_[event.slot];
  const Gid& peer = event.qp.path.remote_gid;
  if (!admits(event.peer_ca_guid, event.qp.path)) {
    core_.disconnect(event.slot);
    return report(event.slot,
                  {ErrorCode::kRejected, fmt::format("{} is not on the allow-list", peer)});
  }
  reply = options_.private_data;
  if (transport_.port().carries_data) {
    auto qp = ServedQp::open(event, random_.next(), options_.app, reply);
    if (!qp) {
      Error error = qp.error();
      reply = data::refusal_for(error);
      reply.resize(std::min(reply.size(), ref::kMaxRefusalData));
      static_cast<void>(core_.responder().refuse(event.slot, RejectReason::kConsumer, reply));
      return report(event.slot, error);
    }
    core_.attach(event.slot, (*qp)->engine());
    qps_[event.slot] = std::move(*qp);
  }
  // Neither this nor `refuse` can fail: the slot is newly opened, and the lengths are checked.
  static_cast<void>(core_.responder().set_private_data(event.slot, reply));
}

void SoftDevice::run_apps() {
  for (std::size_t slot = 0; slot < qps_.size(); ++slot) run_app(slot);
}

void SoftDevice::run_app(std::size_t slot) {
  if (!qps_[slot]) return;
  const std::optional<Result<>> ending = qps_[slot]->run(transport_.now());
  if (!ending) return;
  // A peer that has stopped answering will not answer a DREQ either.
  const bool peer_is_dead = !*ending && ending->error().code == ErrorCode::kTimedOut;
  if (!peer_is_dead || !core_.responder().abandon(slot)) core_.disconnect(slot);
  if (!*ending) report(slot, ending->error());
}

void SoftDevice::report(std::size_t slot, const Error& error) {
  dispatching_ = true;
  if (options_.on_error) options_.on_error(slot, error);
  dispatching_ = false;
}

}  // namespace fpgacm::device
