// The SA client: a GUID in, a Path out. It does no I/O: feed it, drain it, sleep.
//
//   client.handle_mad(now, packet.path, packet.payload);
//   client.handle_timeout(now);
//   while (auto datagram = client.poll_transmit()) send(*datagram);
//   while (auto event = client.poll_event()) dispatch(*event);
//   wait_until(client.next_deadline());
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "sa/exchange.hpp"
#include "sa/node_listing.hpp"
#include "sa/path_cache.hpp"
#include "sa/port.hpp"
#include "sa/query.hpp"
#include "sa/resolution.hpp"
#include "sa/service_query.hpp"

namespace fpgacm::sa {

/// A kind of query, as a series of exchanges. The client sends its `request()`, then calls
/// `begin_answer()`, `take()` for each record, and `end_answer()`, which is told whether the table
/// ended inside a record. That yields the outcome, or nothing if there is another request.
using Job = std::variant<Resolution, NodeListing, ServiceQuery>;

/// Storage for one query. Only the client looks inside.
class QuerySlot {
  friend class Client;

  [[nodiscard]] bool is_running() const { return users_ > 0 && !outcome_; }

  QueryId id_;
  std::size_t users_ = 0;  // Zero in a free slot.
  Time deadline_{};
  Job job_;
  Exchange exchange_;
  RecordReader reader_;
  std::optional<Outcome> outcome_;
  bool heard_ = false;  // Some part of an answer has come.
  bool shareable_ = false;
};

class Client {
 public:
  /// The storage must outlive the client. An empty `cache` turns caching off.
  Client(const LocalPort& port, std::span<QuerySlot> slots, std::span<CacheEntry> cache,
         std::uint64_t seed, const Settings& settings = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() = default;

  /// Empty if every slot is in use. Any other end is an event, even a hit in the cache.
  ///
  /// Equal targets share one query and one ID until its event is polled, so the caller queues its
  /// waiters by ID. The query lasts until the latest of their deadlines.
  std::optional<QueryId> resolve(Time now, const Target& target, Time deadline = kNever);

  /// `out` must stay valid until the event or `cancel`.
  std::optional<QueryId> list_nodes(Time now, std::span<NodeRecord> out, Time deadline = kNever) {
    return start(now, NodeListing{out}, deadline);
  }

  std::optional<QueryId> ask_services(Time now, const ServiceQuery& query, Time deadline = kNever) {
    return start(now, query, deadline);
  }

  /// Takes back one call that returned `id`. With the last, the query ends and has no event.
  void cancel(QueryId id);

  /// Drops what is cached for the far port of a path that has failed.
  void forget(const Path& path);

  /// If anything changed, empties the cache and sends every open request anew.
  void set_port(Time now, const LocalPort& port);

  /// `bytes` is a MAD of the SA's class, or a whole table where the port reassembles them.
  void handle_mad(Time now, const Path& from, Bytes bytes);
  void handle_timeout(Time now);

  std::optional<mad::Datagram> poll_transmit();
  std::optional<Event> poll_event();
  [[nodiscard]] Time next_deadline() const;

  [[nodiscard]] const LocalPort& port() const { return context_.port; }
  [[nodiscard]] const Counters& counters() const { return counters_; }

 private:
  std::optional<QueryId> start(Time now, const Job& job, Time deadline);
  QuerySlot* share(const Target& target);
  QuerySlot* open(const Job& job, Time deadline);
  void ask(Time now, QuerySlot& slot);
  void take(Time now, QuerySlot& slot, Piece piece);
  void answer_stray(const Path& from, const Headers& headers);
  static void end_if_failed(QuerySlot& slot);
  static void end(QuerySlot& slot, const Outcome& outcome);

  Context context_;
  std::span<QuerySlot> slots_;
  PathCache cache_;
  std::optional<mad::Datagram> stray_reply_;
  QueryId last_id_;
  Counters counters_;
};

}  // namespace fpgacm::sa
