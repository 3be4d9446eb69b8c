// What the SA client is asked, and what it answers.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "mad/timing.hpp"

namespace fpgacm::sa {

using QueryId = Number<struct QueryIdTag, std::uint32_t, 32>;

struct Settings {
  /// The wait for an answer. It doubles with each attempt, and up to an eighth is added at random.
  Duration first_wait = std::chrono::milliseconds{250};
  Duration longest_wait = std::chrono::seconds{4};
  std::uint8_t attempts = 6;
  Duration cache_lifetime = std::chrono::seconds{60};
  /// A walk by LID ends after this many unused LIDs beyond the highest that is known to be in use.
  std::uint16_t walk_gap = 1024;
};

struct Target {
  std::variant<Guid, Gid> peer;      ///< A GUID may be a port's or a node's.
  std::optional<PKey> pkey;          ///< Without it, the SA chooses the partition.
  std::optional<ServiceId> service;  ///< For an SA whose QoS policy goes by service.

  friend constexpr bool operator==(const Target&, const Target&) = default;
};

enum class Source : std::uint8_t { kPortGuid, kNodeGuid, kGid, kCache };

struct Resolved {
  Path path;  ///< Its P_Key is the port's own entry, full or limited.
  Source source = Source::kPortGuid;
};

struct NodeList {
  std::size_t stored = 0;  ///< Records at the start of the caller's buffer, one a port.
  std::size_t total = 0;   ///< More than `stored` if the buffer was too small.
  /// Set if the table came cut short, so that LIDs 1 to this one were asked for one by one.
  std::optional<Lid> walked_to;
};

/// Also the answer to a Set or a Delete.
struct ServiceList {
  std::size_t stored = 0;
  std::size_t total = 0;
  bool cut = false;  ///< The table ended inside a record, so there are more than `total`.
};

enum class Cause : std::uint8_t {
  kUnknownPeer,  ///< The SA shows this port no such GUID or GID.
  kNoPath,       ///< It knows the peer, but has no path to it (in that partition).
  kNoSmLid,      ///< No subnet manager has set this port up.
  kNotMember,    ///< This port has no entry for the partition. `detail` is the P_Key.
  kSilence,
  kBusy,
  kOutOfTime,    ///< The SA was answering, but the deadline came first.
  kStatus,       ///< It refused the query. `detail` is the MAD's status.
  kBadTable,     ///< Every transfer was aborted. `detail` is the last `RmppStatus`.
  kBadRecord,    ///< A record is too short, or its LID or MTU cannot be used.
  kBadRedirect,  ///< It redirects without end, or to a place that we cannot reach.
};

struct Failure {
  Cause cause = Cause::kSilence;
  std::uint16_t detail = 0;

  friend constexpr bool operator==(const Failure&, const Failure&) = default;
};

using Outcome = std::variant<Failure, Resolved, NodeList, ServiceList>;

/// The end of a query.
struct Event {
  QueryId query;
  Outcome outcome;
};

struct Counters {
  std::uint64_t requests = 0;  ///< MADs sent, with repeats and without RMPP's own.
  std::uint64_t cache_hits = 0;
  std::uint64_t malformed = 0;  ///< Dropped: too short, or not an SA's response.
  std::uint64_t unmatched = 0;  ///< Dropped: late, repeated, or from another port than we asked.
};

}  // namespace fpgacm::sa
