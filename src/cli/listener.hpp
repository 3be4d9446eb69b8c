// What `listen` does, for `device` to do too when it has no CM.
#pragma once

#include "cli/options/apps.hpp"
#include "cli/options/exchange.hpp"
#include "cli/options/names.hpp"
#include "cli/options/shared.hpp"

namespace fpgacm::cli {

struct DeviceWithoutCm {
  ServiceOptions serve;
  AppOptions apps;
  NameOptions named;
  ExchangeFlags exchange{Role::kPassive};
  PortOptions port;
  std::vector<std::uint8_t> private_data;
  std::optional<Mtu> mtu;
  Milliseconds timeout{};
  std::size_t slots = 0;
};

/// On the udp transport, whose queue pairs are the reference data engine's.
Result<> listen_as(const DeviceWithoutCm& device, Output& output);

}  // namespace fpgacm::cli
