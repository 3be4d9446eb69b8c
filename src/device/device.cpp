#include "device/device.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "mad/cm_codec.hpp"
#include "text/format.hpp"

namespace fpgacm::device {
namespace {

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
  if (options.qp_types.empty() && !options.datagrams) {
    return text::invalid_argument("the device cannot start: it has no QP types to serve");
  }
  if (options.app && !transport.port().carries_data) {
    return Error{ErrorCode::kUnsupported,
                 "this transport carries only CM messages, so the device cannot move data on it",
                 "Use the udp transport"};
  }
  if (!options.seed) options.seed = random_seed();
  return std::unique_ptr<Device>{new Device{transport, std::move(options)}};
}

Device::Device(transport::Transport& transport, Options options)
    : transport_(transport),
      options_(std::move(options)),
      slots_(options_.slots),
      channels_(options_.slots),
      core_(config_of(options_, transport.port()), slots_, channels_),
      datagrams_(kDatagramQpn, mad::kDatagramQKey, std::min(options_.mtu, transport.port().mtu)),
      random_(~*options_.seed),
      sessions_(options_.slots),
      replies_(options_.slots),
      clock_(data::kEngineTick, transport.now()) {
  core_.offer(offers_);
}

Result<> Device::service() {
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
  send_data();
  for (std::size_t slot = 0; slot < sessions_.size(); ++slot) run_session(slot);
  drain();
  transport_.release_sends();
  return transport_.health();
}

Time Device::next_deadline() const {
  Time deadline = clock_.deadline_in(backlog_ ? 0 : core_.ticks_until_due());
  for (const auto& session : sessions_) {
    if (session) deadline = std::min(deadline, session->next_deadline());
  }
  return std::max(deadline, transport_.now());
}

std::vector<int> Device::descriptors() const {
  std::vector<int> all;
  for (const auto& session : sessions_) {
    if (session && session->descriptor() >= 0) all.push_back(session->descriptor());
  }
  return all;
}

bool Device::disconnect(std::size_t slot) {
  // Catch up, or the DREQ's timer would start in the past. In a callback that has been done.
  if (!dispatching_) advance_clock();
  if (slot < sessions_.size() && sessions_[slot]) sessions_[slot]->stop();
  return core_.disconnect(slot);
}

void Device::disconnect_all() {
  core_.stop_listening();
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) disconnect(slot);
}

Counters Device::counters() const {
  Counters counters = counters_;
  counters.cm = core_.responder().counters();
  counters.lookups = core_.lookups();
  counters.ud = datagrams_.counters();
  return counters;
}

void Device::advance_clock() { core_.tick(clock_.advance(transport_.now())); }

void Device::take(const mad::Packet& packet) {
  if (options_.datagrams && ref::UdQueuePair::takes(packet)) return take_datagram(packet);
  if (is_req(packet)) {
    core_.responder().set_mtu(
        std::min(options_.mtu, transport_.mtu_towards(packet.path.remote_gid)));
  } else if (const auto slot = core_.responder().slot_of(packet.bth.destination_qp);
             slot && sessions_[*slot]) {
    sessions_[*slot]->expect_data();
  }
  const ref::Arrival arrival = core_.handle(packet);
  if (arrival.kind == ref::Arrival::Kind::kOther) ++counters_.stray_packets;
  if (arrival.kind == ref::Arrival::Kind::kData) ++counters_.data_packets;
  drain();
  if (arrival.kind != ref::Arrival::Kind::kData) return;
  run_session(arrival.slot);  // Now, so that the app can post a receive for the next packet.
  drain();
}

void Device::take_datagram(const mad::Packet& packet) {
  const std::optional<ref::UdMessage> message = datagrams_.receive(packet);
  if (!message || !options_.echo_datagrams) return;
  if (const std::optional<mad::Packet> echo = datagrams_.send(*message)) send(*echo);
}

void Device::send(const mad::Packet& packet) {
  static_cast<void>(transport_.send(packet));  // It is lost, and the transport counts that.
}

void Device::send_data() {
  for (std::size_t sent = 0; sent < kSendsPerCall; ++sent) {
    const std::optional<mad::Packet> packet = core_.poll_data();
    if (!packet) break;
    send(*packet);
  }
}

void Device::drain() {
  while (const auto event = core_.poll_event()) dispatch(*event);
  while (const auto packet = core_.poll_control()) send(*packet);
  closed_.clear();
}

void Device::dispatch(const ref::Event& event) {
  std::unique_ptr<Session>& session = sessions_[event.slot];
  if (event.kind == ref::EventKind::kClosed && session) {
    session->stop();
    closed_.push_back(std::exchange(session, nullptr));
  }
  dispatching_ = true;
  if (options_.on_event) options_.on_event(event);
  dispatching_ = false;
  // After the callback, so that no app is made for a connection that it refuses.
  if (event.kind == ref::EventKind::kOpened && slots_[event.slot].state == ref::State::kOpened) {
    open(event);
  }
  if (event.kind == ref::EventKind::kEstablished && session) session->establish();
}

void Device::open(const ref::Event& event) {
  std::vector<std::uint8_t>& reply = replies_[event.slot];
  const Gid& peer = event.qp.path.remote_gid;
  if (!transport::is_allowed(options_.allowed_peers, event.peer_ca_guid, peer)) {
    core_.disconnect(event.slot);
    return report(event.slot,
                  {ErrorCode::kRejected, fmt::format("{} is not on the allow-list", peer)});
  }
  reply = options_.private_data;
  if (transport_.port().carries_data) {
    auto session = Session::open(event, random_.next(), options_.app, reply);
    if (!session) {
      const std::string& cause = session.error().cause;
      reply.assign(cause.begin(), cause.end());
      reply.resize(std::min(reply.size(), ref::kMaxRefusalData));
      static_cast<void>(core_.responder().refuse(event.slot, RejectReason::kConsumer, reply));
      return report(event.slot, session.error());
    }
    core_.attach(event.slot, (*session)->engine());
    sessions_[event.slot] = std::move(*session);
  }
  // Neither this nor `refuse` can fail: the slot is newly opened, and the lengths are checked.
  static_cast<void>(core_.responder().set_private_data(event.slot, reply));
}

void Device::run_session(std::size_t slot) {
  if (!sessions_[slot]) return;
  const std::optional<Result<>> ending = sessions_[slot]->run(transport_.now());
  if (!ending) return;
  core_.disconnect(slot);
  if (!*ending) report(slot, ending->error());
}

void Device::report(std::size_t slot, const Error& error) {
  dispatching_ = true;
  if (options_.on_error) options_.on_error(slot, error);
  dispatching_ = false;
}

}  // namespace fpgacm::device
