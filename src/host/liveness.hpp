// Notices a peer that has died while its connection is idle.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "host/backend/sessions.hpp"

namespace fpgacm::host {

/// It looks at a connection four times in its limit. At the first look that finds no sign of life
/// it sends a probe, and two looks later gives up. So a peer always has half the limit to answer,
/// however late the Host is served, and one that dies is found within the limit.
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
    Duration limit{};
    std::uint64_t signs = 0;
    unsigned silent_looks = 0;
  };

  static bool is_dead_after_a_look(Watch& watch, Session& session);
  void schedule(const Watch& watch, Time now);

  Sessions& sessions_;
  std::multimap<Time, Watch> due_;
};

}  // namespace fpgacm::host
