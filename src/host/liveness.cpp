#include "host/liveness.hpp"

namespace fpgacm::host {
namespace {

constexpr int kLooksInALimit = 4;
constexpr unsigned kSilentLooksOfTheDead = 3;

}  // namespace

void Liveness::watch(const Session& session, Duration limit, Time now) {
  schedule({session.id, limit}, now);
}

void Liveness::schedule(const Watch& watch, Time now) {
  due_.emplace(after(now, watch.limit / kLooksInALimit), watch);
}

std::vector<std::pair<Session*, Duration>> Liveness::look(Time now) {
  using State = Connection::State;
  std::vector<std::pair<Session*, Duration>> dead;
  while (next_deadline() <= now) {
    Watch watch = due_.extract(due_.begin()).mapped();
    Session* session = sessions_.find(watch.connection);
    if (session == nullptr || !session->endpoint || session->state > State::kEstablished) continue;
    if (session->state == State::kEstablished && is_dead_after_a_look(watch, *session)) {
      dead.emplace_back(session, watch.limit);
    } else {
      schedule(watch, now);
    }
  }
  return dead;
}

bool Liveness::is_dead_after_a_look(Watch& watch, Session& session) {
  const std::uint64_t signs = session.endpoint->signs_of_life();
  if (std::exchange(watch.signs, signs) != signs) {
    watch.silent_looks = 0;
    return false;
  }
  if (++watch.silent_looks == 1) session.endpoint->probe();
  return watch.silent_looks == kSilentLooksOfTheDead;
}

}  // namespace fpgacm::host
