#include "port/fabric/sa_services.hpp"

namespace fpgacm::fabric {
namespace {

using sa::ServiceRecord;

constexpr std::uint64_t kNeededToSet = ServiceRecord::kByServiceId | ServiceRecord::kByGid;

bool is_like(const ServiceRecord& record, std::uint64_t mask, const ServiceRecord& like) {
  const auto ignores = [&](std::uint64_t component) { return (mask & component) == 0; };
  return (ignores(ServiceRecord::kByServiceId) || record.service_id == like.service_id) &&
         (ignores(ServiceRecord::kByGid) || record.gid == like.gid) &&
         (ignores(ServiceRecord::kByPKey) || record.pkey == like.pkey) &&
         (ignores(ServiceRecord::kByName) || record.name == like.name);
}

}  // namespace

Matches ServiceTable::serve(Time now, const mad::Mad& query) {
  const sa::Headers headers = sa::headers_of(query);
  const std::uint64_t mask = headers.sa.component_mask;
  const auto like = mad::decode_at<ServiceRecord>(query, sa::kDataOffset);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.expiry <= now; });
  if (headers.common.method == mad::Method::kSet) return set(now, mask, like);
  Matches matches;
  for (const Entry& entry : entries_) {
    if (is_like(entry.record, mask, like)) matches.append(entry.record);
  }
  if (headers.common.method == mad::Method::kDelete && matches.bytes.size() == matches.stride) {
    std::erase_if(entries_, [&](const Entry& entry) { return is_like(entry.record, mask, like); });
  }
  return matches;
}

Matches ServiceTable::set(Time now, std::uint64_t mask, const ServiceRecord& record) {
  if ((mask & kNeededToSet) != kNeededToSet) return {.status = sa::kStatusInvalidRequest};
  std::erase_if(entries_, [&](const Entry& entry) {
    return is_like(entry.record, kNeededToSet | ServiceRecord::kByPKey, record);
  });
  if (entries_.size() == kCapacity) return {.status = sa::kStatusNoResources};
  const bool endless =
      (mask & ServiceRecord::kByLease) == 0 || record.lease == ServiceRecord::kEndlessLease;
  entries_.push_back({record, endless ? kNever : after(now, std::chrono::seconds{record.lease})});
  Matches matches;
  matches.append(record);
  return matches;
}

}  // namespace fpgacm::fabric
