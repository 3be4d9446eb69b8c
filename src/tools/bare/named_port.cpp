#include "tools/bare/named_port.hpp"

#include <algorithm>
#include <utility>

#include "host/resolve/await.hpp"

namespace fpgacm::bare {

NamedPort::NamedPort(std::unique_ptr<port::Transport> inner, host::Log log, std::uint64_t seed)
    : Wrapper(std::move(inner)),
      log_(std::move(log)),
      resolver_(*this, log_, seed),
      registry_(*this, resolver_, log_) {}

Result<> NamedPort::register_name(std::string_view name, ServiceId service,
                                  std::chrono::seconds lease, Duration timeout) {
  return host::await_resolver<void>(*this, resolver_, [&](const auto& done) {
    return registry_.add(name, service, lease, after(now(), timeout), done);
  });
}

Result<> NamedPort::remove_name(ServiceId service, Duration timeout) {
  return host::await_resolver<void>(*this, resolver_, [&](const auto& done) {
    return registry_.remove(service, after(now(), timeout), done);
  });
}

// After one of the SA's packets it returns nothing, but `wait` returns at once if more have come.
std::optional<mad::Packet> NamedPort::receive() {
  std::optional<mad::Packet> packet = Wrapper::receive();
  if (packet && host::Resolver::takes(*packet))
    resolver_.handle(*std::exchange(packet, std::nullopt));
  registry_.service();
  resolver_.service();
  return packet;
}

bool NamedPort::wait(Time deadline, std::span<const int> others) {
  return Wrapper::wait(std::min({deadline, registry_.next_deadline(), resolver_.next_deadline()}),
                       others);
}

}  // namespace fpgacm::bare
