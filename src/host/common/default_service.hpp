// What `kAutoService` stands for.
#pragma once

#include <optional>

#include <fpgacm/host.hpp>

namespace fpgacm::host {

struct ServiceChoice {
  ServiceId first;
  std::optional<ServiceId> fallback;  ///< For a peer that answers that it lacks the first.
};

/// `own_lid` is zero on Ethernet. Any service but `kAutoService` stands for itself.
ServiceChoice choose_service(ServiceId asked, const Peer& peer, Lid own_lid,
                             const ConnectOptions& options);
ServiceChoice choose_service(ServiceId asked, const Peer& peer, Lid own_lid,
                             const LookupOptions& options);

/// Of a board's registers, or with `for_lookup` of its identity.
ServiceChoice control_service(const Peer& peer, Lid own_lid, bool for_lookup);

/// Whether the peer turned a connection or a lookup down for want of the service.
bool lacks_service(const Error& error);
/// Whether the fallback's failure says nothing new, so that the first refusal is the one to report.
bool adds_nothing(const Error& of_fallback);

/// For a call that blocks. `attempt` takes a ServiceID, and gives a Result.
template <class Attempt>
auto try_services(const ServiceChoice& choice, Attempt attempt) {
  auto first = attempt(choice.first);
  if (first || !choice.fallback || !lacks_service(first.error())) return first;
  auto second = attempt(*choice.fallback);
  if (!second && adds_nothing(second.error())) return first;
  return second;
}

}  // namespace fpgacm::host
