// The two sides of a connection.
#pragma once

#include <fpgacm/qp_attributes.hpp>

namespace fpgacm {

constexpr Role other(Role role) { return role == Role::kActive ? Role::kPassive : Role::kActive; }

/// One value for each side.
template <class T>
struct ByRole {
  T& operator[](Role role) { return role == Role::kActive ? active : passive; }
  const T& operator[](Role role) const { return role == Role::kActive ? active : passive; }

  T active{};
  T passive{};
};

}  // namespace fpgacm
