// An SA table as the kernel delivers it: the first segment's headers, then all the records.
#pragma once

#include <cstddef>

#include "mad/header.hpp"

namespace fpgacm::transport {

/// The MAD, RMPP and SA headers.
inline constexpr std::size_t kTableHeaderSize = 56;

constexpr bool is_table(Bytes payload) {
  if (payload.size() < kTableHeaderSize) return false;
  const auto header = mad::decode_at<mad::Header>(payload);
  return header.mgmt_class == mad::MadClass::kSa && header.status == 0 &&
         (header.method == mad::Method::kGetTableResp ||
          header.method == mad::Method::kGetMultiResp);
}

}  // namespace fpgacm::transport
