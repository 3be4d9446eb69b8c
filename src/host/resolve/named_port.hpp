// Keeps a name registered for a program that has a transport but no Host: the device.
#pragma once

#include <memory>

#include "host/resolve/registry.hpp"
#include "transport/wrapper.hpp"

namespace fpgacm::host {

/// Takes the SA's answers out of what it receives, and renews the lease as it receives and waits.
class NamedPort final : public transport::Wrapper {
 public:
  NamedPort(std::unique_ptr<transport::Transport> inner, Log log, std::uint64_t seed);

  // These two block, and drop other packets meanwhile.
  Result<> register_name(std::string_view name, ServiceId service, std::chrono::seconds lease,
                         Duration timeout);
  Result<> remove_name(ServiceId service, Duration timeout);

  std::optional<mad::Packet> receive() override;
  bool wait(Time deadline, std::span<const int> others) override;

 private:
  Log log_;
  Resolver resolver_;
  Registry registry_;
};

}  // namespace fpgacm::host
