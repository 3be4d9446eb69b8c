// Notices a peer that has died while its connection is idle.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "data/qp/watchdog.hpp"
#include "host/backend/sessions.hpp"

namespace fpgacm::host {

class Liveness {
 public:
  explicit Liveness(Sessions& sessions) : sessions_(sessions) {}

  /// The session's endpoint must be able to probe. The watch starts once it is established.
  void watch(const Session& session, Duration limit, Time now);
  /// The connections whose peers have just been found dead, each with its limit.
  std::vector<std::pair<Session*, Duration>> look(Time now);
  [[nodiscard]] Time next_deadline() const { return due_.empty() ? kNever : due_.begin()->first; }

 private:
  struct Watch {
    ConnectionId connection{};
    data::Watchdog watchdog;
  };

  void schedule(const Watch& watch) { due_.emplace(watch.watchdog.next_look(), watch); }

  Sessions& sessions_;
  std::multimap<Time, Watch> due_;
};

}  // namespace fpgacm::host
