#include "host/datagrams.hpp"

#include <algorithm>

#include "host/backend/engine/lookups.hpp"
#include "host/backend/kernel/lookups.hpp"
#include "host/common/default_service.hpp"
#include "host/common/private_data.hpp"
#include "host/core.hpp"
#include "host/resolve/path_options.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace host {
namespace {

// In a work request, this bit has the adapter send its queue pair's own Q_Key instead.
constexpr std::uint32_t kControlledQKey = 0x8000'0000;

Result<> check_datagram(const DatagramAddress& to, Bytes bytes, Mtu port_mtu) {
  if (const std::size_t mtu = mtu_bytes(std::min(to.path.mtu, port_mtu)); bytes.size() > mtu) {
    return text::invalid_argument(
        fmt::format("the datagram is {} bytes, but the MTU is {}", bytes.size(), mtu),
        "Split it, or use a connection");
  }
  if (!mad::is_data_qp(to.qpn) || (to.qkey.value & kControlledQKey) != 0) {
    return text::invalid_argument(
        fmt::format("QPN {} with Q_Key {} is reserved for management", to.qpn, to.qkey));
  }
  return {};
}

PKey default_pkey(const port::PortInfo& port) {
  if (mad::find_pkey(port.pkeys, kDefaultPKey) || port.pkeys.empty()) return kDefaultPKey;
  return port.pkeys.front();
}

}  // namespace

Result<Lookups*> Datagrams::lookups() {
  if (lookups_) return lookups_.get();
  if (!core_.has_cm()) {
    return Error{ErrorCode::kUnsupported,
                 "lookups are part of the CM, which this Host does without",
                 "Open a Host with no exchange"};
  }
  if (const auto started = core_.driver(); !started) return started.error();
  if (core_.backend() != Backend::kKernel) {
    lookups_ = make_engine_lookups(core_.environment(), offers_, random_.next());
    return lookups_.get();
  }
  auto opened = kernel::open_lookups(core_.environment());
  if (!opened) return opened.error();
  lookups_ = std::move(*opened);
  return lookups_.get();
}

Result<std::unique_ptr<Lookup>> Datagrams::start_lookup(Question question) {
  const auto back_end = lookups();
  if (!back_end) return back_end.error();
  ++asked_;
  return (*back_end)->start(std::move(question));
}

Result<LookupResult> Datagrams::await(Lookup& lookup) {
  for (;;) {
    if (auto outcome = lookup.poll()) return std::move(*outcome);
    const Time due = lookup.next_deadline();
    const auto has_news = [&] { return lookup.next_deadline() != due; };
    if (!core_.run_until(has_news, due) && core_.transport().now() < due)
      return core_.interruption();
  }
}

Result<LookupResult> Datagrams::lookup(const Peer& peer, ServiceId service,
                                       const LookupOptions& options,
                                       std::optional<Duration> interval) {
  const auto fits =
      check_request_room(options.private_data, sizeof(mad::SidrReq::private_data), service);
  if (!fits) return fits.error();
  if (const auto back_end = lookups(); !back_end) return back_end.error();
  const Time deadline = core_.deadline_after(options.timeout);
  const auto path = await_resolver<Path>(core_, [&](const auto& done) {
    return core_.resolver().resolve(peer, options.path, deadline, done, service);
  });
  if (!path) return path.error();
  core_.transport().forget_dropped(path->remote_gid);
  addresses_.erase({peer, service});
  const auto port_before = core_.port_health().baseline();
  const auto asking = start_lookup(
      {to_string(peer), service, *path, options, deadline, ipv4_address(peer), interval});
  if (!asking) return asking.error();
  auto found = await(**asking);
  if (found || found.error().code != ErrorCode::kTimedOut) return found;
  core_.resolver().forget(*path);
  return core_.port_health().diagnosed(
      port::blame_drops(found.error(), core_.transport().dropped_from(path->remote_gid)),
      port_before);
}

Result<DatagramAddress> Datagrams::address_of(const Peer& peer, ServiceId service) {
  if (const auto* known = addresses_.find(core_.transport().now(), {peer, service})) return *known;
  const auto found = lookup(peer, service, {});
  if (!found) return found.error();
  addresses_.put(core_.transport().now(), {peer, service}, found->address);
  return found->address;
}

Result<> Datagrams::serve(ServiceId service, const ServeOptions& options) {
  if (auto fits = check_room(options.private_data, mad::kMaxSidrRepData, "a SIDR_REP"); !fits) {
    return fits;
  }
  if (options.qpn && !options.qpn->fits()) return text::invalid_argument("a QPN has 24 bits");
  if (!offered_data_.contains(service) && offers_.size() == kMostServices) {
    return Error{ErrorCode::kExhausted,
                 fmt::format("a host has at most {} datagram services", kMostServices)};
  }
  if (const auto back_end = lookups(); !back_end) return back_end.error();
  if (auto listening = (*core_.driver())->listen_for_lookups(service, offers_); !listening)
    return listening;
  if (!options.qpn) {
    if (const auto made = queue_pair(); !made) return made.error();
  }
  std::erase_if(offers_, [&](const mad::SidrOffer& offer) { return offer.service == service; });
  offered_data_[service] = options.private_data;
  ends_wait_ |= options.ends_wait;
  offers_.push_back({.service = service,
                     .qpn = options.qpn ? *options.qpn : qp_->qpn(),
                     .private_data = offered_data_[service]});
  return {};
}

