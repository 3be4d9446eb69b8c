// The public calls of a Host. Each blocking call is its pollable twin and a wait.
#include <algorithm>
#include <utility>

#include <fpgacm/host.hpp>

#include "data/qp/soft/adapter.hpp"
#include "data/qp/soft/endpoint.hpp"
#include "host/api/access.hpp"
#include "host/api/equip.hpp"
#include "host/api/established.hpp"
#include "host/common/default_service.hpp"
#include "host/common/failures.hpp"
#include "host/common/private_data.hpp"
#include "host/core.hpp"
#include "mad/cm_messages.hpp"

namespace fpgacm {
namespace {

using host::Session;

Result<> check_connect(ServiceId service, const ConnectOptions& options) {
  if (auto valid = host::check_qp(options.qp); !valid) return valid;
  if (options.max_retries > 15) return text::invalid_argument("max_retries must be from 0 to 15");
  return host::check_request_room(options.private_data, sizeof(mad::Req::private_data), service);
}

Result<> check_accept(const AcceptOptions& options) {
  if (auto valid = host::check_qp(options.qp); !valid) return valid;
  return host::check_room(options.private_data, sizeof(mad::Rep::private_data), "a REP");
}

Result<Session*> find_request(host::Core& core, ConnectionId id) {
  Session* session = core.sessions().find(id);
  if (session != nullptr && session->undecided) return session;
  return Error{ErrorCode::kDisconnected,
               "that request has been answered, or its sender has given up"};
}

Result<> dial(host::Driver& driver, Session& session, const Peer& peer,
              const host::ServiceChoice& choice, const ConnectOptions& options, Time deadline) {
  if (choice.fallback) {
    const auto start = [&driver, &session, peer, options, deadline, second = *choice.fallback] {
      session.info.service = second;
      return driver.connect(session, peer, options, deadline);
    };
    session.fallback = host::Fallback{.first = choice.first, .start = start};
  }
  return driver.connect(session, peer, options, deadline);
}

// Waits without raising the events that the caller is about to get as a result.
bool await_quietly(host::Core& core, Session& session, const std::function<bool()>& done,
                   Time deadline = kNever) {
  session.quiet = true;
  core.sessions().withdraw_events(session);
  const bool finished = core.run_until(done, deadline);
  session.quiet = false;
  return finished;
}

}  // namespace

Result<Connection> host::await_established(Core& core, Result<Connection> started, Time deadline) {
  if (!started) return started;
  Session& session = *core.sessions().find(started->id());
  const auto settled = [&] { return session.state != Connection::State::kConnecting; };
  if (!await_quietly(core, session, settled, deadline)) {
    if (core.transport().now() < deadline) return core.interruption();
    return host::no_rtu(to_string(session.info.qp.path.remote_gid));
  }
  if (!session.was_established) return session.error.value_or(host::cancelled());
  // It came and went in one turn of the loop, and the caller is still owed its kDisconnected.
  if (session.state == Connection::State::kClosed) core.sessions().closed(session, session.error);
  return started;
}

Host::Host(std::shared_ptr<host::Core> core) : core_(std::move(core)) {}

LocalPort Host::port() const {
  const host::Lock lock = core_->lock();
  const port::PortInfo& port = core_->transport().port();
  return {core_->backend(), port.name, port.node_guid, port.port_guid, port.gid, port.lid};
}

std::vector<Counter> Host::counters() const {
  const host::Lock lock = core_->lock();
  return core_->counters();
}

Result<> Host::health() const {
  const host::Lock lock = core_->lock();
  return core_->transport().health();
}

bool Host::port_is_gone() const {
  const host::Lock lock = core_->lock();
  return core_->port_is_gone();
}

std::vector<ServiceId> Host::auto_services(const Peer& peer, const ConnectOptions& options) const {
  const auto choice = host::choose_service(kAutoService, peer, port().lid, options);
  if (choice.fallback) return {choice.first, *choice.fallback};
  return {choice.first};
}

Result<> Host::prepare(bool with_queue_pairs) {
  const host::Lock lock = core_->lock();
  if (const auto driver = core_->driver(); !driver) return driver.error();
  if (!with_queue_pairs) return {};
  const auto adapter = core_->adapter();
  return adapter ? Result<>{} : adapter.error();
}

Result<QueuePair> Host::create_qp(const QueuePairOptions& options) {
  const host::Lock lock = core_->lock();
  const auto adapter = core_->adapter();
  if (!adapter) return adapter.error();
  auto endpoint =
      data::create_endpoint(**adapter, options.type, options.role,
                            {options.send_depth, options.receive_depth, options.srqs}, options.qpn);
  if (!endpoint) return endpoint.error();
  return host::Access::queue_pair(core_, std::move(*endpoint));
}

Result<Path> Host::resolve(const Peer& peer, const PathOptions& options, Milliseconds timeout,
                           std::optional<ServiceId> service) {
  const host::Lock lock = core_->lock();
  return host::await_resolver<Path>(*core_, [&](const auto& done) {
    return core_->resolver().resolve(peer, options, core_->deadline_after(timeout), done, service);
  });
}

Result<std::vector<Node>> Host::discover(Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  return host::await_resolver<std::vector<Node>>(*core_, [&](const auto& done) {
    return core_->resolver().list_nodes(core_->deadline_after(timeout), done);
  });
}

Result<Connection> Host::connect(const Peer& peer, ServiceId service,
                                 const ConnectOptions& options) {
  const host::Lock lock = core_->lock();
  // The back end keeps the deadline, since it knows which step ran out of time.
  return await_established(*core_, start_connect(peer, service, options), kNever);
}

Result<Connection> Host::accept(const AcceptOptions& options, Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  if (const auto valid = check_accept(options); !valid) return valid.error();
  const Time deadline = core_->deadline_after(timeout);
  const auto request = core_->await_request(deadline);
  if (!request) return request.error();
  return await_established(*core_, start_accept((*request)->id, options), deadline);
}

Result<> Host::listen(ServiceId service) {
  const host::Lock lock = core_->lock();
  const auto driver = core_->driver();
  return driver ? (*driver)->listen(service) : driver.error();
}

Result<Connection> Host::start_connect(const Peer& peer, ServiceId service,
                                       const ConnectOptions& options) {
  const host::Lock lock = core_->lock();
  const auto choice = host::choose_service(service, peer, core_->transport().port().lid, options);
  if (const auto valid = check_connect(choice.first, options); !valid) return valid.error();
  const auto driver = core_->driver();
  if (!driver) return driver.error();
  Session& session = core_->sessions().open();
  session.info = {.service = choice.first, .qp = {.type = options.qp_type}};
  Connection connection{core_, session.id};
  ConnectOptions settled = options;
  Result<> started = host::equip(*core_, session, settled);
  if (const auto& alternate = options.alternate_path; started && alternate) {
    if (!(*driver)->has_alternate_paths() || !session.can_migrate())
      started = host::no_alternate_paths();
    settled.path.mtu = std::min(alternate->mtu, options.path.mtu.value_or(Mtu::k4096));
  }
  if (started) {
    started =
        dial(**driver, session, peer, choice, settled, core_->deadline_after(options.timeout));
  }
  if (started) return connection;
  core_->sessions().closed(session);
  return started.error();
}

Result<Connection> Host::start_accept(ConnectionId request, const AcceptOptions& options) {
  const host::Lock lock = core_->lock();
  if (const auto valid = check_accept(options); !valid) return valid.error();
  const auto found = find_request(*core_, request);
  if (!found) return found.error();
  Session& session = **found;
  AcceptOptions settled = options;
  if (const auto equipped = host::equip(*core_, session, settled); !equipped) {
    host::unequip(*core_, session);
    return options.qp.app ? host::refuse(*core_, session, equipped.error()) : equipped.error();
  }
  session.owned = true;  // So that it lasts even if the back end fails it at once.
  if (const auto accepted = (*core_->driver())->accept(session, settled); !accepted) {
    session.owned = false;
    host::unequip(*core_, session);
    return accepted.error();
  }
  Connection connection{core_, request};
  if (session.state == Connection::State::kClosed) return session.error.value_or(host::cancelled());
  core_->sessions().withdraw_events(session);
  session.undecided = false;
  return connection;
}

Result<> Host::reject(ConnectionId request, Bytes private_data) {
  const host::Lock lock = core_->lock();
  if (auto fits = host::check_room(private_data, sizeof(mad::Rej::private_data), "a REJ"); !fits) {
    return fits;
  }
  const auto found = find_request(*core_, request);
  if (!found) return found.error();
  core_->sessions().disown(**found);
  return (*core_->driver())->reject(**found, private_data);
}

std::optional<Event> Host::poll() {
  const host::Lock lock = core_->lock();
  if (!core_->sessions().has_events()) core_->serve_own_loop();
  return core_->sessions().pop_event();
}

std::optional<Event> Host::wait(Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  const auto has_events = [&] {
    return core_->sessions().has_events() || core_->datagrams().ends_wait();
  };
  // Serving costs several system calls, which a burst of events need pay only once.
  if (!has_events())
    core_->loop().run_until(has_events, core_->deadline_after(timeout), host::OnSignal::kReturn);
  return core_->sessions().pop_event();
}

void Host::wake() noexcept { core_->loop().wake(); }

std::vector<int> Host::descriptors() const {
  const host::Lock lock = core_->lock();
  return core_->descriptors();
}

Milliseconds Host::poll_timeout() const {
  const host::Lock lock = core_->lock();
  // Short enough for poll(2)'s int.
  constexpr Duration kLongest = std::chrono::hours{1};
  const Duration left = core_->own_loop_sleep();
  return std::chrono::ceil<Milliseconds>(std::clamp(left, Duration::zero(), kLongest));
}

}  // namespace fpgacm
