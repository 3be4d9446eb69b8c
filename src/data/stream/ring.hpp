// The worker's half of a ring that our own stream fills.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "data/stream/readable_ring.hpp"
#include "mad/chunk_header.hpp"

namespace fpgacm::data {

class Ring : public ReadableRing {
 public:
  static std::unique_ptr<Ring> make(Bytes memory, const StreamTerms& terms);

  virtual Result<> take_chunk(std::uint32_t number, std::uint32_t length) = 0;
  virtual Result<> take_report(const mad::ChunkHeader& report) = 0;
  /// Besides `take_report`, for the one that answers a stop.
  void take_answer(const mad::ChunkHeader& report) {
    if (report.has_dropped) dropped_by_stop_ = report.dropped;
  }
  /// An empty SEND.
  virtual Result<> take_end(std::optional<std::uint32_t> crc) = 0;
  /// Shows the reader what has been taken, and says if any of it is new. `is_last` if nothing will
  /// follow.
  virtual bool publish(bool is_last) = 0;
  /// The immediate data of a credit, if one is due. It then counts as sent.
  virtual std::optional<std::uint32_t> next_credit() { return std::nullopt; }
  /// After the end: at least one, and enough to free the whole ring.
  virtual std::vector<std::uint32_t> last_credits() { return {0}; }

 protected:
  Ring(Bytes memory, const StreamTerms& terms) : ReadableRing(terms), memory_(memory) {}

  /// An error if that is not the length that was announced.
  Result<> end_at(std::uint64_t length);

  alignas(kCacheLine) const Bytes memory_;
};

}  // namespace fpgacm::data
