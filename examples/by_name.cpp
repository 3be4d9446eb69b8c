// One host registers a name with the SA, and another connects by that name alone.
#include <fpgacm/embedded.hpp>

#include "must.hpp"

using namespace fpgacm;

int main() {
  EmbeddedFabric fabric;
  Host server = must(fabric.add_host(Guid{1}));
  must(server.listen(ServiceId{0x0200000000000007}));
  must(server.register_name("adc0", ServiceId{0x0200000000000007}));

  Host client = must(fabric.add_host(Guid{2}));
  const NamedService adc = must(client.find_service("adc0"));
  const Connection link = must(client.start_connect(adc.gid, adc.service));
  const Connection served = must(server.accept());
  std::cout << "adc0 is " << to_string(link.info().remote_ca_guid) << '\n';
}
