// What goes into the CM engine and what comes out.
#pragma once

#include <cstdint>
#include <optional>

#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/reject.hpp>

#include "mad/header.hpp"
#include "mad/id_range.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cm {

/// Names a connection for its whole life, through retries. It goes stale when its slot is freed.
struct Handle {
  std::uint32_t index = 0;
  std::uint32_t generation = 0;

  friend constexpr auto operator<=>(Handle, Handle) = default;
};

enum class State : std::uint8_t {
  kIdle,
  kReqSent,
  kBackingOff,   ///< Rejected for a cause that we can mend; a new REQ follows.
  kNeedsPath,    ///< Redirected; waiting for `reroute`.
  kRepReceived,  ///< Waiting for `confirm`.
  kReqReceived,  ///< Waiting for `accept` or `reject`.
  kRepSent,
  kEstablished,
  kDreqSent,
  kTimeWait,
};

struct Config {
  Guid ca_guid;
  std::uint64_t seed = 0;  ///< Must differ from boot to boot.
  Mtu max_mtu = Mtu::k4096;
  std::uint8_t ack_delay = 15;        ///< The adapter's, as an exponent.
  std::uint8_t service_timeout = 24;  ///< What our MRAs ask the peer to wait, as an exponent.
  /// The longest that a peer's timers can make an unfinished handshake or TimeWait hold a slot.
  Duration patience = std::chrono::seconds{90};
  mad::IdRange ids{};
};

/// This side's queue pair.
struct LocalQp {
  Qpn qpn;
  std::optional<Psn> psn;  ///< The first PSN to receive; by default, a random one.
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t retry_count = 7;  ///< The active side's governs both.
  std::uint8_t rnr_retry_count = 7;
  std::uint8_t min_rnr_timer = 0;
  bool flow_control = true;
  bool srq = false;
  bool migrates = false;  ///< On the passive side: it takes the alternate path of a REQ.
};

/// The defaults are those of Linux's RDMA CM.
struct Timers {
  std::uint8_t remote_response_timeout = 20;  ///< How long we wait for the peer, as an exponent.
  std::uint8_t local_response_timeout = 20;   ///< How long the peer waits for us.
  std::uint8_t max_retries = 15;
  /// In place of the protocol's wait, the response timeout plus two packet lifetimes.
  std::optional<Duration> resend_interval;
  Time deadline = kNever;
  bool persist = false;  ///< Repeat the REQ until the deadline, however many retries that takes.
  std::uint8_t max_recoveries = 6;  ///< From REJ 10, 18, 24, 25, 26 and 28, together.
};

struct ConnectParams {
  Path path;
  ServiceId service = kDefaultService;
  QpType type = QpType::kRc;
  LocalQp qp;
  Timers timers;
  Bytes private_data;
  std::optional<Path> alternate;  ///< It shares the P_Key and MTU of `path`.
  /// After a REJ 28 with no data, try once more as `mad::rewrite_for_af_ib` has it.
  bool falls_back_to_af_ib = false;
};

struct RejectParams {
  RejectReason reason = RejectReason::kConsumer;
  Bytes ari;
  Bytes private_data;
};

/// Why a call was refused. It changed nothing.
struct Refusal {
  enum class Code : std::uint8_t {
    kFull,        ///< No slot is free.
    kUndrained,   ///< Poll the events first.
    kWrongState,  ///< Or the handle is stale.
    kTooWide,
    kTooLong,
  };

  Code code = Code::kWrongState;
  const char* field = "";  ///< That was too wide or too long.
};

enum class Cause : std::uint8_t {
  kNone,
  kLocal,     ///< We cancelled, rejected or disconnected.
  kRemote,    ///< The peer disconnected.
  kRejected,  ///< `Event::message` holds the REJ, or the APR.
  kNoAnswer,  ///< The retries ran out.
  kDeadline,
  kStale,  ///< The peer used this connection's QPN for another, so it has lost this one.
};

/// Each connection ends in exactly one `kFailed`, or one `kEstablished` and one `kDisconnected`.
struct Event {
  enum class Kind : std::uint8_t {
    kRequest,       ///< A REQ came: `accept` or `reject`.
    kReply,         ///< A REP came: program the QP from `attributes`, then `confirm` or `reject`.
    kRetrying,      ///< For information: we are recovering from `cause`.
    kNeedsPath,     ///< Redirected to `redirect`: resolve it, then `reroute` or `close`.
    kPathProposed,  ///< A LAP came: load `Slot::proposed` if you can, then `answer_path`.
    kPathAnswered,  ///< Ends `propose_path`. With no `cause`, load the new `attributes`.
    kEstablished,
    kFailed,
    kDisconnected,
  };

  Kind kind = Kind::kFailed;
  Handle connection;
  Cause cause = Cause::kNone;
  Gid redirect;
  mad::Mad message{};  ///< The MAD that brought this about, or zeros.
};

struct Counters {
  std::uint64_t received = 0;
  std::uint64_t sent = 0;
  std::uint64_t resent = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t stale = 0;
  std::uint64_t rejected_when_full = 0;
  // Dropped:
  std::uint64_t malformed = 0;   ///< Not a CM message of version 2.
  std::uint64_t unmatched = 0;   ///< For no connection of ours.
  std::uint64_t unexpected = 0;  ///< For a connection in another state.
  std::uint64_t overflow = 0;    ///< A queue was not drained.
};

}  // namespace fpgacm::cm
