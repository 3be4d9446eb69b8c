// UC: the sender keeps nothing for retries, and numbers its messages so that a loss shows.
#include <fpgacm/embedded.hpp>

#include "must.hpp"

using namespace fpgacm;

int main() {
  constexpr std::uint32_t kFrames = 4;
  constexpr std::size_t kFrameSize = 8192;
  EmbeddedFabric fabric;
  Host server = must(fabric.add_host(Guid{1}));
  Host camera = must(fabric.add_host(Guid{2}));

  // A message that finds no receive is dropped, so post them before accepting.
  QueuePair in = must(server.create_qp({.type = QpType::kUc}));
  const Buffer ring = must(in.allocate(kFrames * kFrameSize, Access::kRemoteWrite));
  for (std::uint32_t i = 0; i < kFrames; ++i) must(in.post_receive(i));
  must(server.listen(kDefaultService));
  const Connection link =
      must(camera.start_connect(Guid{1}, kDefaultService, {.qp_type = QpType::kUc}));
  const Connection served = must(server.accept({{.queue_pair = in}, to_private_data(ring.remote)}));

  QueuePair out = *link.queue_pair();
  const RemoteBuffer target = must(buffer_in(link.info().private_data));
  const Buffer frame = must(out.allocate(kFrameSize));
  for (std::uint32_t number = 0; number < kFrames; ++number) {
    must(out.post({.op = Work::Op::kWrite,
                   .local = frame.bytes,
                   .remote_address = target.address + number * kFrameSize,
                   .rkey = target.rkey,
                   .immediate = number}));
    must(out.wait());  // It has left, which does not say that it has arrived.
    std::cout << "frame " << must(in.wait()).immediate.value_or(0) << " is whole\n";
  }
}
