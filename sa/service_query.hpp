// The job of registering, removing or listing ServiceRecords.
#pragma once

#include <optional>
#include <span>

#include "sa/exchange.hpp"

namespace fpgacm::sa {

class ServiceQuery {
 public:
  /// The SA knows a record by its ServiceID, GID and P_Key, so this also renews a lease.
  static ServiceQuery set(const ServiceRecord& record) {
    using R = ServiceRecord;
    return {mad::Method::kSet, kIdentity | R::kByLease | R::kByName, record, {}};
  }
  static ServiceQuery remove(const ServiceRecord& record) {
    return {mad::Method::kDelete, kIdentity, record, {}};
  }
  /// Those that equal `like` in the components of `mask`. `out` must outlive the query.
  static ServiceQuery list(std::uint64_t mask, const ServiceRecord& like,
                           std::span<ServiceRecord> out) {
    return {mad::Method::kGetTable, mask, like, out};
  }

  [[nodiscard]] Request request(const Context& /*context*/) const { return request_; }
  void begin_answer() { list_ = {}; }
  void take(Bytes record) {
    ++list_.total;
    if (list_.stored < out_.size()) out_[list_.stored++] = mad::decode_at<ServiceRecord>(record);
  }
  std::optional<Outcome> end_answer(const Context& /*context*/, bool cut) {
    list_.cut = cut;
    return list_;
  }

 private:
  static constexpr std::uint64_t kIdentity =
      ServiceRecord::kByServiceId | ServiceRecord::kByGid | ServiceRecord::kByPKey;

  ServiceQuery(mad::Method method, std::uint64_t mask, const ServiceRecord& record,
               std::span<ServiceRecord> out)
      : request_(request_for(method, mask, record)), out_(out) {}

  Request request_;
  std::span<ServiceRecord> out_;
  ServiceList list_;
};

}  // namespace fpgacm::sa
