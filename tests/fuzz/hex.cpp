// Hex text.
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto order = static_cast<trace::WordOrder>(size % 3);
  fuzz::read_all(*trace::hex_source(trace::Input::from_memory({data, size}), order));
  return 0;
}
