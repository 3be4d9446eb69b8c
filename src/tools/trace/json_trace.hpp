// A MAD as one JSON object, and back. docs/traces.md specifies the format.
#pragma once

#include <string_view>

#include <fpgacm/error.hpp>

#include "text/json.hpp"
#include "tools/trace/fields.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

/// The two differ only in text that is not plain ASCII, so only a line with such text has the
/// second.
inline constexpr unsigned kJsonVersion = 1;
inline constexpr unsigned kUtf8JsonVersion = 2;

/// Reserved bits appear only where they are set.
text::Json json_of(const mad::FormatInfo& format, Bytes bytes);

/// The message must be a MAD.
text::Json json_of(const Message& message);

/// The message's payload is `storage`. Empty for an object that is no MAD, such as an error.
Result<std::optional<Message>> parse_message(std::string_view object, mad::Mad& storage,
                                             bool needs_data = false);

}  // namespace fpgacm::trace
