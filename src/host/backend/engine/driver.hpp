// The back end that runs our own CM engine over a transport.
#pragma once

#include <memory>

#include "host/backend/driver.hpp"

namespace fpgacm::host {

std::unique_ptr<Driver> make_engine_driver(const Environment& environment);

}  // namespace fpgacm::host
