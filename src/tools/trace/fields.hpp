// A CM or SA MAD as named fields, by the field tables. Each `mad` here is 256 bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "mad/describe.hpp"
#include "mad/header.hpp"

namespace fpgacm::trace {

/// "REQ", "SIDR_REP", "SA_GET", ...; "CM_UNKNOWN" or "SA_UNKNOWN" for what has no name.
std::string_view type_of(Bytes mad);
/// The class, method and attribute that a type stands for.
std::optional<mad::Header> header_for(std::string_view type);

/// A format, and where in a MAD it starts.
struct Part {
  const mad::FormatInfo* format = nullptr;
  std::size_t offset = 0;

  [[nodiscard]] Bytes in(Bytes mad) const { return mad.subspan(offset, format->size); }
};

/// The CM's message, or the SA's first record. Empty where there is none that we have a table for.
std::optional<Part> body_of(Bytes mad);
/// These two lie in the body's private data.
std::optional<Part> ip_cm_header_of(Bytes mad);
std::optional<Part> buffer_record_of(Bytes mad);

/// With its group's prefix. A reserved field is named after its place, as in "reserved_90_4".
std::string name_of(const mad::FieldInfo& field);
/// `bytes` are those of the field's format. Bytes are in hex without their trailing zeros, and text
/// is as it came: escape it.
std::string value_of(const mad::FieldInfo& field, Bytes bytes);
void append_value(const mad::FieldInfo& field, Bytes bytes, std::string& out);
bool is_zero(const mad::FieldInfo& field, Bytes bytes);

}  // namespace fpgacm::trace
