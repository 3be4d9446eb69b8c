// A logic analyser's CSV.
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const trace::ReadOptions options{.word_order = static_cast<trace::WordOrder>(size % 3),
                                   .salvages = true};
  fuzz::read_all(*trace::csv_source(trace::Input::from_memory({data, size}), options));
  return 0;
}
