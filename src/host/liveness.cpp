#include "host/liveness.hpp"

namespace fpgacm::host {

void Liveness::watch(const Session& session, Duration limit, Time now) {
  schedule({session.id, {limit, now}});
}

std::vector<std::pair<Session*, Duration>> Liveness::look(Time now) {
  using State = Connection::State;
  using Finding = data::Watchdog::Finding;
  std::vector<std::pair<Session*, Duration>> dead;
  while (next_deadline() <= now) {
    Watch due = due_.extract(due_.begin()).mapped();
    Session* session = sessions_.find(due.connection);
    if (session == nullptr || !session->endpoint || session->state > State::kEstablished) continue;
    if (session->state == State::kConnecting) {
      watch(*session, due.watchdog.limit(), now);
      continue;
    }
    const Finding finding = due.watchdog.look(now, session->endpoint->signs_of_life());
    if (finding == Finding::kSilent) session->endpoint->probe();
    if (finding == Finding::kDead) {
      dead.emplace_back(session, due.watchdog.limit());
    } else {
      schedule(due);
    }
  }
  return dead;
}

}  // namespace fpgacm::host
