// The bounds of a long run, from the environment.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace fpgacm::test {

inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

}  // namespace fpgacm::test
