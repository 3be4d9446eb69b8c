// From a peer to a path: through the SA, or by hand where there is none.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <fpgacm/host.hpp>

#include "host/common/log.hpp"
#include "host/resolve/kernel_paths.hpp"
#include "port/transport.hpp"
#include "sa/client.hpp"

namespace fpgacm::host {

class Resolver {
 public:
  enum class Ticket : std::uint64_t {};
  template <class T>
  using Done = std::function<void(Result<T>)>;

  /// The most ports that `list_nodes` returns: a subnet has no more unicast LIDs.
  static constexpr std::size_t kMaxNodes = sa::kLastUnicastLid.value;

  Resolver(port::Transport& transport, const Log& log, std::uint64_t seed);

  // `done` is called once, from `service`, unless the ticket is cancelled.
  // The SA may choose the SL and the partition by the service.
  Ticket resolve(const Peer& peer, const PathOptions& options, Time deadline, Done<Path> done,
                 std::optional<ServiceId> service = {});
  Ticket list_nodes(Time deadline, Done<std::vector<Node>> done);
  Ticket ask(const sa::ServiceQuery& query, Time deadline, Done<sa::ServiceList> done);
  void cancel(Ticket ticket);

  /// Our port stands in for an adapter that was not found. What needs one fails with `why`.
  void lack_adapter(Error why);

  /// The path led nowhere, so the next `resolve` must ask again.
  void forget(const Path& path);

  /// Whether a packet is the SA's, and so for `handle`.
  static bool takes(const mad::Packet& packet);
  void handle(const mad::Packet& packet);
  void service();
  [[nodiscard]] Time next_deadline() const;
  /// Besides the transport's.
  [[nodiscard]] std::vector<int> descriptors() const;
  [[nodiscard]] const sa::Counters& counters() const { return client_.counters(); }

 private:
  struct Waiter {
    /// Starts the SA's part; empty while the client has no free slot. Null if the kernel asks.
    std::function<std::optional<sa::QueryId>()> start;
    std::function<void(const Result<sa::Outcome>&)> finish;
    Time deadline = kNever;
    std::optional<sa::QueryId> query;
    std::optional<Result<sa::Outcome>> outcome;
  };

  Ticket add(Waiter waiter);
  Ticket add_for_sa(Waiter waiter);
  Result<> refresh_port();
  [[nodiscard]] std::optional<Result<sa::Outcome>> without_sa(const Peer& peer,
                                                              const PathOptions& options) const;
  Result<sa::Outcome> by_route(const Peer& peer, const PathOptions& options) const;
  Result<Path> to_path(const Peer& peer, const PathOptions& options,
                       const Result<sa::Outcome>& outcome) const;
  void ask_kernel(Ticket ticket, const KernelPaths::Query& query);
  void hear_kernel(Time now);
  void send_queries();
  void settle(const std::function<bool(const Waiter&)>& which, const Result<sa::Outcome>& outcome);
  void report();

  port::Transport& transport_;
  const Log& log_;
  std::array<sa::QuerySlot, 64> slots_;
  std::array<sa::CacheEntry, 256> cache_;
  sa::Client client_;
  std::map<Ticket, Waiter> waiters_;
  std::unique_ptr<KernelPaths> kernel_;  ///< Opened at its first use.
  std::uint64_t last_ticket_ = 0;
  std::optional<Error> no_adapter_;
  Time next_refresh_{};
  bool has_news_ = false;  ///< A waiter was added, or a slot freed, since `service` last looked.
};

}  // namespace fpgacm::host
