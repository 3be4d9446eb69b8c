#include "port/umad/ibsim.hpp"

#include <fcntl.h>
#include <infiniband/umad.h>
#include <link.h>

#include <array>
#include <cerrno>
#include <string_view>

#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

int is_ibsim_library(dl_phdr_info* object, std::size_t /*size*/, void* /*context*/) {
  const std::string_view path{object->dlpi_name};
  return path.substr(path.rfind('/') + 1).starts_with("libumad2sim.so") ? 1 : 0;
}

}  // namespace

bool under_ibsim() { return dl_iterate_phdr(is_ibsim_library, nullptr) != 0; }

Result<os::Descriptor> receive_unsolicited_under_ibsim(int umad_port, const PortInfo& port) {
  if (!under_ibsim()) return os::Descriptor{};
  // The subnet manager will take us for a rival and query us, and the preload library crashes on
  // a class that has no agent.
  for (const auto mgmt_class : {mad::MadClass::kSubnet, mad::MadClass::kSubnetDirected}) {
    if (umad_register(umad_port, static_cast<int>(mgmt_class), 1, 0, nullptr) < 0) {
      return text::system_error("cannot register with ibsim", errno);
    }
  }
  std::array<char, 256> path{};
  const int found = umad_get_issm_path(port.ca.c_str(), port.number, path.data(), path.size());
  if (found < 0) return text::system_error("cannot find ibsim's issm device", -found);
  os::Descriptor issm{::open(path.data(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  if (!issm) return text::system_error("cannot open ibsim's issm device", errno);
  return issm;
}

bool wait_under_ibsim(int umad_port, Time deadline, std::span<const int> others,
                      const os::Sleeper& sleep) {
  while (umad_poll(umad_port, 0) < 0 && os::steady_now() < deadline) {
    const os::Woken woken = sleep(others, os::steady_now() + std::chrono::milliseconds{1});
    if (woken != os::Woken::kDeadline) return woken == os::Woken::kReadable;
  }
  return true;
}

}  // namespace fpgacm::port
