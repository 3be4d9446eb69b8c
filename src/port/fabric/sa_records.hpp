// What the embedded SA knows: the records that match a query, as OpenSM would choose them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "port/fabric/fabric.hpp"
#include "sa/records.hpp"

namespace fpgacm::fabric {

struct Matches {
  /// Each value of the record must fit its field.
  template <class Record>
  void append(const Record& record) {
    stride = (Record::kSize + sa::kStrideUnit - 1) / sa::kStrideUnit * sa::kStrideUnit;
    bytes.resize(bytes.size() + stride);
    static_cast<void>(mad::encode_at(record, bytes, bytes.size() - stride));
  }

  std::uint16_t status = 0;
  std::size_t stride = 0;
  std::vector<std::uint8_t> bytes;
};

/// Goes by the components that `sa/records.hpp` names. A port sees only those it can talk to.
Matches find_records(std::span<const PortConfig> ports, const PortConfig& asker,
                     const mad::Mad& query);

}  // namespace fpgacm::fabric
