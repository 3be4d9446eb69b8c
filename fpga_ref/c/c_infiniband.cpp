#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/link/infiniband/port.hpp"

using namespace fpgacm;

fpgacm_link* fpgacm_infiniband_init(fpgacm_infiniband* storage,
                                    const fpgacm_infiniband_config* config) {
  ref::InfiniBandConfig ours{.node_guid = Guid{config->node_guid},
                             .port_guid = Guid{config->port_guid},
                             .description = config->description,
                             .tick_ns = config->tick_ns,
                             .vendor_id = config->vendor_id,
                             .revision = config->revision,
                             .device_id = config->device_id,
                             .mtu = static_cast<Mtu>(config->mtu)};
  if (config->width != 0) ours.width = config->width;
  if (config->speed != 0) ours.speed = config->speed;
  if (config->lanes != 0) ours.lanes = config->lanes;
  if (ref::find_fault(ours) != nullptr) return nullptr;
  return c::make_link<ref::InfiniBandPort>(storage, ours);
}

uint16_t fpgacm_infiniband_lid(const fpgacm_infiniband* port) {
  const ref::PortState& state = c::held<ref::InfiniBandPort>(port).state();
  return state.active ? state.lid.value : 0;
}

void fpgacm_infiniband_link_lost(fpgacm_infiniband* port) {
  c::held<ref::InfiniBandPort>(port).link_lost();
}
