// What the exported packages hold, in no particular language.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fpgacm::exports {

struct Constant {
  /// Upper case and of two words or more, so never a language's reserved word. Users' code
  /// depends on it.
  std::string name;
  std::uint64_t value = 0;
  unsigned width = 0;  ///< Of a value on the wire, in bits; 0 for an offset or a size.
};

struct Section {
  std::string title;
  std::vector<Constant> constants;
};

std::vector<Section> constants();

}  // namespace fpgacm::exports
