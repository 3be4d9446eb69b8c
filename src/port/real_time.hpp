// The clock, the sleep and the routes of every transport that has a real port.
#pragma once

#include <span>
#include <utility>

#include "port/expiring_cache.hpp"
#include "port/transport.hpp"

namespace fpgacm::port {

class RealTimeTransport : public Transport {
 public:
  [[nodiscard]] Time now() const final { return os::steady_now(); }
  bool wait(Time deadline, std::span<const int> others) override;
  void sleep_with(os::Sleeper sleeper) final { sleeper_ = std::move(sleeper); }
  Result<Path> route_to(const Gid& remote) final;

 protected:
  [[nodiscard]] const os::Sleeper& sleeper() const { return sleeper_; }
  virtual Result<Path> find_route(const Gid& remote) { return Transport::route_to(remote); }

 private:
  os::Sleeper sleeper_ = os::wait_readable;
  // Each REQ needs its sender's route, and asking the kernel costs more than the whole handshake.
  ExpiringCache<Gid, Path> routes_{64, std::chrono::milliseconds{100}};
};

}  // namespace fpgacm::port
