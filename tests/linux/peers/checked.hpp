// For a peer that ends at its first error.
#pragma once

#include <cstdio>
#include <cstdlib>

#include <fpgacm/error.hpp>

void check(const auto& outcome) {
  if (outcome) return;
  std::puts(to_string(outcome.error()).c_str());
  std::exit(1);
}

auto checked(auto outcome) {
  check(outcome);
  return outcome;
}
