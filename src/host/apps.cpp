#include "host/apps.hpp"

#include <algorithm>
#include <utility>

#include "host/core.hpp"

namespace fpgacm::host {

void Apps::add(ConnectionId id, data::AppRunner runner) {
  runners_.insert_or_assign(id, std::move(runner));
}

void Apps::remove(ConnectionId id) {
  end(id);
  runners_.erase(id);
}

void Apps::end(ConnectionId id) {
  if (const auto found = runners_.find(id); found != runners_.end()) found->second.end();
}

AppStatus Apps::status(const Session& session) {
  if (session.state > Connection::State::kEstablished) end(session.id);
  const auto found = runners_.find(session.id);
  return found != runners_.end() ? found->second.status() : AppStatus{};
}

void Apps::service(Time now) {
  for (auto& [id, runner] : runners_) {
    if (!runner.has_app()) continue;
    Session& session = *core_.sessions().find(id);
    if (session.state > Connection::State::kEstablished) runner.end();
    if (session.state != Connection::State::kEstablished) continue;
    if (Result<> served = runner.service(now); !served) {
      core_.fail(session, served.error());
    } else if (runner.wants_to_close()) {
      core_.close(session, core_.deadline_after(kDefaultTimeout));
    }
  }
}

Time Apps::next_deadline() const {
  Time next = kNever;
  for (const auto& [id, runner] : runners_) next = std::min(next, runner.next_deadline());
  return next;
}

void Apps::add_descriptors(std::vector<int>& descriptors) const {
  for (const auto& [id, runner] : runners_) {
    if (runner.descriptor() >= 0) descriptors.push_back(runner.descriptor());
  }
}

}  // namespace fpgacm::host
