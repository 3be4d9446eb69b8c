// Hex text.
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::array kFormats{trace::Format::kAuto, trace::Format::kAuto, trace::Format::kHex,
                                trace::Format::kDecimal, trace::Format::kLog};
  const trace::ReadOptions options{static_cast<trace::WordOrder>(size % 3),
                                   kFormats[size % kFormats.size()]};
  fuzz::read_all(*trace::hex_source(trace::Input::from_memory({data, size}), options));
  return 0;
}
