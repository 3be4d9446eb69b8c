// What the user knows of each connection, whichever back end carries it, and its events.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fpgacm/host.hpp>

#include "data/qp/endpoint.hpp"
#include "port/port_health.hpp"

namespace fpgacm::host {

struct Notice {
  Event::Kind kind;
  ConnectionId connection;
};

/// A second service to ask for, if the peer lacks the first.
struct Fallback {
  ServiceId first;
  std::function<Result<>()> start;  ///< Empty once it has been called.
  std::optional<Error> refusal;     ///< Of the first.
};

struct Session {
  /// When the side that connects confirms a REP.
  enum class Rtu : std::uint8_t {
    kAtOnce,
    kToHold,
    kHeld,  ///< Until `Driver::confirm`. The peer's repeats draw an MRA, and it sets the limit.
  };

  /// With no endpoint, loading a path is up to the user.
  [[nodiscard]] bool can_migrate() const { return !endpoint || endpoint->migrates(); }
  /// Records what the handshake has settled, and takes the endpoint, if there is one, to RTS.
  Result<> activate(const QpAttributes& settled);

  ConnectionId id{};
  Connection::State state = Connection::State::kConnecting;
  ConnectionInfo info;
  std::shared_ptr<data::Endpoint> endpoint;   ///< Null for a handshake alone.
  std::optional<Error> error;                 ///< Why it closed, unless that was orderly.
  std::optional<Result<>> path_answer;        ///< To the last alternate path that we proposed.
  std::optional<std::uint8_t> ack_delay;      ///< Of the endpoint's adapter.
  std::optional<std::uint8_t> ack_timeout;    ///< As an exponent, in place of the handshake's.
  Duration liveness = kNever;                 ///< Within which a silent peer is called dead.
  std::optional<std::uint8_t> traffic_class;  ///< As the side that connects has asked.
  port::PortHealth::Baseline port_before;
  Rtu rtu = Rtu::kAtOnce;
  bool error_is_final = false;  ///< We are closing it for `error`, whatever else goes wrong then.
  bool closed_by_us = false;
  bool was_established = false;
  bool undecided = false;  ///< A request that is neither accepted nor rejected.
  bool owned = false;      ///< A Connection refers to it.
  bool quiet = false;      ///< It raises no events: a blocking call or nobody awaits the outcome.
  std::vector<std::list<Notice>::iterator> notices;  ///< Its events that wait to be polled.
  std::optional<Fallback> fallback;
};

/// A session lasts until it is closed, has no owner and has no event waiting. So there are never
/// more events than three for each Connection and each slot of the back end.
class Sessions {
 public:
  explicit Sessions(port::PortHealth& health) : health_(health) {}

  /// For a connection that we start. It is owned.
  Session& open();
  [[nodiscard]] Session* find(ConnectionId id);
  /// The open session whose endpoint has this QPN.
  [[nodiscard]] Session* find(Qpn qpn);
  /// Gives the session an endpoint, or with null takes it back.
  void equip(Session& session, std::shared_ptr<data::Endpoint> endpoint);

  // The back end reports through these three. `closed` may destroy the session.
  Session& requested(ConnectionInfo info);
  void established(Session& session);
  void closed(Session& session, std::optional<Error> error = {});

  /// Starts again those that `closed` held back, since they have a fallback. It is a step of its
  /// own so that a back end is not called while it reports.
  void start_fallbacks();

  /// Nobody wants to hear of it again. May destroy the session.
  void disown(Session& session);
  void withdraw_events(Session& session);

  [[nodiscard]] bool has_events() const { return !notices_.empty(); }
  std::optional<Event> pop_event();
  /// The requests since the last call.
  std::vector<ConnectionId> take_new_requests() { return std::exchange(new_requests_, {}); }
  /// The oldest request that has not been polled.
  [[nodiscard]] Session* next_request();

 private:
  /// True if the session goes on. If not, `error` becomes the one to report.
  bool hold_for_fallback(Session& session, Error& error);
  void raise(Session& session, Event::Kind kind);
  void drop_if_done(const Session& session);

  port::PortHealth& health_;
  std::unordered_map<ConnectionId, Session> sessions_;
  std::unordered_map<std::uint32_t, Session*> by_qpn_;
  std::vector<ConnectionId> new_requests_;
  std::vector<ConnectionId> held_;
  std::list<Notice> notices_;
  std::uint64_t last_id_ = 0;
};

}  // namespace fpgacm::host
