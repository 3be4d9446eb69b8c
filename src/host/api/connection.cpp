// The public calls of a Connection.
#include <utility>

#include <fpgacm/host.hpp>

#include "host/api/access.hpp"
#include "host/common/failures.hpp"
#include "host/core.hpp"

namespace fpgacm {

using host::Session;

Connection::Connection(std::shared_ptr<host::Core> core, ConnectionId id)
    : core_(std::move(core)), id_(id) {}

Connection::Connection(Connection&& other) noexcept = default;

Connection& Connection::operator=(Connection&& other) noexcept {
  Connection taken{std::move(other)};
  std::swap(core_, taken.core_);
  std::swap(id_, taken.id_);
  return *this;
}

Connection::~Connection() {
  if (!core_ || core_->loop().is_inherited()) return;
  const host::Lock lock = core_->lock();
  start_disconnect();
  core_->apps().remove(id_);
  Session& session = *core_->sessions().find(id_);
  // The DREP may come after the user has destroyed a queue pair of their own.
  if (session.state != State::kClosed && session.endpoint) {
    session.endpoint->stop();
    core_->sessions().equip(session, nullptr);
  }
  core_->sessions().disown(session);
}

Connection::State Connection::state() const {
  if (!core_) return State::kClosed;
  const host::Lock lock = core_->lock();
  return core_->sessions().find(id_)->state;
}

const ConnectionInfo& Connection::info() const {
  static const ConnectionInfo kMovedFrom;
  if (!core_) return kMovedFrom;
  const host::Lock lock = core_->lock();
  return core_->sessions().find(id_)->info;
}

std::optional<QueuePair> Connection::queue_pair() const {
  if (!core_) return std::nullopt;
  const host::Lock lock = core_->lock();
  if (!core_->sessions().find(id_)->endpoint) return std::nullopt;
  return host::Access::queue_pair(core_, core_->sessions().find(id_)->endpoint);
}

std::optional<Error> Connection::why_closed() const {
  if (!core_) return host::cancelled();
  const host::Lock lock = core_->lock();
  const Session& session = *core_->sessions().find(id_);
  if (session.state != State::kClosed) return std::nullopt;
  if (session.error) return session.error;
  if (session.closed_by_us) return Error{ErrorCode::kCancelled, "this side disconnected"};
  return Error{ErrorCode::kDisconnected, "the peer disconnected"};
}

std::vector<Counter> Connection::counters() const {
  if (!core_) return {};
  const host::Lock lock = core_->lock();
  const Session& session = *core_->sessions().find(id_);
  std::vector<Counter> counters;
  if (!session.endpoint) return counters;
  for (const auto& [name, value] : session.endpoint->counts()) counters.push_back({name, value});
  return counters;
}

AppStatus Connection::app_status() const {
  if (!core_) return {};
  const host::Lock lock = core_->lock();
  return core_->apps().status(*core_->sessions().find(id_));
}

Result<> Connection::wait_established(Milliseconds timeout) {
  if (!core_) return text::invalid_argument("the connection has been moved from");
  const host::Lock lock = core_->lock();
  const Session& session = *core_->sessions().find(id_);
  const Time deadline = core_->deadline_after(timeout);
  if (!core_->run_until([&] { return session.state != State::kConnecting; }, deadline)) {
    if (core_->transport().now() < deadline) return core_->interruption();
    return Error{ErrorCode::kTimedOut, "the handshake is still under way"};
  }
  if (session.was_established) return {};
  return session.error.value_or(host::cancelled());
}

Result<> Connection::set_alternate_path(const Path& path, Milliseconds timeout) {
  if (!core_) return text::invalid_argument("the connection has been moved from");
  const host::Lock lock = core_->lock();
  if (state() != State::kEstablished || info().qp.role != Role::kActive) {
    return text::invalid_argument(
        "only the side that made a connection can set its alternate path, while it is established");
  }
  if (path.mtu < info().qp.path.mtu) {
    return text::invalid_argument("the alternate path's MTU is below the connection's");
  }
  Session& session = *core_->sessions().find(id_);
  if (!session.can_migrate()) return host::no_alternate_paths();
  session.path_answer.reset();
  const Time deadline = core_->deadline_after(timeout);
  if (auto sent = (*core_->driver())->propose_path(session, path, deadline); !sent) return sent;
  if (!core_->run_until(
          [&] { return session.path_answer || session.state != State::kEstablished; })) {
    return core_->interruption();
  }
  return session.path_answer.value_or(Error{ErrorCode::kDisconnected, "the connection has ended"});
}

void Connection::start_disconnect(Milliseconds timeout) {
  if (!core_) return;
  const host::Lock lock = core_->lock();
  core_->close(*core_->sessions().find(id_), core_->deadline_after(timeout));
}

Result<> Connection::disconnect(Milliseconds timeout) {
  if (!core_) return {};
  const host::Lock lock = core_->lock();
  if (state() == State::kClosed) return {};
  Session& session = *core_->sessions().find(id_);
  const Time deadline = core_->deadline_after(timeout);
  core_->close(session, deadline);
  if (!core_->run_until([&] { return session.state == State::kClosed; }, deadline)) {
    if (core_->transport().now() < deadline) return core_->interruption();
    return host::no_drep(to_string(session.info.qp.path.remote_gid));
  }
  if (session.was_established && session.error) return *session.error;
  return {};
}

}  // namespace fpgacm
