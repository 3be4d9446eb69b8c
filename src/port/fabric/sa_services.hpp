// The embedded SA's ServiceRecords and their leases.
#pragma once

#include <vector>

#include "port/fabric/sa_records.hpp"

namespace fpgacm::fabric {

class ServiceTable {
 public:
  static constexpr std::size_t kCapacity = 4096;

  /// Takes a Get, GetTable, Set or Delete of a ServiceRecord.
  Matches serve(Time now, const mad::Mad& query);

 private:
  struct Entry {
    sa::ServiceRecord record;
    Time expiry;
  };

  Matches set(Time now, std::uint64_t mask, const sa::ServiceRecord& record);

  std::vector<Entry> entries_;
};

}  // namespace fpgacm::fabric
