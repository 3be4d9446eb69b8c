// The functions that fpgacm.pyi declares. write_signatures.py makes the list.
#pragma once

#include <vector>

namespace fpgacm::python {

struct Signature {
  const char* owner;  ///< Its class. Empty for the module.
  const char* name;   ///< Empty for the class itself, whose `types` are those of its attributes.
  const char* parameters;
  const char* types;  ///< A line for each parameter, and one for the result.
};

std::vector<Signature> stub_signatures();

}  // namespace fpgacm::python
