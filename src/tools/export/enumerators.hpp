// An enum's names, from the compiler, so that no second list of them can fall behind.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace fpgacm::exports {
namespace detail {

// GCC and Clang end this with "Enum::kName]", or with a number if the value has no name.
template <auto kValue>
constexpr const char* signature() {
  return __PRETTY_FUNCTION__;
}

template <class Enum, std::size_t... kValues>
constexpr auto signatures(std::index_sequence<kValues...> /*values*/) {
  return std::array{signature<static_cast<Enum>(kValues)>()...};
}

}  // namespace detail

/// "NO_QP" for kNoQp. Empty for a value that has no name, or is above 255.
template <class Enum>
std::string enumerator_name(std::size_t value) {
  static constexpr auto kSignatures = detail::signatures<Enum>(std::make_index_sequence<256>{});
  const std::string_view signature = value < kSignatures.size() ? kSignatures[value] : "";
  const std::size_t start = signature.rfind("::k");
  if (start == std::string_view::npos) return {};
  std::string name;
  for (const char c : signature.substr(start + 3, signature.size() - start - 4)) {
    if (c >= 'A' && c <= 'Z' && !name.empty()) name += '_';
    name += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return name;
}

}  // namespace fpgacm::exports
