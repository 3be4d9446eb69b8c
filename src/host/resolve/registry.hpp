// The names that a port has registered with the SA, and the renewal of their leases.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string_view>

#include "host/resolve/resolver.hpp"

namespace fpgacm::host {

Result<mad::Octets<64>> service_name_field(std::string_view name);

class Registry {
 public:
  Registry(port::Transport& transport, Resolver& resolver, const Log& log)
      : transport_(transport), resolver_(resolver), log_(log) {}

  // Each asks the SA, and calls `done` as `Resolver` does.
  Result<Resolver::Ticket> add(std::string_view name, ServiceId service, std::chrono::seconds lease,
                               Time deadline, const Resolver::Done<void>& done);
  Result<Resolver::Ticket> remove(ServiceId service, Time deadline,
                                  const Resolver::Done<void>& done);

  void service();
  [[nodiscard]] Time next_deadline() const;

 private:
  struct Entry {
    sa::ServiceRecord record;
    Time renewal = kNever;
    std::optional<Resolver::Ticket> renewing;
  };

  void forget(ServiceId service);

  port::Transport& transport_;
  Resolver& resolver_;
  const Log& log_;
  std::map<ServiceId, Entry> entries_;
};

}  // namespace fpgacm::host
