// The host's side of a stream: connect by GUID, and take the FPGA's RDMA WRITEs as they land.
//
//   example_receive_writes            a simulated FPGA
//   example_receive_writes PEER       a real one, or `fpgacm device --send FILE`
#include <iostream>

#include <fpgacm/embedded.hpp>

#include "must.hpp"

using namespace fpgacm;

bool receive(Host& host, const Peer& board, ServiceId service) {
  constexpr std::size_t kSlots = 8;
  constexpr std::size_t kSlotSize = 65536;
  QueuePair qp = must(host.create_qp());
  const Buffer ring = must(qp.allocate(kSlots * kSlotSize, Access::kRemoteWrite));
  for (std::size_t i = 0; i <= kSlots; ++i) must(qp.post_receive(0));

  Connection link = must(host.connect(
      board, service, {.qp = {.queue_pair = qp}, .private_data = to_private_data(ring.remote)}));
  const std::uint64_t size = must(buffer_in(link.info().private_data)).length;

  std::uint64_t total = 0;
  for (Completion done; done.kind != Completion::Kind::kReceived;) {  // A SEND ends the stream.
    done = must(qp.wait());
    if (done.kind != Completion::Kind::kWritten || done.length > kSlotSize) continue;
    const std::uint32_t chunk = done.immediate.value_or(0);
    const Bytes data = ring.bytes.subspan(chunk % kSlots * kSlotSize, done.length);
    total += data.size();  // Use the data here.
    must(qp.post_receive(0));
    must(qp.post({.op = Work::Op::kSend, .immediate = chunk + 1}));  // The slot is free again.
  }
  must(link.disconnect());
  std::cout << "received " << total << " of " << size << " bytes\n";
  return total == size;
}

int main(int argc, char** argv) {
  if (argc > 1) {
    Host host = must(Host::open());
    const Peer board = must(parse_peer(argv[1]));
    const bool by_guid = std::holds_alternative<Guid>(board);
    return receive(host, board, by_guid ? kDefaultService : kDefaultIpService) ? 0 : 1;
  }
  const Guid board{0x0002c90300a1b2c3};
  EmbeddedFabric fabric;
  must(fabric.add_device(board, {.stream = std::vector<std::uint8_t>(1'000'000, 0x5a)}));
  Host host = must(fabric.add_host(Guid{1}));
  return receive(host, board, kDefaultService) ? 0 : 1;
}
