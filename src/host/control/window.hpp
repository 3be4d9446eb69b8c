// A board's window of registers, as its REP gives it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <fpgacm/error.hpp>
#include <fpgacm/work.hpp>

namespace fpgacm::host {

struct Window {
  /// No READ or WRITE of ours is longer.
  static constexpr std::size_t kLongestRequest = std::size_t{16} << 10U;

  static Result<Window> in(Bytes private_data, std::string_view peer);

  /// kBadAddress unless all of it lies inside, on whole words.
  [[nodiscard]] Result<> check(std::uint64_t address, std::uint64_t size) const;

  RemoteBuffer buffer;
  std::size_t longest_read = 1;
  std::size_t word_size = 1;
};

}  // namespace fpgacm::host
