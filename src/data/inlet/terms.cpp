#include "data/inlet/terms.hpp"

#include <algorithm>

namespace fpgacm {

std::string to_string(Layout layout) {
  if (layout == Layout::kSends) return "sends";
  return layout == Layout::kSlots ? "slots" : "writes";
}

namespace data {
// A board's own ring is often just a few pages, far too little to cover a stall.
std::size_t InletTerms::capacity() const {
  constexpr std::size_t kLeastCopied = 32 << 20;
  return copies() ? std::max(shape.size(), kLeastCopied) : shape.size();
}

// Each takes about 100 bytes of its own, so there cannot be one for every few bytes of copies.
std::size_t InletTerms::most_chunks() const {
  constexpr std::size_t kLeastCopies = 32768;
  constexpr std::size_t kBytesAChunk = 4096;
  return copies() ? std::max({shape.slots, kLeastCopies, capacity() / kBytesAChunk}) : shape.slots;
}

}  // namespace data
}  // namespace fpgacm
