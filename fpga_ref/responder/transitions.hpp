// The life of one slot, as a table. An input with no row for the slot's state changes nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fpgacm::ref {

enum class State : std::uint8_t {
  kFree,
  kOpened,  ///< The owner may still refuse.
  kRepSent,
  kMraReceived,
  kEstablished,
  kProbing,  ///< Established, and asked for a sign of life.
  kDreqSent,
};

enum class Input : std::uint8_t {
  // From the peer.
  kReq,
  kRepeatedReq,
  kStaleReq,  ///< A REQ which shows that the peer has forgotten this connection.
  kRtu,
  kMra,
  kRej,
  kDreq,
  kDrep,
  kLap,
  // From the owner.
  kAccept,
  kRefuse,
  kData,
  kDisconnect,
  kAbandon,  ///< The QP has found the peer dead, so no DREP is worth waiting for.
  // From within.
  kProbe,  ///< A newcomer waits for a slot.
  kTimeout,
  kLastTimeout,  ///< With no retry left.
};

enum class Send : std::uint8_t { kNothing, kRep, kRefusal, kCancel, kGiveUp, kDreq, kDrep, kApr };

enum class Timer : std::uint8_t {
  kKeep,
  kStop,
  kResponse,  ///< Start, with the REQ's timeout and retry count.
  kService,   ///< Start, with the MRA's timeout and the retries that are left.
  kProbe,     ///< Start, with the short timeout and retry count of a probe.
};

enum class EventKind : std::uint8_t { kNone, kOpened, kEstablished, kClosed };

enum class Cause : std::uint8_t {
  kNone,
  kPeerDisconnected,
  kPeerRejected,
  kPeerRestarted,
  kPeerSilent,
  kNoRtu,
  kNoDrep,
  kRefused,
  kDisconnected,
};

/// In three bytes.
struct Transition {
  constexpr Transition(State from, Input on, State to, Send message, Timer clock,
                       EventKind raised = EventKind::kNone, Cause why = Cause::kNone)
      : state(from), input(on), next(to), send(message), event(raised), timer(clock), cause(why) {}

  State state : 3;
  Input input : 5;
  State next : 3;
  Send send : 3;
  EventKind event : 2;
  Timer timer : 3;
  Cause cause : 4;
};

