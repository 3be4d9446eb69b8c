// What the user has said of a board that does not speak our stream, with the defaults filled in.
#pragma once

#include <cstddef>
#include <optional>

#include <fpgacm/layout.hpp>

#include "data/stream/terms.hpp"
#include "mad/timing.hpp"

namespace fpgacm::data {

struct InletTerms {
  /// Chunks are then copied out of the ring at once, since nothing holds the board back from it.
  [[nodiscard]] bool copies() const {
    return sees_packets || (layout == Layout::kSlots && !is_reliable);
  }
  /// How many bytes may wait for the reader.
  [[nodiscard]] std::size_t capacity() const;
  [[nodiscard]] std::size_t most_chunks() const;

  Layout layout = Layout::kSends;
  RingShape shape;
  bool knows_slot_size = false;  ///< The user has given it.
  std::optional<std::size_t> page_size;
  unsigned slot_bits = 0;
  bool is_reliable = true;
  bool sees_packets = false;  ///< Our own data engine has the queue pair, and no adapter.
  Duration silence = kNever;
  Duration liveness = kNever;
  Duration longest_outage = kNever;  ///< Of our own link.
};

}  // namespace fpgacm::data
