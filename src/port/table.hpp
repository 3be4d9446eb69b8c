// An SA table as the kernel delivers it: the first segment's headers, then all the records.
#pragma once

#include <cstddef>

#include "sa/records.hpp"

namespace fpgacm::port {

bool is_table(Bytes payload);

/// The RMPP segments that carry a table's records. `index` is from 0.
std::size_t segment_count(Bytes records);
mad::Mad segment_of(sa::Headers headers, Bytes records, std::size_t index);

}  // namespace fpgacm::port
