// The records of SA tables, which straddle RMPP segments.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "tools/trace/fields.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

class SaTables {
 public:
  /// The most transfers that are followed at once.
  static constexpr std::size_t kMaxTransfers = 64;

  struct Records {
    const mad::FormatInfo* format = nullptr;
    std::vector<std::vector<std::uint8_t>> bytes;
  };

  /// The records that this MAD completes, but for a table's first, which `body_of` finds.
  Records take(const Message& message);

 private:
  struct Transfer {
    std::uint64_t tid = 0;
    std::uint32_t next_segment = 1;
    std::vector<std::uint8_t> partial;
  };

  std::deque<Transfer> transfers_;
};

}  // namespace fpgacm::trace
