// The parts of an SMP, by description.
#pragma once

#include <cstdint>
#include <span>

#include "mad/describe.hpp"

namespace fpgacm::mad {

struct SmpFormat {
  std::uint16_t attribute_id = 0;
  const char* title = "";  ///< As the specification writes it: "PortInfo".
  FormatInfo format;
};

std::span<const SmpFormat> smp_formats();
/// Null for an attribute that we have no table for.
const SmpFormat* find_smp_format(std::uint16_t attribute_id);

/// From the common header up to the attribute.
const FormatInfo& smp_header_format();
/// All that follows the attribute. It is reserved in an SMP that goes by LID.
const FormatInfo& smp_paths_format();

}  // namespace fpgacm::mad
