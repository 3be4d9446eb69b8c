// XRC: one connection reaches two receive queues. The REP names the first, and SIDR the second.
#include <fpgacm/embedded.hpp>

#include "must.hpp"

using namespace fpgacm;

int main() {
  constexpr ServiceId kSecondQueue{0x0200000000000002};
  EmbeddedFabric fabric;
  Host server = must(fabric.add_host(Guid{1}));
  Host client = must(fabric.add_host(Guid{2}));

  QueuePair target =
      must(server.create_qp({.type = QpType::kXrc, .role = Role::kPassive, .srqs = 2}));
  for (const Srqn srq : target.srqs()) must(target.post_receive(srq, 0));
  must(server.serve_datagrams(kSecondQueue, {.qpn = Qpn{target.srqs()[1].value}}));
  must(server.listen(kDefaultService));
  const Connection link =
      must(client.start_connect(Guid{1}, kDefaultService, {.qp_type = QpType::kXrc}));
  const Connection served = must(server.accept({.qp = {.queue_pair = target}}));

  const Srqn first = must(srq_in(link.info().private_data));
  const Srqn second{must(client.lookup(Guid{1}, kSecondQueue)).address.qpn.value};
  QueuePair initiator = *link.queue_pair();
  for (const Srqn srq : {first, second}) {
    must(initiator.post({.remote_srq = srq}));
    const Completion done = must(target.wait());
    std::cout << "a message on SRQ " << to_string(done.srq) << '\n';
    if (done.srq != srq) return 1;
  }
  return first == second ? 1 : 0;
}
