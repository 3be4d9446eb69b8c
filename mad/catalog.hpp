// Every format of this library, by description. Listing a table here also checks it at build time.
#pragma once

#include <cstdint>
#include <span>

#include "mad/describe.hpp"

namespace fpgacm::mad {

struct CmFormat {
  std::uint16_t attribute_id = 0;
  FormatInfo format;
};

/// The bodies that can follow a CM MAD's header.
std::span<const CmFormat> cm_formats();

/// Null for an attribute that the CM does not have.
const FormatInfo* find_cm_format(std::uint16_t attribute_id);

/// The MAD header, the packet headers and what travels in private data.
std::span<const FormatInfo> header_formats();

}  // namespace fpgacm::mad
