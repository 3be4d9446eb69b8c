// Tells short runs of bytes apart, in less time than a CRC takes to start.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <fpgacm/ids.hpp>

namespace fpgacm::trace {

constexpr std::uint64_t digest(std::uint64_t so_far, std::uint64_t word) {
  const std::uint64_t product = (so_far ^ word) * 0x9e37'79b9'7f4a'7c15;
  return product ^ product >> 32U;
}

inline std::uint64_t digest(std::uint64_t so_far, Bytes bytes) {
  constexpr std::size_t kWord = sizeof so_far;
  if (bytes.size() < kWord) {
    for (const std::uint8_t byte : bytes) so_far = digest(so_far, byte + 1U);
    return so_far;
  }
  const auto word_at = [&](std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + offset, kWord);
    return word;
  };
  for (std::size_t at = 0; at + kWord < bytes.size(); at += kWord)
    so_far = digest(so_far, word_at(at));
  return digest(so_far, word_at(bytes.size() - kWord));
}

}  // namespace fpgacm::trace
