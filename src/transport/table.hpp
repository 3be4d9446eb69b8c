// An SA table as the kernel delivers it: the first segment's headers, then all the records.
#pragma once

#include <cstddef>

#include "mad/header.hpp"

namespace fpgacm::transport {

bool is_table(Bytes payload);

/// The RMPP segments that carried a table. `index` is from 0.
std::size_t segment_count(Bytes table);
mad::Mad segment_of(Bytes table, std::size_t index);

}  // namespace fpgacm::transport
