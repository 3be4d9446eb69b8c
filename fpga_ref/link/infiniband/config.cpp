#include "fpga_ref/link/infiniband/config.hpp"

namespace fpgacm::ref {
namespace {

bool is_one_bit_up_to(unsigned value, unsigned highest) {
  return value - 1 < highest && (value & (value - 1)) == 0;
}

}  // namespace

const char* find_fault(const InfiniBandConfig& config) {
  if (config.node_guid == Guid{} || config.port_guid == Guid{}) return "a GUID is 0";
  if (config.tick_ns - 1 >= 1'000'000'000) return "tick: 1 ns to 1 s";
  if (config.vendor_id > 0xff'ffff) return "vendor ID: 24 bits";
  if (!is_valid(config.mtu)) return "bad MTU";
  if (!is_one_bit_up_to(config.width, 8)) return "width: 1, 2, 4 or 8";
  // 8 would be FDR10, which only a vendor's own attribute can state.
  if (!is_one_bit_up_to(config.speed, 128) || config.speed == 8)
    return "speed: 1, 2, 4, 16, 32, 64 or 128";
  if (config.lanes < 1 || config.lanes > 5) return "lanes: 1 to 5";
  return nullptr;
}

}  // namespace fpgacm::ref
