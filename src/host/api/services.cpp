// The public calls for services that go by name.
#include <algorithm>

#include "host/core.hpp"

namespace fpgacm {
namespace {

constexpr std::size_t kMostServices = 16'384;

Result<ServiceListing> list(host::Core& core, std::uint64_t mask, const sa::ServiceRecord& like,
                            Time deadline) {
  std::vector<sa::ServiceRecord> records(kMostServices);
  const auto found = host::await_resolver<sa::ServiceList>(core, [&](const auto& done) {
    return core.resolver().ask(sa::ServiceQuery::list(mask, like, records), deadline, done);
  });
  if (!found) return found.error();
  ServiceListing listing{.complete = !found->cut && found->stored == found->total};
  for (const sa::ServiceRecord& record : std::span{records}.first(found->stored)) {
    const auto& name = record.name;
    listing.services.push_back(
        {{name.begin(), std::find(name.begin(), name.end(), 0)}, record.gid, record.service_id});
  }
  return listing;
}

}  // namespace

Result<> Host::register_name(std::string_view name, ServiceId service, std::chrono::seconds lease,
                             Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  return host::await_resolver<void>(*core_, [&](const auto& done) {
    return core_->registry().add(name, service, lease, core_->deadline_after(timeout), done);
  });
}

Result<> Host::remove_name(ServiceId service, Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  return host::await_resolver<void>(*core_, [&](const auto& done) {
    return core_->registry().remove(service, core_->deadline_after(timeout), done);
  });
}

Result<ServiceListing> Host::discover_services(Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  const Time deadline = core_->deadline_after(timeout);
  auto whole = list(*core_, 0, {}, deadline);
  if (!whole || whole->complete || whole->services.size() == kMostServices) return whole;
  // The table was cut short, as under ibsim. Each port's share of it is more likely to fit.
  const auto nodes = host::await_resolver<std::vector<Node>>(
      *core_, [&](const auto& done) { return core_->resolver().list_nodes(deadline, done); });
  if (!nodes) return nodes.error();
  ServiceListing listing;
  for (const Node& node : *nodes) {
    const Gid gid = Gid::from(port().gid.prefix(), node.port_guid);
    const auto part = list(*core_, sa::ServiceRecord::kByGid, {.gid = gid}, deadline);
    if (!part) return part.error();
    listing.services.insert(listing.services.end(), part->services.begin(), part->services.end());
    listing.complete = listing.complete && part->complete;
    if (listing.services.size() >= kMostServices) return ServiceListing{listing.services, false};
  }
  return listing;
}

Result<NamedService> Host::find_service(std::string_view name, Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  const auto field = host::service_name_field(name);
  if (!field) return field.error();
  const auto found =
      list(*core_, sa::ServiceRecord::kByName, {.name = *field}, core_->deadline_after(timeout));
  if (!found) return found.error();
  if (found->services.empty()) {
    return Error{ErrorCode::kUnknownPeer, "the SA knows no service named " + text::quote(name),
                 "'fpgacm discover' lists the names; a lease that is not renewed runs out"};
  }
  if (found->services.size() > 1 || !found->complete) {
    return Error{ErrorCode::kUnknownPeer, "more than one service is named " + text::quote(name),
                 "Choose one from 'fpgacm discover', and give its GUID and ServiceID"};
  }
  return found->services.front();
}

}  // namespace fpgacm
