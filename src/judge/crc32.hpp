// The host's CRC-32: Ethernet's, which is also the ICRC's and a stream's.
#pragma once

#include <isa-l/crc.h>

#include <cstddef>
#include <cstdint>

namespace fpgacm::judge {

/// Fits `mad::Crc32`, and uses the processor's carry-less multiply where there is one.
inline std::uint32_t fast_crc32(std::uint32_t crc, const void* data, std::size_t size) {
  return size == 0 ? crc : crc32_gzip_refl(crc, static_cast<const unsigned char*>(data), size);
}

}  // namespace fpgacm::judge
