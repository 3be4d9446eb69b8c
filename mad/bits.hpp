// Big-endian bit fields. All masks and byte order of the wire formats live here.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace fpgacm::mad {

// Fields of up to 32 bits lie within four bytes, and wider ones are whole bytes. So no 64-bit
// shift has a variable count, which a 32-bit soft CPU would need a library call for.

constexpr std::uint32_t low_mask(unsigned width) { return ~std::uint32_t{0} >> (32 - width); }

constexpr std::uint32_t read_narrow(const std::uint8_t* bytes, unsigned offset, unsigned width) {
  const unsigned end = offset + width;
  std::uint32_t word = 0;
#pragma GCC unroll 4
  for (unsigned i = offset / 8; i < (end + 7) / 8; ++i) word = word << 8U | bytes[i];
  return word >> (-end % 8) & low_mask(width);
}

constexpr void write_narrow(std::uint8_t* bytes, unsigned offset, unsigned width,
                            std::uint32_t value) {
  const unsigned end = offset + width;
  std::uint32_t mask = low_mask(width) << (-end % 8);
  std::uint32_t word = value << (-end % 8) & mask;
#pragma GCC unroll 4
  for (unsigned i = (end + 7) / 8; i > offset / 8; --i) {
    bytes[i - 1] = static_cast<std::uint8_t>((bytes[i - 1] & ~mask) | word);
    mask >>= 8U;
    word >>= 8U;
  }
}

/// `offset` counts bits from the most significant bit of `bytes[0]`.
constexpr std::uint64_t read_bits(const std::uint8_t* bytes, unsigned offset, unsigned width) {
  if (width <= 32) return read_narrow(bytes, offset, width);
  return std::uint64_t{read_narrow(bytes, offset, width - 32)} << 32U |
         read_narrow(bytes, offset + width - 32, 32);
}

constexpr void write_bits(std::uint8_t* bytes, unsigned offset, unsigned width,
                          std::uint64_t value) {
  if (width > 32) {
    write_narrow(bytes, offset, width - 32, static_cast<std::uint32_t>(value >> 32U));
    offset += width - 32;
    width = 32;
  }
  write_narrow(bytes, offset, width, static_cast<std::uint32_t>(value));
}

// The same for a field that is a whole `T`. Left to join the bytes itself, GCC shifts each one.

template <class T>
constexpr bool is_whole(unsigned offset, unsigned width) {
  return !std::is_constant_evaluated() && offset % 8 == 0 && width == 8 * sizeof(T);
}

template <class T>
T to_or_from_big_endian(T value) {
  if constexpr (std::endian::native == std::endian::big) return value;
  return static_cast<T>(__builtin_bswap64(value) >> (64 - 8 * sizeof(T)));
}

template <class T>
T read_whole(const std::uint8_t* bytes) {
  T value = 0;
  __builtin_memcpy(&value, bytes, sizeof value);
  return to_or_from_big_endian(value);
}

template <class T>
void write_whole(std::uint8_t* bytes, T value) {
  value = to_or_from_big_endian(value);
  __builtin_memcpy(bytes, &value, sizeof value);
}

constexpr bool fits_in(std::uint64_t value, unsigned width) {
  const auto high = static_cast<std::uint32_t>(value >> 32U);
  if (width > 32) return high <= low_mask(width - 32);
  return high == 0 && static_cast<std::uint32_t>(value) <= low_mask(width);
}

}  // namespace fpgacm::mad
