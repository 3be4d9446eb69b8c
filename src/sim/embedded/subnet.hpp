// The simulated subnet behind an EmbeddedFabric, for watching its packets and damaging them.
#pragma once

#include <fpgacm/embedded.hpp>

#include "port/fabric/fabric.hpp"

namespace fpgacm::embedded {

fabric::Fabric& subnet_of(EmbeddedFabric& embedded);

}  // namespace fpgacm::embedded
