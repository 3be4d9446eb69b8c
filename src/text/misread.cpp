#include <cstdio>
#include <cstdlib>

#include <fpgacm/text.hpp>

namespace fpgacm {

void abort_for_misread(const Error* error) {
  const std::string words = error != nullptr
                                ? "the value of a Result that failed was read: " + to_string(*error)
                                : "the error of a Result that succeeded was read";
  std::fprintf(stderr, "fpgacm: %s\n", words.c_str());
  std::abort();
}

}  // namespace fpgacm
