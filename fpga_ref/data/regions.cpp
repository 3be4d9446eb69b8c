#include "fpga_ref/data/regions.hpp"

namespace fpgacm::ref {

std::optional<MutableBytes> translate(std::span<const Region> regions, const mad::Reth& reth,
                                      Access wanted) {
  if (reth.dma_length == 0) return MutableBytes{};
  for (const Region& region : regions) {
    const bool granted =
        (static_cast<unsigned>(region.access) & static_cast<unsigned>(wanted)) != 0;
    if (region.rkey != reth.rkey || !granted || reth.virtual_address < region.address) continue;
    // Only differences, since a sum of the peer's numbers can overflow.
    const std::uint64_t offset = reth.virtual_address - region.address;
    if (offset > region.bytes.size() || reth.dma_length > region.bytes.size() - offset) continue;
    return region.bytes.subspan(static_cast<std::size_t>(offset), reth.dma_length);
  }
  return std::nullopt;
}

}  // namespace fpgacm::ref
