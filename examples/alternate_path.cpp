// Offers an alternate path in the REQ, and later replaces it by LAP.
#include <fpgacm/embedded.hpp>

#include "must.hpp"

using namespace fpgacm;

int main() {
  EmbeddedFabric fabric;
  Host server = must(fabric.add_host(Guid{1}));
  Host client = must(fabric.add_host(Guid{2}));
  must(server.listen(kDefaultService));

  // The same port on another service level. With two ports, resolve the second one's GUID.
  Path spare = must(client.resolve(Guid{1}));
  spare.sl = 1;
  const QpOptions no_qp{.handshake_only = true};  // Only an adapter's queue pair can migrate.
  Connection link =
      must(client.start_connect(Guid{1}, kDefaultService, {.qp = no_qp, .alternate_path = spare}));
  const Connection served = must(server.accept({.qp = no_qp}));

  spare.sl = 2;
  must(link.set_alternate_path(spare));
  std::cout << "the peer's alternate SL is " << int{served.info().qp.alt_path.value().sl} << '\n';
}
