// A user's shared object, such as a Python module, that has the host library inside it.
#include <fpgacm/embedded.hpp>

extern "C" bool plug_in_connect() {
  fpgacm::EmbeddedFabric fabric;
  auto host = fabric.add_host(fpgacm::Guid{1});
  return host && fabric.add_device(fpgacm::Guid{2}) && host->connect(fpgacm::Guid{2});
}
