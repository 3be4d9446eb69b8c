#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/link/infiniband/port.hpp"

using namespace fpgacm;

static_assert(FPGACM_PORT_INIT == static_cast<int>(mad::LinkState::kInit));
static_assert(FPGACM_PORT_ARMED == static_cast<int>(mad::LinkState::kArmed));
static_assert(FPGACM_PORT_ACTIVE == static_cast<int>(mad::LinkState::kActive));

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

void fpgacm_infiniband_get_settings(const fpgacm_infiniband* port,
                                    fpgacm_infiniband_settings* settings) {
  const mad::PortInfo& info = c::held<ref::InfiniBandPort>(port).settings().info;
  *settings = {
      .state = static_cast<uint8_t>(info.state),
      .lanes = static_cast<uint8_t>(mad::lane_count(info.lanes_operational)),
      .mtu = static_cast<uint8_t>(info.neighbour_mtu),
      .widths = info.width_enabled,
      .speeds = static_cast<uint8_t>(info.extended_speed_enabled << 4U | info.speed_enabled)};
}

bool fpgacm_infiniband_poll_retrain(fpgacm_infiniband* port) {
  return c::held<ref::InfiniBandPort>(port).poll_retrain();
}
