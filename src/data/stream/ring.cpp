#include "data/stream/ring.hpp"

#include "data/stream/credited_ring.hpp"
#include "data/stream/free_ring.hpp"
#include "text/format.hpp"

namespace fpgacm::data {

std::unique_ptr<Ring> Ring::make(Bytes memory, const StreamTerms& terms) {
  if (terms.runs_free) return std::make_unique<FreeRing>(memory, terms);
  return std::make_unique<CreditedRing>(memory, terms);
}

Result<> Ring::end_at(std::uint64_t length) {
  if (terms_.size && terms_.size != length) {
    return stream_violation(
        fmt::format("the stream ended after {} of {} bytes", length, *terms_.size));
  }
  end_ = length;
  return {};
}

}  // namespace fpgacm::data
