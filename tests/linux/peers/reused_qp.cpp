// reused_qp PEER: has one queue pair serve three connections to an echo, and prints what comes
// back.
#include <cstdio>

#include <fpgacm/host.hpp>

#include "checked.hpp"

int main(int argc, char** argv) {
  using namespace fpgacm;
  constexpr Milliseconds kPatience{20'000};
  if (argc != 2) return 2;
  const auto peer = checked(parse_peer(argv[1]));
  auto host = checked(Host::open());
  auto qp = checked(host->create_qp());
  const MutableBytes bytes = checked(qp->allocate(2))->bytes;
  for (int round = 1; round <= 3; ++round) {
    check(qp->post_receive(round, bytes.last(1)));
    check(qp->post_receive(99));  // It is flushed, and never polled.
    auto link = checked(
        host->connect(*peer, kDefaultIpService, {.qp = {.queue_pair = *qp}, .timeout = kPatience}));
    bytes[0] = static_cast<std::uint8_t>(10 * round);
    check(qp->post({.local = bytes.first(1)}));
    for (int completions = 0; completions < 2; ++completions) {
      const auto done = checked(qp->wait(kPatience));
      if (done->kind != Completion::Kind::kReceived) continue;
      std::printf("receive %d has %d\n", static_cast<int>(done->id), bytes[1]);
    }
    check(link->disconnect(kPatience));
    check(qp->reset());
  }
}
