// SMPs through an adapter's QP 0, by libibumad.
#pragma once

#include "port/smp_port.hpp"

namespace fpgacm::port {

/// With no name or number, it takes the first InfiniBand port whose link is up, Active or not.
Result<std::unique_ptr<SmpPort>> open_umad_smp_port(const std::string& ca, int number);

}  // namespace fpgacm::port
