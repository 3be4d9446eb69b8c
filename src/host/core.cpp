#include "host/core.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "data/qp/soft/adapter.hpp"
#include "data/qp/verbs/adapter.hpp"
#include "host/backend/engine/driver.hpp"
#include "host/backend/exchange/driver.hpp"
#include "host/backend/kernel/driver.hpp"
#include "port/allow_list.hpp"

namespace fpgacm::host {
namespace {

// So that a flood cannot starve the timers or the caller.
constexpr int kPacketsPerService = 256;

}  // namespace

Core::Core(std::unique_ptr<port::Transport> transport, const HostOptions& options,
           std::uint64_t seed)
    : options_(options),
      seed_(seed),
      log_(options.log, options.log_spelling),
      transport_(std::move(transport)),
      resolver_(*transport_, log_, seed + 1) {}

Environment Core::environment() {
  return {*transport_, loop_, resolver_, sessions_, log_, options_.max_connections, seed_};
}

Result<Driver*> Core::driver() {
  if (driver_) return driver_.get();
  if (options_.exchange.kind != Exchange::kCm) {
    auto exchange = make_exchange_driver(environment(), options_);
    if (!exchange) return exchange.error();
    driver_ = std::move(*exchange);
    return driver_.get();
  }
  Result<> started = options_.backend == Backend::kKernel ? start_kernel() : start_engine();
  if (!started && options_.backend == Backend::kAuto) {
    log_("not using umad, since {}", started.error().cause);
    const Result<> second = start_kernel();
    started = second ? second : neither(without_kernel_advice(started.error()), second.error());
  }
  if (!started) return started.error();
  if (!transport_->port().ca.empty())
    log_("using {} on {}", to_string(backend()), transport_->port().name);
  return driver_.get();
}

Result<> Core::start_engine() {
  if (auto claimed = transport_->claim_cm(); !claimed) return claimed;
  driver_ = make_engine_driver(environment());
  if (options_.backend == Backend::kAuto) options_.backend = Backend::kUmad;
  return {};
}

Result<> Core::start_kernel() {
  if (!options_.record.empty()) return no_recording();
  auto kernel = make_kernel_driver(environment(), options_.bind);
  if (!kernel) return kernel.error();
  driver_ = std::move(*kernel);
  options_.backend = Backend::kKernel;
  return {};
}

Result<data::Adapter*> Core::adapter() {
  if (!adapter_ && transport_->port().carries_data) {
    adapter_ = data::make_soft_adapter(*transport_, seed_ + 2);
  } else if (!adapter_) {
    auto verbs = data::open_verbs_adapter(transport_->port());
    if (!verbs) return verbs.error();
    adapter_ = std::move(*verbs);
  }
  return adapter_.get();
}

void Core::close(Session& session, Time deadline) {
  using State = Connection::State;
  if (session.state == State::kDisconnecting || session.state == State::kClosed) return;
  if (loop_.is_inherited()) return;
  session.state = State::kDisconnecting;
  session.closed_by_us = true;
  apps_.end(session.id);
  if (adapter_) adapter_->service();  // An ACK that we owe should not come after the DREQ.
  driver_->close(session, deadline);
}

// A peer that answers no data will not answer a DREQ either, so that is not waited for.
void Core::fail(Session& session, Error cause) {
  const bool peer_is_dead = cause.code == ErrorCode::kTimedOut;
  session.error = port_health_.diagnosed(std::move(cause), session.port_before);
  session.error_is_final = true;
  session.endpoint->stop();
  close(session, deadline_after(peer_is_dead ? Milliseconds{0} : kDefaultTimeout));
}

void Core::watch_liveness(Session& session, Milliseconds limit) {
  const Time now = transport_->now();
  const Time end = deadline_after(limit);
  if (end == kNever) return;
  session.liveness = end - now;
  liveness_.watch(session, session.liveness, now);
}

void Core::close_the_dead() {
  for (const auto& [session, limit] : liveness_.look(transport_->now())) {
    fail(*session, data::peer_is_silent(limit));
  }
}

Result<Session*> Core::await_request(Time deadline) {
  if (run_until([&] { return sessions_.next_request() != nullptr; }, deadline))
    return sessions_.next_request();
  if (transport_->now() < deadline) return interruption();
  return Error{ErrorCode::kTimedOut, "no peer asked to connect in time",
               "Check that it uses this port's address and a ServiceID that we listen on"};
}

void Core::add_pump(Pump& pump, bool own_thread) {
  pumps_.push_back(&pump);
  if (own_thread && backend() != Backend::kEmbedded) loop_.start_thread();
}

void Core::do_what_is_due() {
  int budget = kPacketsPerService;
  for (; budget > 0; --budget) {
    const auto packet = transport_->receive();
    if (!packet) break;
    route(*packet);
    reject_unlisted_peers();
  }
  backlog_ = budget == 0;
  registry_.service();
  resolver_.service();
  datagrams_.service();
  if (driver_) driver_->service();
  sessions_.start_fallbacks();
  reject_unlisted_peers();
  close_the_dead();
  if (adapter_) serve_adapter();
  apps_.service(transport_->now());
  for (const data::AdapterEvent& event : workers_.take_news()) on_event(event);
  for (Pump* pump : pumps_) pump->pump(transport_->now());
}

void Core::reject_unlisted_peers() {
  for (const ConnectionId id : sessions_.take_new_requests()) {
    Session* session = sessions_.find(id);
    if (session == nullptr || !session->undecided) continue;
    const ConnectionInfo& info = session->info;
    if (port::is_allowed(options_.allowed_peers, info.remote_ca_guid, info.qp.path.remote_gid))
      continue;
    ++not_allowed_;
    log_("{} is not on the allow-list", info.qp.path.remote_gid);
    sessions_.disown(*session);
    if (!driver_->reject(*session, {})) close(*session, transport_->now());
  }
}

void Core::serve_adapter() {
  adapter_->service();
  while (const auto qpn = adapter_->poll_first_data()) {
    Session* session = sessions_.find(*qpn);
    if (session == nullptr || session->info.qp.role != Role::kPassive) continue;
    if (session->state == Connection::State::kConnecting) driver_->data_arrived(*session);
  }
  while (const auto qpn = adapter_->poll_failed()) {
    Session* session = sessions_.find(*qpn);
    if (session == nullptr || session->state > Connection::State::kEstablished) continue;
    if (auto fault = session->endpoint->fault()) fail(*session, std::move(*fault));
  }
  while (const auto event = adapter_->poll_event()) on_event(*event);
}

void Core::on_event(const data::AdapterEvent& event) {
  using Kind = data::AdapterEvent::Kind;
  const std::string& port = transport_->port().name;
  if (event.kind == Kind::kPortDown) return log_("{} has gone down", port);
  if (event.kind == Kind::kPortActive) return log_("{} is active again", port);
  if (event.kind == Kind::kMigrationFailed)
    return log_("queue pair {} could not fail over to its alternate path", *event.qpn);
  log_("queue pair {} has failed over to its alternate path, and now has none", *event.qpn);
  Session* session = sessions_.find(*event.qpn);
  if (session == nullptr || !session->info.qp.alt_path) return;
  QpAttributes& qp = session->info.qp;
  qp.path = *std::exchange(qp.alt_path, std::nullopt);
  qp.timeout = std::exchange(qp.alt_timeout, 0);
}

void Core::route(const mad::Packet& packet) {
  if (Resolver::takes(packet)) return resolver_.handle(packet);
  if (datagrams_.take(packet)) return;
  if (adapter_ && !mad::is_management(packet)) return adapter_->handle(packet);
  if (driver_) return driver_->handle(packet);
  ++unclaimed_;
}

Time Core::next_deadline() const {
  if (backlog_) return transport_->now();
  Time pumps = apps_.next_deadline();
  for (const Pump* pump : pumps_) pumps = std::min(pumps, pump->next_deadline());
  return std::min({pumps, liveness_.next_deadline(), resolver_.next_deadline(),
                   registry_.next_deadline(), driver_ ? driver_->next_deadline() : kNever,
                   adapter_ ? adapter_->next_deadline() : kNever});
}

Time Core::deadline_after(Milliseconds timeout) const {
  if (timeout >= std::chrono::duration_cast<Milliseconds>(kNever)) return kNever;
  return after(transport_->now(), std::max(timeout, Milliseconds::zero()));
}

std::vector<int> Core::own_descriptors() const {
  std::vector<int> all = adapter_ ? adapter_->descriptors() : std::vector<int>{};
  datagrams_.add_descriptors(all);
  apps_.add_descriptors(all);
  if (workers_.descriptor() >= 0) all.push_back(workers_.descriptor());
  for (const int descriptor : resolver_.descriptors()) all.push_back(descriptor);
  if (!driver_) return all;
  for (const int descriptor : driver_->descriptors()) all.push_back(descriptor);
  return all;
}

std::vector<int> Core::descriptors() const {
  std::vector<int> all = own_descriptors();
  if (transport_->descriptor() >= 0) all.push_back(transport_->descriptor());
  all.push_back(loop_.wake_descriptor());
  return all;
}

// Virtual time passes only while a host sleeps, and the user's poll(2) cannot make it pass. So on
// the embedded fabric the user is told not to sleep, and their next `poll` sleeps for them.
void Core::serve_own_loop() {
  service();
  if (!std::exchange(owes_virtual_sleep_, false) || sessions_.has_events()) return;
  fabric_is_still_ = !transport_->wait(next_deadline(), own_descriptors());
  service();
}

Duration Core::own_loop_sleep() {
  if (loop_.take_wake_for_user() || sessions_.has_events()) return {};
  const Time deadline = next_deadline();
  if (backend() != Backend::kEmbedded) return deadline - transport_->now();
  owes_virtual_sleep_ = true;
  return deadline == kNever && fabric_is_still_ ? Duration::max() : Duration::zero();
}

std::vector<Counter> Core::counters() const {
  const port::Drops drops = workers_.with_their_drops(transport_->drops());
  const sa::Counters& sa = resolver_.counters();
  std::vector<Counter> counters{{"port.dropped.malformed", drops.malformed},
                                {"port.dropped.bad_crc", drops.bad_crc},
                                {"port.dropped.wrong_pkey", drops.wrong_pkey},
                                {"port.dropped.queue_full", drops.queue_full},
                                {"port.dropped.undeliverable", drops.undeliverable},
                                {"port.dropped.unclaimed", unclaimed_},
                                {"cm.not_allowed", not_allowed_},
                                {"sa.requests", sa.requests},
                                {"sa.cache_hits", sa.cache_hits},
                                {"sa.dropped.malformed", sa.malformed},
                                {"sa.dropped.unmatched", sa.unmatched}};
  datagrams_.add_counters(counters);
  if (driver_) driver_->add_counters(counters);
  return counters;
}

}  // namespace fpgacm::host
