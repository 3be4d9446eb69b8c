#include "mad/small_codec.hpp"

#include <bit>
#include <cstring>

namespace fpgacm::mad::small {
namespace {

// Which byte of a member holds its `bit`, counted from the least significant.
constexpr unsigned byte_of(Field field, unsigned bit) {
  return field.member +
         (std::endian::native == std::endian::little ? bit / 8 : field.size - 1 - bit / 8);
}

}  // namespace

void read(std::span<const Field> fields, const std::uint8_t* bytes, void* message) {
  auto* members = static_cast<std::uint8_t*>(message);
  for (const Field field : fields) {
    if (field.size == 0) {
      std::memcpy(members + field.member, bytes + field.offset / 8, field.width);
      continue;
    }
    std::memset(members + field.member, 0, field.size);
    for (unsigned bit = 0; bit < field.width; ++bit) {
      const unsigned place = field.offset + field.width - 1 - bit;
      const unsigned value = bytes[place / 8] >> (7 - place % 8) & 1U;
      members[byte_of(field, bit)] |= static_cast<std::uint8_t>(value << bit % 8);
    }
  }
}

bool write(std::span<const Field> fields, const void* message, std::span<std::uint8_t> out) {
  std::uint8_t* bytes = out.data();
  std::memset(bytes, 0, out.size());
  const auto* members = static_cast<const std::uint8_t*>(message);
  for (const Field field : fields) {
    if (field.size == 0) std::memcpy(bytes + field.offset / 8, members + field.member, field.width);
    for (unsigned bit = 0; bit < field.size * 8U; ++bit) {
      if ((members[byte_of(field, bit)] >> bit % 8 & 1U) == 0) continue;
      if (bit >= field.width) return false;
      const unsigned place = field.offset + field.width - 1 - bit;
      bytes[place / 8] |= static_cast<std::uint8_t>(0x80U >> place % 8);
    }
  }
  return true;
}

}  // namespace fpgacm::mad::small
