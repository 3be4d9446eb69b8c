// The libraries name an option as the API does. The program's user knows it as a flag.
#pragma once

#include <string>
#include <string_view>

#include <fpgacm/error.hpp>

namespace fpgacm::cli {

/// Turns the API's names into flags, except within 'quotes'.
std::string with_flags(std::string_view words);
Error with_flags(Error error);

}  // namespace fpgacm::cli
