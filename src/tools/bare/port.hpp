// A port with no Host, for a command that handles the CM's messages itself.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>

#include <fpgacm/host.hpp>

#include "port/transport.hpp"

namespace fpgacm::bare {

class NamedPort;

class Port {
 public:
  /// umad with the CM class claimed, udp or link.
  static Result<Port> open(const HostOptions& options);

  /// Ask for it again after `register_name`.
  [[nodiscard]] port::Transport& transport() const { return *transport_; }
  [[nodiscard]] LocalPort local() const;
  /// For one who will try no second service. On InfiniBand it is the one that every board has.
  [[nodiscard]] ServiceId usual_service(const Peer& peer) const;

  // These block, and drop other packets meanwhile.
  Result<Path> resolve(const Peer& peer, const PathOptions& options, Milliseconds timeout);
  /// Once. The transport renews the lease as it receives and waits.
  Result<> register_name(std::string_view name, ServiceId service, std::chrono::seconds lease,
                         Milliseconds timeout);
  Result<> remove_name(Milliseconds timeout);

 private:
  Port() = default;

  std::unique_ptr<port::Transport> transport_;
  Backend backend_ = Backend::kAuto;
  std::function<void(std::string_view)> log_;
  NamedPort* named_ = nullptr;  ///< The transport, once it has a name.
  ServiceId named_service_;
};

}  // namespace fpgacm::bare
