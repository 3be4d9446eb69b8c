#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/link/fixed_port.hpp"

using namespace fpgacm;

fpgacm_link* fpgacm_fixed_link_init(fpgacm_fixed_link* storage, const fpgacm_port* address) {
  if (address->link > FPGACM_ROCE_V2) return nullptr;
  Gid gid;
  std::memcpy(gid.bytes.data(), address->gid, sizeof(address->gid));
  return c::make_link<ref::FixedPort>(storage, static_cast<mad::Link>(address->link),
                                      Lid{address->lid}, gid, PKey{address->pkey});
}
