// Fragments, as docs/wire-formats.md has them, for a test to string together.
#pragma once

#include <string_view>

#include "host/stream/fixture.hpp"
#include "mad/fragment_header.hpp"

namespace fpgacm {

inline Blob fragment(mad::FragmentHeader header, std::string_view data = {}) {
  header.length = static_cast<std::uint32_t>(data.size());
  const std::size_t start = mad::padded(mad::FragmentHeader::kSize, header.align_shift);
  Blob bytes(start + mad::padded(data.size(), header.align_shift));
  EXPECT_TRUE(mad::encode_at(header, bytes));
  std::ranges::copy(data, bytes.data() + start);
  return bytes;
}

inline Blob whole(std::uint32_t number, std::string_view data, std::uint32_t dropped = 0) {
  return fragment({.is_last = true, .number = number, .dropped = dropped}, data);
}

inline Blob operator+(Blob first, const Blob& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Such as "0:ab 2:c".
inline std::string listed(std::span<const Frame> frames) {
  std::string list;
  for (const Frame& frame : frames) {
    list += (list.empty() ? "" : " ") + std::to_string(frame.number) + ":";
    list.append(frame.data.begin(), frame.data.end());
  }
  return list;
}

}  // namespace fpgacm
