// With FPGACM_DRIVER=NAME, each host of a Bench has such an adapter in place of our data engine.
#include <cstdlib>
#include <stdexcept>

#include "fake_verbs/adapter.hpp"
#include "host/bench.hpp"

namespace fpgacm::fake {
namespace {

bool choose_driver() {
  Subnet::add_host_with = add_host;
  const char* const name = std::getenv("FPGACM_DRIVER");
  if (name == nullptr) return false;
  const auto* const found = std::ranges::find(kDrivers, name, &Driver::name);
  if (found == kDrivers.end()) throw std::invalid_argument{"FPGACM_DRIVER names no driver"};
  Subnet::driver = found;
  return true;
}

[[maybe_unused]] const bool kIsChosen = choose_driver();

}  // namespace
}  // namespace fpgacm::fake
