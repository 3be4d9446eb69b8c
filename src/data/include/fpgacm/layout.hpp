// How a board that has never heard of our stream sends its data: see docs/other-boards.md.
#pragma once

#include <cstdint>
#include <string>

namespace fpgacm {

/// What a chunk is.
enum class Layout : std::uint8_t {
  kSends,   ///< A SEND.
  kSlots,   ///< A page, which a WRITE with immediate data closes.
  kWrites,  ///< A WRITE. An adapter tells of none, so there it is the whole ring, at the stop.
};

std::string to_string(Layout layout);

}  // namespace fpgacm