Result<data::DatagramQp*> Datagrams::queue_pair(std::optional<PKey> pkey) {
  if (qp_) return qp_.get();
  port::Transport& transport = core_.transport();
  const auto deliver = [this](const ref::UdMessage& message) { keep(message); };
  if (transport.port().carries_data) {
    Qpn qpn;
    while (!mad::is_data_qp(qpn)) qpn = transport.port().ids.qpn_at(random_.next());
    qp_ = data::make_soft_datagram_qp(transport, qpn, deliver);
    return qp_.get();
  }
  auto opened = data::open_verbs_datagram_qp(
      transport, pkey.value_or(default_pkey(transport.port())), deliver);
  if (!opened) return opened.error();
  qp_ = std::move(*opened);
  return qp_.get();
}

Result<> Datagrams::send(const DatagramAddress& to, Bytes bytes,
                         std::optional<std::uint32_t> immediate) {
  if (auto valid = check_datagram(to, bytes, core_.transport().port().mtu); !valid) return valid;
  if (const auto made = queue_pair(to.path.pkey); !made) return made.error();
  if (!qp_->can_send()) {
    core_.run_until([&] { return qp_->can_send(); }, core_.deadline_after(kDefaultTimeout));
  }
  return qp_->send({to.path, to.qpn, to.qkey, bytes, immediate});
}

void Datagrams::keep(const ref::UdMessage& message) {
  if (waiting_.size() == kMostWaiting) {
    ++overflow_;
    return;
  }
  waiting_.push_back({{message.payload.begin(), message.payload.end()},
                      message.immediate,
                      {message.path, message.qpn, message.qkey}});
}

std::optional<ReceivedDatagram> Datagrams::pop() {
  if (waiting_.empty()) return std::nullopt;
  ReceivedDatagram datagram = std::move(waiting_.front());
  waiting_.pop_front();
  Path& back = datagram.sender.path;
  back.mtu = core_.transport().mtu_towards(back.remote_gid);  // A packet does not say.
  return datagram;
}

bool Datagrams::take(const mad::Packet& packet) {
  if (qp_ && ref::UdQueuePair::takes(packet)) {
    qp_->handle(packet);
    return true;
  }
  const auto datagram = mad::datagram_of(packet);
  if (!datagram || !mad::is_sidr(mad::header_of(datagram->mad))) return false;
  const auto back_end = lookups();  // Even with no service, a lookup is owed its refusal.
  if (!back_end || !(*back_end)->handle(*datagram)) ++unused_sidr_;
  return true;
}

void Datagrams::service() {
  if (lookups_) lookups_->service();
  if (qp_) qp_->service();
}

void Datagrams::add_descriptors(std::vector<int>& descriptors) const {
  const auto add = [&](const std::vector<int>& more) {
    descriptors.insert(descriptors.end(), more.begin(), more.end());
  };
  if (lookups_) add(lookups_->descriptors());
  if (qp_) add(qp_->descriptors());
}

void Datagrams::add_counters(std::vector<Counter>& counters) const {
  const ref::UdCounters ud = qp_ ? qp_->counters() : ref::UdCounters{};
  counters.insert(counters.end(), {{"sidr.lookups", asked_},
                                   {"sidr.dropped.unmatched", unused_sidr_},
                                   {"ud.sent", ud.sent},
                                   {"ud.received", ud.received},
                                   {"ud.dropped.malformed", ud.dropped_malformed},
                                   {"ud.dropped.wrong_qpn", ud.dropped_wrong_qpn},
                                   {"ud.dropped.wrong_qkey", ud.dropped_wrong_qkey},
                                   {"ud.dropped.too_long", ud.dropped_too_long},
                                   {"ud.dropped.overflow", overflow_}});
}

}  // namespace host

Result<LookupResult> Host::lookup(const Peer& peer, ServiceId service,
                                  const LookupOptions& options) {
  const host::Lock lock = core_->lock();
  const auto choice = host::choose_service(service, peer, core_->transport().port().lid, options);
  const Time deadline = core_->deadline_after(options.timeout);
  return host::try_services(choice, [&](ServiceId id) {
    LookupOptions attempt = options;
    if (id != choice.first && deadline != kNever)
      attempt.timeout = std::chrono::ceil<Milliseconds>(deadline - core_->transport().now());
    auto found = core_->datagrams().lookup(peer, id, attempt);
    if (found) found->service = id;
    return found;
  });
}

Result<> Host::serve_datagrams(ServiceId service, const ServeOptions& options) {
  const host::Lock lock = core_->lock();
  return core_->datagrams().serve(service, options);
}

Result<Qpn> Host::datagram_qpn(std::optional<PKey> pkey) {
  const host::Lock lock = core_->lock();
  const auto qp = core_->datagrams().queue_pair(pkey);
  if (!qp) return qp.error();
  return (*qp)->qpn();
}

Result<> Host::send_to(const Peer& peer, ServiceId service, Bytes bytes,
                       std::optional<std::uint32_t> immediate) {
  const host::Lock lock = core_->lock();
  const auto address = core_->datagrams().address_of(peer, service);
  return address ? send_to(*address, bytes, immediate) : address.error();
}

Result<> Host::send_to(const DatagramAddress& address, Bytes bytes,
                       std::optional<std::uint32_t> immediate) {
  const host::Lock lock = core_->lock();
  return core_->datagrams().send(address, bytes, immediate);
}

Result<ReceivedDatagram> Host::receive_from(Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  host::Datagrams& datagrams = core_->datagrams();
  const Time deadline = core_->deadline_after(timeout);
  if (!datagrams.has_waiting()) core_->run_until([&] { return datagrams.has_waiting(); }, deadline);
  if (auto datagram = datagrams.pop()) return std::move(*datagram);
  if (core_->transport().now() < deadline) return core_->interruption();
  return Error{ErrorCode::kTimedOut, "no datagram came in time"};
}

}  // namespace fpgacm
