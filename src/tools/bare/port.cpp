#include "tools/bare/port.hpp"

#include <random>
#include <utility>

#include "host/api/open.hpp"
#include "host/common/default_service.hpp"
#include "tools/bare/named_port.hpp"

namespace fpgacm::bare {

Result<Port> Port::open(const HostOptions& options) {
  auto opened = host::open_bare_port(options);
  if (!opened) return opened.error();
  Port port;
  port.transport_ = std::move(opened->transport);
  port.backend_ = opened->backend;
  port.log_ = options.log;
  return port;
}

LocalPort Port::local() const {
  const port::PortInfo& info = transport_->port();
  return {backend_, info.name, info.node_guid, info.port_guid, info.gid, info.lid};
}

ServiceId Port::usual_service(const Peer& peer) const {
  if (transport_->port().link == mad::Link::kInfiniBand) return kDefaultService;
  return host::choose_service(kAutoService, peer, Lid{}, ConnectOptions{}).first;
}

Result<Path> Port::resolve(const Peer& peer, const PathOptions& options, Milliseconds timeout) {
  return host::resolve_on(transport(), peer, options, after(transport_->now(), timeout));
}

Result<> Port::register_name(std::string_view name, ServiceId service, std::chrono::seconds lease,
                             Milliseconds timeout) {
  auto named =
      std::make_unique<NamedPort>(std::move(transport_), host::Log{log_}, std::random_device{}());
  named_ = named.get();
  named_service_ = service;
  transport_ = std::move(named);
  return named_->register_name(name, service, lease, timeout);
}

Result<> Port::remove_name(Milliseconds timeout) {
  return named_ != nullptr ? named_->remove_name(named_service_, timeout) : Result<>{};
}

}  // namespace fpgacm::bare
