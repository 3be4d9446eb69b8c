// The user of a simulated stream. It checks each chunk and gap as it comes, and keeps its own
// count.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "robustness/stream_plan.hpp"
#include "robustness/stream_wire.hpp"

namespace fpgacm::test {

inline void insist(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

class CheckingReader {
 public:
  CheckingReader(const StreamPlan& plan, StreamWire& wire, Dice& dice)
      : plan_(plan), wire_(wire), dice_(dice) {}

  /// False if nothing was ready.
  bool read(Stream& stream) {
    Result<Chunk> chunk = stream.next({});
    if (!chunk) {
      if (stream.ended()) verdict = chunk.error();
      return false;
    }
    const Sent& sent = wire_.sent_to(stream.info().value().qp.qp_num);
    for (const Gap& gap : chunk->gaps()) take(gap, sent);
    insist(chunk->offset() == position_, "bytes are missing, and no gap says so");
    insist(!stream.ended() || chunk->bytes().empty(), "the last chunk has data");
    if (stream.ended()) verdict = Result<>{};
    if (chunk->bytes().empty()) return true;
    position_ += chunk->bytes().size();
    bytes += chunk->bytes().size();
    insist(reached() <= sent.offset, "more was given than was sent");
    insist(bytes <= plan_.options.max_bytes.value_or(bytes), "more than max_bytes was given");
    has_had_enough |= bytes == plan_.options.max_bytes;
    kept_.push_back({std::move(*chunk), base_});
    keep_at_most(plan_.kept_chunks);
    return true;
  }

  void keep_at_most(std::size_t count) {
    while (kept_.size() > count) {
      std::swap(kept_[dice_.below(kept_.size())], kept_.back());
      give_back(kept_.back());
      kept_.pop_back();
    }
  }

  /// With all given back: each overwritten chunk has been a gap, and each such gap was one.
  [[nodiscard]] bool agrees_on_overruns() const { return overwritten_ == retracted_; }
  /// The offset in the present connection's stream.
  [[nodiscard]] std::uint64_t reached() const { return position_ - base_; }
  [[nodiscard]] std::uint64_t lost_in_connection() const { return lost_bytes - lost_earlier_; }

  std::optional<Result<>> verdict;
  std::uint64_t bytes = 0;
  std::uint64_t lost_bytes = 0;
  std::uint64_t gaps = 0;
  std::uint64_t breaks = 0;
  bool has_had_enough = false;

 private:
  using Range = std::pair<std::uint64_t, std::uint64_t>;
  struct Loan {
    Chunk chunk;
    std::uint64_t base;
  };

  void take(const Gap& gap, const Sent& sent) {
    if (gap.cause == Gap::Cause::kBreak) {
      insist(plan_.options.reconnect && gap.offset == position_, "a break is out of place");
      ++breaks;
      base_ = position_;
      lost_earlier_ = lost_bytes;
      return;
    }
    ++gaps;
    lost_bytes += gap.length;
    insist(gap.length > 0 && gap.offset <= position_, "a gap is out of place");
    if (gap.offset < position_) {
      insist(gap.cause == Gap::Cause::kOverrun && retracted_.emplace(gap.offset, gap.length).second,
             "a gap covers what was accounted for");
      if (!overwritten_.contains({gap.offset, gap.length})) bytes -= gap.length;
      return;
    }
    position_ += gap.length;
    insist(reached() <= sent.offset + sent.unshown, "a gap goes beyond what was sent");
    insist(plan_.flow != Flow::kCredits || lost_in_connection() <= sent.dropped + sent.unshown,
           "with credits, bytes were lost that the source did not drop");
  }

  void give_back(Loan& loan) {
    const Range range{loan.chunk.offset(), loan.chunk.bytes().size()};
    const Bytes right = content(range.first - loan.base, range.second);
    const bool is_right = std::memcmp(loan.chunk.bytes().data(), right.data(), right.size()) == 0;
    if (loan.chunk.give_back()) return insist(is_right, "a chunk that counts as intact is wrong");
    insist(plan_.flow != Flow::kCredits, "with credits, a chunk was overwritten");
    overwritten_.insert(range);
    if (!retracted_.contains(range)) bytes -= range.second;
  }

  const StreamPlan& plan_;
  StreamWire& wire_;
  Dice& dice_;
  std::uint64_t position_ = 0;
  std::uint64_t base_ = 0;
  std::uint64_t lost_earlier_ = 0;
  std::vector<Loan> kept_;
  std::set<Range> overwritten_;  ///< As `give_back` says.
  std::set<Range> retracted_;    ///< As gaps say.
};

}  // namespace fpgacm::test
