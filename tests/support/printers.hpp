// How GoogleTest shows our types when an expectation fails.
#pragma once

#include <ostream>

#include <fpgacm/text.hpp>

namespace fpgacm {

template <class Tag, class Rep, unsigned Bits>
void PrintTo(Number<Tag, Rep, Bits> number, std::ostream* out) {
  if constexpr (requires { to_string(number); }) {
    *out << to_string(number);
  } else {
    *out << number.value;
  }
}

void PrintTo(const Gid& gid, std::ostream* out);
void PrintTo(QpType type, std::ostream* out);
void PrintTo(const Error& error, std::ostream* out);
void PrintTo(const Path& path, std::ostream* out);
void PrintTo(const QpAttributes& qp, std::ostream* out);

}  // namespace fpgacm
