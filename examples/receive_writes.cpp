// The host's side of a stream: connect, and take the FPGA's RDMA WRITEs as they land.
//
//   example_receive_writes            a simulated FPGA
//   example_receive_writes PEER       a real one, or `fpgacm device --send FILE`
#include <iostream>

#include <fpgacm/embedded.hpp>
#include <fpgacm/stream.hpp>

#include "must.hpp"

using namespace fpgacm;

std::uint64_t receive(Host host, const Peer& board) {
  Stream stream = must(host.receive(board));
  std::uint64_t total = 0;
  while (!stream.ended()) {
    const Chunk chunk = must(stream.next());
    total += chunk.bytes().size();  // Use the data here: it is lent until the chunk is destroyed.
  }
  must(stream.close());
  std::cout << "received " << total << " bytes\n";
  return total;
}

int main(int argc, char** argv) {
  if (argc > 1) {
    const Peer peer = must(parse_peer(argv[1]));
    receive(must(Host::open({.towards = peer})), peer);
    return 0;
  }
  const Guid board{0x0002c90300a1b2c3};
  const std::vector<std::uint8_t> samples(1'000'000, 0x5a);
  EmbeddedFabric fabric;
  must(fabric.add_device(board, {.stream = samples}));
  return receive(must(fabric.add_host(Guid{1})), board) == samples.size() ? 0 : 1;
}
