// A CM or SA MAD, or an SMP, as named fields, by the field tables. Each `mad` here is 256 bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "mad/describe.hpp"
#include "mad/header.hpp"

namespace fpgacm::trace {

/// "REQ", "SIDR_REP", "SA_GET", "DR_SMP_SET", ...; "CM_UNKNOWN" or the like for what has no name.
std::string_view type_of(Bytes mad);
/// The class, method and attribute that a type stands for.
std::optional<mad::Header> header_for(std::string_view type);

/// A format, and where in a MAD it starts.
struct Part {
  const mad::FormatInfo* format = nullptr;
  std::size_t offset = 0;

  [[nodiscard]] Bytes in(Bytes mad) const { return mad.subspan(offset, format->size); }
};

/// The CM's message, the SA's first record or the SMP's attribute, if we have a table for it.
std::optional<Part> body_of(Bytes mad);
/// What an SMP has ahead of its attribute, and behind it.
std::optional<Part> smp_header_of(Bytes mad);
std::optional<Part> smp_paths_of(Bytes mad);
/// These lie in the body's private data.
std::optional<Part> ip_cm_header_of(Bytes mad);
std::optional<Part> buffer_record_of(Bytes mad);
std::optional<Part> window_limits_of(Bytes mad);
std::optional<Part> identity_of(Bytes mad);

/// With its group's prefix. A reserved field is named after its place, as in "reserved_90_4".
std::string name_of(const mad::FieldInfo& field);
/// `bytes` are those of the field's format. Bytes are in hex without their trailing zeros, and text
/// is as it came: escape it.
std::string value_of(const mad::FieldInfo& field, Bytes bytes);
void append_value(const mad::FieldInfo& field, Bytes bytes, std::string& out);
bool is_zero(const mad::FieldInfo& field, Bytes bytes);

}  // namespace fpgacm::trace
