#include "port/udp/sharing.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "os/sleep.hpp"
#include "port/udp/rendezvous.hpp"

namespace fpgacm::port {
namespace {

// Null means that there is none yet.
using Place = Result<std::unique_ptr<GroupSocket>>;

// A process that is killed may close its rendezvous before its sockets.
constexpr std::chrono::milliseconds kTimeToLetGo{500};
constexpr std::chrono::milliseconds kRetryInterval{5};

// Anybody can keep a backlog full, ours or that of a name of his own. So we insist, but only once
// the port has turned out to be taken.
constexpr int kTriesWhenTaken = 256;

struct Search {
  int tries = 1;
  std::vector<Rendezvous::Name> names = Rendezvous::list();
};

bool is_settled(const Place& place) { return !place || *place; }

Place join_first(const Search& search, auto suits) {
  for (const Rendezvous::Name& name : search.names) {
    if (!suits(name.address)) continue;
    const auto bound = name.address.is_zero() ? std::nullopt : find_local_address(name.address);
    if (!bound && !name.address.is_zero()) continue;
    auto joined = Rendezvous::join(name, search.tries);
    if (!joined) return joined.error();
    if (joined->table) return GroupSocket::join(bound, std::move(*joined));
  }
  return std::unique_ptr<GroupSocket>{};
}

Place join_or_open(const Search& search, const std::optional<LocalAddress>& local) {
  Place place = join_first(search, [&](const Gid& address) {
    return address.is_zero() || (local && address == local->gid);
  });
  if (is_settled(place)) return place;
  place = GroupSocket::open(local, /*is_shared=*/true);
  if (place || place.error().code != ErrorCode::kCmClassTaken) return place;
  return std::unique_ptr<GroupSocket>{};
}

Place take_one_address(const Search& search, const std::optional<Gid>& towards) {
  if (towards) {
    const Result<Path> route = ip_route(std::nullopt, *towards);
    const auto source = route ? find_local_address(route->local_gid) : std::nullopt;
    return source ? join_or_open(search, source) : std::unique_ptr<GroupSocket>{};
  }
  // No board is reached from a loopback address, so those come last.
  Place place = join_first(search, [](const Gid& address) {
    const auto local = find_local_address(address);
    return local && !local->loopback;
  });
  if (is_settled(place)) return place;
  return join_first(search, [](const Gid&) { return true; });
}

}  // namespace

Result<std::unique_ptr<GroupSocket>> share_port(const std::optional<LocalAddress>& local,
                                                const std::optional<Gid>& towards) {
  const Time deadline = os::steady_now() + kTimeToLetGo;
  for (int tries = 1;; tries = kTriesWhenTaken) {
    // The last look begins after the deadline, however long the others took.
    const bool is_last = os::steady_now() >= deadline;
    const Search search{tries};
    Place place = join_or_open(search, local);
    if (!is_settled(place) && !local) place = take_one_address(search, towards);
    if (is_settled(place)) return place;
    if (is_last) return port_is_taken(local);
    std::this_thread::sleep_for(kRetryInterval);
  }
}

}  // namespace fpgacm::port
