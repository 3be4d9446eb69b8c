#include "host/resolve/await.hpp"

#include "host/common/failures.hpp"

namespace fpgacm::host {

Result<> serve_until(Loop& loop, Resolver& /*resolver*/, const std::function<bool()>& done) {
  if (loop.run_until(done)) return {};
  return loop.interruption();
}

Result<> serve_until(port::Transport& port, Resolver& resolver, const std::function<bool()>& done) {
  for (resolver.service(); !done(); resolver.service()) {
    if (!port.wait(resolver.next_deadline(), resolver.descriptors())) {
      if (auto sound = port.health(); !sound) return sound;
      return interrupted_wait();
    }
    const auto packet = port.receive();
    if (packet && Resolver::takes(*packet)) resolver.handle(*packet);
  }
  return {};
}

}  // namespace fpgacm::host
