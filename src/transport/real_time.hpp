// The clock and the sleep of every transport that has a real port.
#pragma once

#include <cstdint>
#include <span>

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
};

}  // namespace fpgacm::transport
