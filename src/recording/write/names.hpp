// The names of a recording's files, from a pattern with {peer} and {time}.
#pragma once

#include <string>
#include <string_view>

#include <fpgacm/run.hpp>

namespace fpgacm::recording {

inline constexpr std::string_view kPeerField = "{peer}";
inline constexpr std::string_view kTimeField = "{time}";

/// With each `field` replaced.
std::string fill_in(std::string pattern, std::string_view field, std::string_view value);

/// The first word in braces that is no field, or nothing.
std::string_view unknown_field_in(std::string_view pattern);

/// Makes those that `path` lies in, so that they outlast a power cut.
Result<> make_folders_for(const std::string& path);

/// Renames the index of data that was moved or removed, since it may be all that explains a copy.
Result<> set_index_aside(const std::string& index_path);

}  // namespace fpgacm::recording
