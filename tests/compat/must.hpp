// The examples' error handling: say why, and stop.
#pragma once

#include <cstdlib>
#include <iostream>
#include <type_traits>
#include <utility>

#include <fpgacm/text.hpp>

template <class T>
T must(fpgacm::Result<T> result) {  // NOLINT(*-value-param): it is moved from, unless T is void.
  if (!result) {
    std::cerr << to_string(result.error()) << '\n';
    std::exit(1);
  }
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}
