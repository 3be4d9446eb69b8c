// greeted PEER: offers the example firmware a buffer through the kernel's CM, and prints what the
// firmware writes there.
#include <cstdio>

#include <fpgacm/host.hpp>

#include "checked.hpp"

int main(int argc, char** argv) {
  using namespace fpgacm;
  constexpr Milliseconds kPatience{20'000};
  if (argc != 2) return 2;
  const auto peer = checked(parse_peer(argv[1]));
  auto host = checked(Host::open({.backend = Backend::kKernel}));
  auto qp = checked(host->create_qp());
  const auto buffer = checked(qp->allocate(64, Access::kRemoteWrite));
  check(qp->post_receive(0));
  auto link = checked(host->connect(*peer, kDefaultIpService,
                                    {.qp = {.queue_pair = *qp},
                                     .private_data = to_private_data(buffer->remote),
                                     .timeout = kPatience}));
  check(qp->wait(kPatience));
  std::printf("%.64s\n", reinterpret_cast<const char*>(buffer->bytes.data()));
  check(link->disconnect(kPatience));
}
