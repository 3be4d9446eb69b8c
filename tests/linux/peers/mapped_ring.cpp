// mapped_ring PEER FILE|memfd: verifies the pattern through a ring that is a shared mapping.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include <fpgacm/pattern.hpp>
#include <fpgacm/stream.hpp>

#include "checked.hpp"

namespace {

constexpr std::size_t kRingSize = 256U << 10U;

fpgacm::MutableBytes map_shared(const char* name) {
  const int file = name == std::string_view{"memfd"} ? memfd_create("ring", 0)
                                                     : open(name, O_RDWR | O_CREAT, 0600);
  void* start = file < 0 || ftruncate(file, kRingSize) != 0
                    ? MAP_FAILED
                    : mmap(nullptr, kRingSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) {
    std::perror(name);
    std::exit(2);
  }
  return {static_cast<std::uint8_t*>(start), kRingSize};
}

}  // namespace

int main(int argc, char** argv) {
  using namespace fpgacm;
  if (argc != 3) return 2;
  const auto peer = checked(parse_peer(argv[1]));
  auto host = checked(Host::open({.backend = Backend::kKernel}));
  auto stream = checked(host->receive(*peer, {.connect = {.timeout = Milliseconds{20'000}},
                                              .memory = map_shared(argv[2]),
                                              .max_bytes = 4 * kRingSize}));
  std::size_t verified = 0;
  while (!stream->ended()) {
    const auto chunk = checked(stream->next());
    if (find_pattern_fault(verified, chunk->bytes())) break;
    verified += chunk->bytes().size();
  }
  std::printf("verified %zu bytes\n", verified);
}
