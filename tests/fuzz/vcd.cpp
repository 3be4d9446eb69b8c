// A VCD. Half the inputs are only its changes, so that the fuzzer gets past the declarations.
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string text{trace::chars_of({data, size})};
  if (size % 2 == 0) {
    text.insert(0,
                "$timescale 1ns $end $var wire 1 c clk $end $var wire 64 \" tdata $end "
                "$var wire 8 # tkeep $end $var wire 1 % tvalid $end $var wire 1 & tlast $end "
                "$var wire 1 ( tready $end $enddefinitions $end\n");
  }
  const trace::ReadOptions options{.clock = size % 4 == 0 ? "none" : "", .salvages = true};
  const Bytes bytes{reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
  fuzz::read_all(*trace::vcd_source(trace::Input::from_memory(bytes), options));
  return 0;
}
