// The sending side of a stream, for a program that stands in for a board.
//
//   example_send_stream            to a simulated receiver
//   example_send_stream ADDRESS    from this local address, to `fpgacm connect ADDRESS --receive -`
#include <iostream>

#include <fpgacm/embedded.hpp>
#include <fpgacm/stream.hpp>

#include "must.hpp"

using namespace fpgacm;

std::uint64_t send(Host& host) {
  StreamWriter writer = must(host.send({}));  // Waits for a receiver.
  for (std::uint8_t block = 0; block < 100; ++block) {
    must(writer.write(std::vector<std::uint8_t>(10'000, block)));  // Waits while its ring is full.
  }
  must(writer.finish());
  std::cout << "sent " << writer.written() << " bytes\n";
  return writer.written();
}

int main(int argc, char** argv) {
  const Guid source_guid{1};
  EmbeddedFabric fabric;
  Host source = must(argc > 1 ? Host::open({.bind = must(parse_gid(argv[1]))})
                              : fabric.add_host(source_guid));
  must(source.listen(kDefaultService));
  if (argc > 1) {
    send(source);
    return 0;
  }
  // One thread plays both ends, so all that is sent must fit the receiver's ring.
  Host sink = must(fabric.add_host(Guid{2}));
  Stream stream =
      must(sink.start_receive(source_guid, {.ring_size = 64 << 20, .slot_size = 65536}));
  const std::uint64_t sent = send(source);
  while (!stream.ended()) must(stream.next());
  return stream.status().bytes == sent ? 0 : 1;
}
