// The clock and the sleep of every transport that has a real port.
#pragma once

#include <span>

#include "transport/transport.hpp"

namespace fpgacm::transport {

Time steady_now();

/// Sleeps until a descriptor is readable or `deadline` has passed; negative ones are skipped.
/// False if a signal ended the sleep.
bool wait_readable(std::span<const int> descriptors, Time deadline);

class RealTimeTransport : public Transport {
 public:
  [[nodiscard]] Time now() const final { return steady_now(); }
  bool wait(Time deadline, std::span<const int> others) final;
};

}  // namespace fpgacm::transport
