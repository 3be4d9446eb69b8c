// pcap, pcapng, ERF, gzip and the link layers, behind the code that tells them apart.
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  auto reader = trace::Reader::open(Bytes{data, size});
  if (reader) fuzz::read_all(*reader);
  return 0;
}
