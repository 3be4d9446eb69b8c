#include "port/real_time.hpp"

#include <vector>

namespace fpgacm::port {

bool RealTimeTransport::wait(Time deadline, std::span<const int> others) {
  std::vector<int> all(others.begin(), others.end());
  all.push_back(descriptor());
  return sleeper_(all, deadline) != os::Woken::kSignal;
}

Result<Path> RealTimeTransport::route_to(const Gid& remote) {
  const Time time = now();
  if (const Path* known = routes_.find(time, remote)) return *known;
  Result<Path> route = find_route(remote);
  if (route) routes_.put(time, remote, *route);
  return route;
}

}  // namespace fpgacm::port
