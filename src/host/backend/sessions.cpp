#include "host/backend/sessions.hpp"

#include <algorithm>
#include <utility>

#include "host/common/default_service.hpp"

namespace fpgacm::host {
namespace {

// A probe has half the limit to be answered. An adapter sends a lost one again only after its ACK
// timeout, which it may stretch fourfold. Our own engine does so within milliseconds.
std::uint8_t longest_ack_timeout(const Session& session) {
  if (!session.endpoint || session.endpoint->verbs() == nullptr) return mad::kMaxExponent;
  const std::uint8_t too_long = mad::exponent_of(session.liveness / 8 + Duration{1});
  return std::max<std::uint8_t>(too_long, 2) - 1;  // An exponent of 0 would mean for ever.
}

}  // namespace

Result<> Session::activate(const QpAttributes& settled) {
  info.qp = settled;
  if (settled.type != QpType::kUc) {
    const std::uint8_t longest = longest_ack_timeout(*this);
    info.qp.timeout = ack_timeout.value_or(std::min(settled.timeout, longest));
    if (settled.alt_path)
      info.qp.alt_timeout = ack_timeout.value_or(std::min(settled.alt_timeout, longest));
  }
  return endpoint ? endpoint->activate(info.qp) : Result<>{};
}

Session& Sessions::open() {
  const ConnectionId id{++last_id_};
  return sessions_[id] = Session{.id = id, .port_before = health_.baseline(), .owned = true};
}

Session* Sessions::find(ConnectionId id) {
  const auto found = sessions_.find(id);
  return found != sessions_.end() ? &found->second : nullptr;
}

Session* Sessions::find(Qpn qpn) {
  const auto found = by_qpn_.find(qpn.value);
  return found != by_qpn_.end() ? found->second : nullptr;
}

void Sessions::equip(Session& session, std::shared_ptr<data::Endpoint> endpoint) {
  if (session.endpoint) by_qpn_.erase(session.endpoint->qpn().value);
  if (endpoint) by_qpn_[endpoint->qpn().value] = &session;
  session.endpoint = std::move(endpoint);
}

Session& Sessions::requested(ConnectionInfo info) {
  Session& session = open();
  session.owned = false;
  session.undecided = true;
  session.info = std::move(info);
  new_requests_.push_back(session.id);
  raise(session, Event::Kind::kRequest);
  return session;
}

void Sessions::established(Session& session) {
  session.state = Connection::State::kEstablished;
  session.was_established = true;
  session.fallback.reset();
  raise(session, Event::Kind::kEstablished);
}

void Sessions::closed(Session& session, std::optional<Error> error) {
  if (error && hold_for_fallback(session, *error)) return;
  // The peer's DREQ may have overtaken its last data, for which nothing waits on UC.
  if (!error && session.endpoint && !session.closed_by_us) session.endpoint->catch_up();
  // A peer that answers a bad request with a NAK may send its DREQ right behind it.
  if (!error && session.endpoint) error = session.endpoint->fault();
  const bool never_seen = session.undecided && !session.notices.empty();
  if (session.endpoint && session.state != Connection::State::kClosed) {
    by_qpn_.erase(session.endpoint->qpn().value);
    // One that never left INIT can serve the next attempt.
    if (session.info.qp.qp_num != Qpn{}) session.endpoint->stop();
  }
  session.state = Connection::State::kClosed;
  if (error && !session.error_is_final) error = health_.diagnosed(*error, session.port_before);
  if (!session.error_is_final) session.error = std::move(error);
  session.port_before.reset();
  session.undecided = false;
  if (never_seen) {
    withdraw_events(session);
  } else {
    raise(session, session.was_established ? Event::Kind::kDisconnected : Event::Kind::kFailed);
  }
  drop_if_done(session);
}

bool Sessions::hold_for_fallback(Session& session, Error& error) {
  if (!session.fallback || session.state != Connection::State::kConnecting) return false;
  Fallback& fallback = *session.fallback;
  if (fallback.start && lacks_service(error)) {
    fallback.refusal = error;
    held_.push_back(session.id);
    return true;
  }
  if (fallback.refusal && adds_nothing(error)) {
    error = *fallback.refusal;
    session.info.service = fallback.first;
  }
  return false;
}

void Sessions::start_fallbacks() {
  for (const ConnectionId id : std::exchange(held_, {})) {
    Session& session = sessions_.at(id);
    const Result<> started = std::exchange(session.fallback->start, nullptr)();
    if (!started) closed(session, started.error());
  }
}

void Sessions::disown(Session& session) {
  session.owned = false;
  session.quiet = true;
  withdraw_events(session);
  drop_if_done(session);
}

void Sessions::withdraw_events(Session& session) {
  for (const auto notice : session.notices) notices_.erase(notice);
  session.notices.clear();
}

std::optional<Event> Sessions::pop_event() {
  if (notices_.empty()) return std::nullopt;
  const Notice notice = notices_.front();
  Session& session = sessions_.at(notice.connection);
  session.notices.erase(session.notices.begin());
  notices_.pop_front();
  Event event{notice.kind, session.id, session.info};
  if (notice.kind == Event::Kind::kFailed || notice.kind == Event::Kind::kDisconnected) {
    event.error = session.error;
  }
  drop_if_done(session);
  return event;
}

Session* Sessions::next_request() {
  for (const Notice& notice : notices_) {
    if (notice.kind == Event::Kind::kRequest) return find(notice.connection);
  }
  return nullptr;
}

void Sessions::raise(Session& session, Event::Kind kind) {
  if (session.quiet) return;
  session.notices.push_back(notices_.insert(notices_.end(), {kind, session.id}));
}

void Sessions::drop_if_done(const Session& session) {
  const bool done = session.state == Connection::State::kClosed && session.notices.empty();
  if (done && !session.owned) sessions_.erase(ConnectionId{session.id});
}

}  // namespace fpgacm::host
