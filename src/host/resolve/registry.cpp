#include "host/resolve/registry.hpp"

#include <algorithm>

namespace fpgacm::host {
namespace {

// Two renewals in a row can fail before the name is lost.
Duration renewal_interval(const sa::ServiceRecord& record) {
  return Duration{std::chrono::seconds{record.lease}} / 3;
}

}  // namespace

Result<mad::Octets<64>> service_name_field(std::string_view name) {
  mad::Octets<64> field{};
  if (name.empty() || name.size() > field.size() || name.find('\0') != std::string_view::npos) {
    return text::invalid_argument(
        fmt::format("a service's name has 1 to {} bytes and no zero byte, unlike {}", field.size(),
                    text::quote(name)));
  }
  std::copy(name.begin(), name.end(), field.begin());
  return field;
}

Result<Resolver::Ticket> Registry::add(std::string_view name, ServiceId service,
                                       std::chrono::seconds lease, Time deadline,
                                       const Resolver::Done<void>& done) {
  const auto field = service_name_field(name);
  if (!field) return field.error();
  if (lease.count() < 1 || lease.count() >= sa::ServiceRecord::kEndlessLease) {
    return text::invalid_argument("a lease must be from 1 to 4294967294 seconds");
  }
  const port::PortInfo& port = transport_.port();
  const sa::ServiceRecord record{.service_id = service,
                                 .gid = port.gid,
                                 .pkey = sa::PKeyTable{port.pkeys}.preferred(),
                                 .lease = static_cast<std::uint32_t>(lease.count()),
                                 .name = *field};
  return resolver_.ask(
      sa::ServiceQuery::set(record), deadline, [this, record, done](const auto& answer) {
        if (!answer) return done(answer.error());
        forget(record.service_id);
        entries_[record.service_id] = {record, after(transport_.now(), renewal_interval(record))};
        done({});
      });
}

Result<Resolver::Ticket> Registry::remove(ServiceId service, Time deadline,
                                          const Resolver::Done<void>& done) {
  const auto found = entries_.find(service);
  if (found == entries_.end()) {
    return text::invalid_argument(fmt::format("no name is registered for service {}", service));
  }
  const sa::ServiceRecord record = found->second.record;
  forget(service);
  return resolver_.ask(sa::ServiceQuery::remove(record), deadline,
                       [done](const auto& answer) { done(answer ? Result<>{} : answer.error()); });
}

void Registry::forget(ServiceId service) {
  const auto entry = entries_.extract(service);
  if (entry && entry.mapped().renewing) resolver_.cancel(*entry.mapped().renewing);
}

// A renewal is a whole registration, so it also mends the records of an SA that has restarted.
void Registry::service() {
  for (auto& named : entries_) {
    Entry& entry = named.second;
    if (transport_.now() < entry.renewal) continue;
    if (entry.renewing) resolver_.cancel(*entry.renewing);
    entry.renewal = after(transport_.now(), renewal_interval(entry.record));
    const auto done = [this, &entry](const auto& answer) {
      entry.renewing.reset();
      if (!answer) log_("cannot renew a name: {}", answer.error().cause);
    };
    entry.renewing = resolver_.ask(sa::ServiceQuery::set(entry.record), entry.renewal, done);
  }
}

Time Registry::next_deadline() const {
  Time next = kNever;
  for (const auto& [service, entry] : entries_) next = std::min(next, entry.renewal);
  return next;
}

}  // namespace fpgacm::host
