#include "stream/pattern.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace fpgacm::data {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);
/// Small enough to stay in the processor's first cache.
constexpr std::size_t kComparedAtOnce = 4096;

}  // namespace

std::uint8_t pattern_byte(std::uint64_t offset) {
  return static_cast<std::uint8_t>(offset / kWord >> (offset % kWord * 8));
}

void fill_pattern(std::uint64_t offset, MutableBytes out) {
  std::uint8_t* const bytes = out.data();
  const std::size_t size = out.size();
  std::size_t i = 0;
  for (; i < size && (offset + i) % kWord != 0; ++i) bytes[i] = pattern_byte(offset + i);
  for (std::uint64_t count = (offset + i) / kWord; i + kWord <= size; i += kWord) {
    const std::uint64_t word = htole64(count++);
    std::memcpy(bytes + i, &word, kWord);
  }
  for (; i < size; ++i) bytes[i] = pattern_byte(offset + i);
}

std::optional<std::size_t> find_pattern_fault(std::uint64_t offset, Bytes bytes) {
  std::array<std::uint8_t, kComparedAtOnce> right;
  for (std::size_t done = 0; done < bytes.size(); done += right.size()) {
    const Bytes part = bytes.subspan(done, std::min(right.size(), bytes.size() - done));
    fill_pattern(offset + done, std::span{right}.first(part.size()));
    if (std::memcmp(part.data(), right.data(), part.size()) == 0) continue;
    return done + (std::mismatch(part.begin(), part.end(), right.begin()).first - part.begin());
  }
  return std::nullopt;
}

}  // namespace fpgacm::data
