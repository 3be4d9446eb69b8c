#include "mad/small_codec.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace fpgacm::mad::small {
namespace {

constexpr int kUpwards = std::endian::native == std::endian::little ? 1 : -1;

// A number's bytes are taken from its least significant, in the struct and on the wire.
constexpr unsigned lowest_in_struct(Field field) {
  return field.member + (kUpwards > 0 ? 0 : field.size - 1);
}

}  // namespace

void read(std::span<const Field> fields, const std::uint8_t* bytes, void* message) {
  auto* const members = static_cast<std::uint8_t*>(message);
  for (const Field field : fields) {
    if (field.size == 0) std::memcpy(members + field.member, bytes + field.offset / 8, field.width);
    int end = static_cast<int>(field.offset + field.width);
    for (int i = 0; i < static_cast<int>(field.size); ++i, end -= 8) {
      const int start = std::max<int>(field.offset, end - 8);
      unsigned value = 0;
      if (start < end) {
        value = (unsigned{bytes[start >> 3]} << 8U | bytes[(end - 1) >> 3]) >> (-end & 7);
        value &= (1U << (end - start)) - 1;
      }
      members[lowest_in_struct(field) + kUpwards * i] = static_cast<std::uint8_t>(value);
    }
  }
}

bool write(std::span<const Field> fields, const void* message, std::span<std::uint8_t> out) {
  std::uint8_t* const bytes = out.data();
  std::memset(bytes, 0, out.size());
  const auto* const members = static_cast<const std::uint8_t*>(message);
  for (const Field field : fields) {
    if (field.size == 0) std::memcpy(bytes + field.offset / 8, members + field.member, field.width);
    for (int i = 0; i < static_cast<int>(field.size); ++i) {
      unsigned value = members[lowest_in_struct(field) + kUpwards * i];
      // Most bytes are zero, and cost no more than this test.
      for (int bit = static_cast<int>(field.width) - 1 - 8 * i; value != 0; value >>= 1U, --bit) {
        if (bit < 0) return false;
        const unsigned place = field.offset + bit;
        bytes[place / 8] |= static_cast<std::uint8_t>((value & 1U) << (~place % 8));
      }
    }
  }
  return true;
}

}  // namespace fpgacm::mad::small
