// Keeps a name registered for a program that has a transport but no Host: the device.
#pragma once

#include <memory>

#include "host/resolve/registry.hpp"
#include "port/wrapper.hpp"

namespace fpgacm::bare {

/// Takes the SA's answers out of what it receives, and renews the lease as it receives and waits.
class NamedPort final : public port::Wrapper {
 public:
  NamedPort(std::unique_ptr<port::Transport> inner, host::Log log, std::uint64_t seed);

  // These two block, and drop other packets meanwhile.
  Result<> register_name(std::string_view name, ServiceId service, std::chrono::seconds lease,
                         Duration timeout);
  Result<> remove_name(ServiceId service, Duration timeout);

  std::optional<mad::Packet> receive() override;
  bool wait(Time deadline, std::span<const int> others) override;

 private:
  host::Log log_;
  host::Resolver resolver_;
  host::Registry registry_;
};

}  // namespace fpgacm::bare
