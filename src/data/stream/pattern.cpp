#include <fpgacm/pattern.hpp>

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace fpgacm {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);
/// Small enough to stay in the processor's first cache.
constexpr std::size_t kComparedAtOnce = 4096;

/// Fills as many whole cache lines as fit, and says how many bytes that is. GCC by itself makes
/// one vector store wait for the last.
std::size_t fill_lines(std::uint64_t first, MutableBytes out) {
  if constexpr (std::endian::native != std::endian::little) return 0;
  using Pair = std::uint64_t __attribute__((vector_size(2 * kWord)));
  constexpr std::size_t kLine = 4 * sizeof(Pair);
  std::uint8_t* const bytes = out.data();
  const std::size_t size = out.size() - out.size() % kLine;
  Pair pair{first, first + 1};
  for (std::size_t i = 0; i < size; i += kLine, pair += kLine / kWord) {
#pragma GCC unroll 4
    for (std::size_t place = 0; place < kLine; place += sizeof pair) {
      const Pair words = pair + place / kWord;
      std::memcpy(bytes + i + place, &words, sizeof words);
    }
  }
  return size;
}

}  // namespace

std::uint8_t pattern_byte(std::uint64_t offset) {
  return static_cast<std::uint8_t>(offset / kWord >> (offset % kWord * 8));
}

void fill_pattern(std::uint64_t offset, MutableBytes out) {
  std::uint8_t* const bytes = out.data();
  const std::size_t size = out.size();
  std::size_t i = 0;
  for (; i < size && (offset + i) % kWord != 0; ++i) bytes[i] = pattern_byte(offset + i);
  i += fill_lines((offset + i) / kWord, out.subspan(i));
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

}  // namespace fpgacm
