// pcap, pcapng, ERF, compression, link layers and tunnels, behind the code that tells them apart.
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  auto reader = trace::Reader::open(
      Bytes{data, size},
      {.skips_copies = true, .salvages = true, .on_other_traffic = [](const trace::Glimpse&) {}});
  if (reader) fuzz::read_all(*reader);
  return 0;
}
