// The clock, the sleep and the routes of every transport that has a real port.
#pragma once

#include <cstdint>
#include <span>

#include "transport/expiring_cache.hpp"
#include "transport/transport.hpp"

namespace fpgacm::transport {

Time steady_now();

enum class Woken : std::uint8_t { kReadable, kDeadline, kSignal };

/// Sleeps until a descriptor is readable or `deadline` has passed; negative ones are skipped.
Woken wait_readable(std::span<const int> descriptors, Time deadline);

class RealTimeTransport : public Transport {
 public:
  [[nodiscard]] Time now() const final { return steady_now(); }
  bool wait(Time deadline, std::span<const int> others) override;
  Result<Path> route_to(const Gid& remote) final;

 protected:
  virtual Result<Path> find_route(const Gid& remote) { return Transport::route_to(remote); }

 private:
  // Each REQ needs its sender's route, and asking the kernel costs more than the whole handshake.
  ExpiringCache<Gid, Path> routes_{64, std::chrono::milliseconds{100}};
};

}  // namespace fpgacm::transport
