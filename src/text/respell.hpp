// The libraries name an option as the C++ API does. Other users know it by another name.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace fpgacm::text {

struct Spelling {
  std::string_view in_api;
  std::string_view for_user;
};

/// Replaces whole names, except within 'quotes'. The first spelling that matches is taken.
std::string respell(std::string_view words, std::span<const Spelling> spellings);

}  // namespace fpgacm::text
