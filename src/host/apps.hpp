// The apps of a Host's connections.
#pragma once

#include <map>
#include <vector>

#include "data/apps/app_runner.hpp"
#include "host/backend/sessions.hpp"

namespace fpgacm::host {

class Apps {
 public:
  explicit Apps(Core& core) : core_(core) {}

  /// The session must be owned from now until `remove`.
  void add(ConnectionId id, data::AppRunner runner);
  void remove(ConnectionId id);
  /// Ends the session's app, if it has one. Its status stays.
  void end(ConnectionId id);
  AppStatus status(const Session& session);

  /// Closes the connections of those that finish or fail.
  void service(Time now);
  [[nodiscard]] Time next_deadline() const;
  void add_descriptors(std::vector<int>& descriptors) const;

 private:
  Core& core_;
  std::map<ConnectionId, data::AppRunner> runners_;
};

}  // namespace fpgacm::host
