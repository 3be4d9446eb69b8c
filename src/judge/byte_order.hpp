// The ways in which a little-endian design scrambles a number.
#pragma once

#include <array>
#include <cstdint>

#include <fpgacm/ids.hpp>

namespace fpgacm::judge {

constexpr std::uint64_t reverse_bytes(std::uint64_t value, unsigned bytes) {
  std::uint64_t reversed = 0;
  for (; bytes > 0; --bytes, value >>= 8U) reversed = reversed << 8U | (value & 0xffU);
  return reversed;
}

template <class N>
constexpr N reversed(N number) {
  return N{static_cast<decltype(number.value)>(reverse_bytes(number.value, N::kBits / 8))};
}

/// Of a number of up to 32 bits. One of 24 may have been reversed alone, or within its word.
template <class N>
constexpr bool is_byte_swap(N seen, N right) {
  const auto in_word = [](N n) { return reverse_bytes(n.value, 4) & N::kMax; };
  if (seen == right || seen.value == 0 || right.value == 0) return false;
  return seen == reversed(right) || seen.value == in_word(right) || right.value == in_word(seen);
}

/// All eight bytes reversed, the two words exchanged, each word reversed, the port alone reversed.
constexpr std::array<ServiceId, 4> byte_swaps_of(ServiceId service) {
  const auto exchanged = [](std::uint64_t value) { return ServiceId{value << 32U | value >> 32U}; };
  return {reversed(service), exchanged(service.value), exchanged(reversed(service).value),
          ServiceId{service.value >> 16U << 16U | reverse_bytes(service.value, 2)}};
}

}  // namespace fpgacm::judge