inline constexpr auto kTransitions = [] {
  using S = State;
  using I = Input;
  using M = Send;
  using T = Timer;
  using E = EventKind;
  using C = Cause;
  // clang-format off
  return std::to_array<Transition>({
    {S::kFree,        I::kReq,         S::kOpened,      M::kNothing, T::kStop, E::kOpened},

    {S::kOpened,      I::kAccept,      S::kRepSent,     M::kRep,     T::kResponse},
    {S::kOpened,      I::kRefuse,      S::kFree,        M::kRefusal, T::kStop, E::kClosed, C::kRefused},

    {S::kRepSent,     I::kRtu,         S::kEstablished, M::kNothing, T::kStop, E::kEstablished},
    {S::kRepSent,     I::kData,        S::kEstablished, M::kNothing, T::kStop, E::kEstablished},
    {S::kRepSent,     I::kMra,         S::kMraReceived, M::kNothing, T::kService},
    {S::kRepSent,     I::kRepeatedReq, S::kRepSent,     M::kRep,     T::kKeep},
    {S::kRepSent,     I::kProbe,       S::kRepSent,     M::kRep,     T::kProbe},
    {S::kRepSent,     I::kTimeout,     S::kRepSent,     M::kRep,     T::kKeep},
    {S::kRepSent,     I::kLastTimeout, S::kFree,        M::kGiveUp,  T::kStop, E::kClosed, C::kNoRtu},
    {S::kRepSent,     I::kDisconnect,  S::kFree,        M::kCancel,  T::kStop, E::kClosed, C::kDisconnected},
    {S::kRepSent,     I::kRej,         S::kFree,        M::kNothing, T::kStop, E::kClosed, C::kPeerRejected},
    {S::kRepSent,     I::kStaleReq,    S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerRestarted},

    {S::kMraReceived, I::kRtu,         S::kEstablished, M::kNothing, T::kStop, E::kEstablished},
    {S::kMraReceived, I::kData,        S::kEstablished, M::kNothing, T::kStop, E::kEstablished},
    {S::kMraReceived, I::kTimeout,     S::kMraReceived, M::kRep,     T::kKeep},
    {S::kMraReceived, I::kLastTimeout, S::kFree,        M::kGiveUp,  T::kStop, E::kClosed, C::kNoRtu},
    {S::kMraReceived, I::kDisconnect,  S::kFree,        M::kCancel,  T::kStop, E::kClosed, C::kDisconnected},
    {S::kMraReceived, I::kRej,         S::kFree,        M::kNothing, T::kStop, E::kClosed, C::kPeerRejected},
    {S::kMraReceived, I::kStaleReq,    S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerRestarted},

    {S::kEstablished, I::kLap,         S::kEstablished, M::kApr,     T::kKeep},
    {S::kEstablished, I::kProbe,       S::kProbing,     M::kRep,     T::kProbe},
    {S::kEstablished, I::kDisconnect,  S::kDreqSent,    M::kDreq,    T::kResponse},
    {S::kEstablished, I::kAbandon,     S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerSilent},
    {S::kEstablished, I::kDreq,        S::kFree,        M::kDrep,    T::kStop, E::kClosed, C::kPeerDisconnected},
    {S::kEstablished, I::kRej,         S::kFree,        M::kNothing, T::kStop, E::kClosed, C::kPeerRejected},
    {S::kEstablished, I::kStaleReq,    S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerRestarted},

    {S::kProbing,     I::kRtu,         S::kEstablished, M::kNothing, T::kStop},
    {S::kProbing,     I::kData,        S::kEstablished, M::kNothing, T::kStop},
    {S::kProbing,     I::kMra,         S::kEstablished, M::kNothing, T::kStop},
    {S::kProbing,     I::kLap,         S::kEstablished, M::kApr,     T::kStop},
    {S::kProbing,     I::kTimeout,     S::kProbing,     M::kRep,     T::kKeep},
    {S::kProbing,     I::kLastTimeout, S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerSilent},
    {S::kProbing,     I::kDisconnect,  S::kDreqSent,    M::kDreq,    T::kProbe},
    {S::kProbing,     I::kAbandon,     S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerSilent},
    {S::kProbing,     I::kRej,         S::kFree,        M::kNothing, T::kStop, E::kClosed, C::kPeerRejected},
    {S::kProbing,     I::kStaleReq,    S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerRestarted},

    {S::kDreqSent,    I::kDrep,        S::kFree,        M::kNothing, T::kStop, E::kClosed, C::kDisconnected},
    {S::kDreqSent,    I::kProbe,       S::kDreqSent,    M::kDreq,    T::kProbe},
    {S::kDreqSent,    I::kTimeout,     S::kDreqSent,    M::kDreq,    T::kKeep},
    {S::kDreqSent,    I::kLastTimeout, S::kFree,        M::kNothing, T::kStop, E::kClosed, C::kNoDrep},
    {S::kDreqSent,    I::kDreq,        S::kFree,        M::kDrep,    T::kStop, E::kClosed, C::kDisconnected},
    {S::kDreqSent,    I::kRej,         S::kFree,        M::kNothing, T::kStop, E::kClosed, C::kDisconnected},
    {S::kDreqSent,    I::kStaleReq,    S::kFree,        M::kDreq,    T::kStop, E::kClosed, C::kPeerRestarted},
  });
  // clang-format on
}();

constexpr const Transition* find_transition(State state, Input input) {
  for (const Transition& row : kTransitions) {
    if (row.state == state && row.input == input) return &row;
  }
  return nullptr;
}

// Names, for logs and diagrams. They cost nothing in a program that does not use them.

constexpr const char* name_of(State state) {
  constexpr std::array kNames{"FREE",        "OPENED",  "REP_SENT", "MRA_RECEIVED",
                              "ESTABLISHED", "PROBING", "DREQ_SENT"};
  static_assert(kNames.size() == static_cast<std::size_t>(State::kDreqSent) + 1);
  return kNames[static_cast<std::size_t>(state)];
}

constexpr const char* name_of(Input input) {
  constexpr std::array kNames{"REQ",     "repeated REQ", "stale REQ",  "RTU",     "MRA",
                              "REJ",     "DREQ",         "DREP",       "LAP",     "accept",
                              "refuse",  "data",         "disconnect", "abandon", "probe",
                              "timeout", "last timeout"};
  static_assert(kNames.size() == static_cast<std::size_t>(Input::kLastTimeout) + 1);
  return kNames[static_cast<std::size_t>(input)];
}

constexpr const char* name_of(Send send) {
  constexpr std::array kNames{"", "REP", "REJ", "REJ 28", "REJ 4", "DREQ", "DREP", "APR"};
  static_assert(kNames.size() == static_cast<std::size_t>(Send::kApr) + 1);
  return kNames[static_cast<std::size_t>(send)];
}

constexpr const char* name_of(EventKind event) {
  constexpr std::array kNames{"", "opened", "established", "closed"};
  static_assert(kNames.size() == static_cast<std::size_t>(EventKind::kClosed) + 1);
  return kNames[static_cast<std::size_t>(event)];
}

constexpr const char* name_of(Cause cause) {
  constexpr std::array kNames{
      "",       "peer disconnected", "peer rejected", "peer restarted", "peer silent",
      "no RTU", "no DREP",           "refused",       "disconnected"};
  static_assert(kNames.size() == static_cast<std::size_t>(Cause::kDisconnected) + 1);
  return kNames[static_cast<std::size_t>(cause)];
}

}  // namespace fpgacm::ref
