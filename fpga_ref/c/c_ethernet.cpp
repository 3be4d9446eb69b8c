#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/link/ethernet/port.hpp"

using namespace fpgacm;

static_assert(FPGACM_MAX_FRAME >= ref::kMaxEthernetFrame);
static_assert(FPGACM_FRAME_OVERHEAD >= ref::kMaxEthernetFrame - mad::kMaxPayload);

fpgacm_link* fpgacm_ethernet_init(fpgacm_ethernet* storage, const fpgacm_ethernet_config* config) {
  ref::EthernetConfig own{.vlan = config->vlan,
                          .priority = config->priority,
                          .mtu = static_cast<Mtu>(config->mtu),
                          .tick_ns = config->tick_ns};
  for (const std::uint8_t byte : config->mac) own.mac.value = own.mac.value << 8U | byte;
  std::memcpy(own.ip.bytes.data(), config->ip, sizeof(config->ip));
  if (ref::find_fault(own) != nullptr) return nullptr;
  return c::make_link<ref::EthernetPort>(storage, own);
}
