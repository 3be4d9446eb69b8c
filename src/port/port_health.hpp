// What an adapter's port says of itself in sysfs. An adapter shows us nothing else of a packet that
// it drops.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "port/transport.hpp"

namespace fpgacm::port {

struct PortReading {
  Time time{};
  std::string state;  ///< Such as "ACTIVE"; empty if it cannot be read.
  /// Those that tell of trouble. Each driver has only a few of them.
  std::vector<std::optional<std::uint64_t>> counters;
};

class PortHealth {
 public:
  /// Kept from the start of a connection, to compare with at its end.
  using Baseline = std::shared_ptr<const PortReading>;

  explicit PortHealth(const Transport& transport) : transport_(transport) {}

  /// Null if the port is no adapter's. A reading may cost the firmware many commands, so it can be
  /// up to a second old.
  Baseline baseline();
  /// Adds to a failure that the port is down, and the counters that have moved since `before`.
  Error diagnosed(Error failure, const Baseline& before);

 private:
  Baseline read(Duration oldest);

  const Transport& transport_;
  Baseline latest_;
};

}  // namespace fpgacm::port
