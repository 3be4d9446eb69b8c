#include "judge/mtu.hpp"

#include <algorithm>

#include "text/format.hpp"

namespace fpgacm::judge {

Finding mtu_black_hole(std::uint64_t frame, std::size_t passed, std::size_t lost,
                       std::size_t path_mtu) {
  const std::size_t needed = std::max(path_mtu, path_mtu_holding(lost));
  const bool passes_2048 = passed >= 2 * kUsualPathMtu;
  return {"mtu_black_hole", frame, "payload",
          fmt::format("packets with up to {} bytes of payload get through, and those with {} never "
                      "do: an MTU black hole, where some link's MTU is too small for path MTU {}",
                      passed, lost, needed),
          fmt::format("Use path MTU {}, or give both ends and every switch between them an "
                      "Ethernet MTU of {} or more",
                      passes_2048 ? 2 * kUsualPathMtu : kUsualPathMtu, ethernet_mtu_for(needed))};
}

}  // namespace fpgacm::judge
