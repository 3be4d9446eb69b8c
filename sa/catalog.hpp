// The SA's formats, by description. Listing a table here also checks it at build time.
#pragma once

#include <cstdint>
#include <span>

#include "mad/describe.hpp"

namespace fpgacm::sa {

struct RecordFormat {
  std::uint16_t attribute_id = 0;
  mad::FormatInfo format;
};

/// What can follow the SA header.
std::span<const RecordFormat> record_formats();

/// Null for an attribute that we have no table for.
const mad::FormatInfo* find_record_format(std::uint16_t attribute_id);

/// The RMPP header and the SA header, in their order on the wire.
std::span<const mad::FormatInfo> header_formats();

}  // namespace fpgacm::sa
