// For a step that is not what a test is about.
#pragma once

#include <stdexcept>
#include <type_traits>
#include <utility>

#include <fpgacm/text.hpp>

namespace fpgacm::test {

/// The value. An error is thrown, in words.
template <class T>
T must(Result<T> result) {  // NOLINT(*-value-param): it is moved from, unless T is void.
  if (!result) throw std::runtime_error(to_string(result.error()));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace fpgacm::test
