// The reader's side of a stream: chunks, gaps and counts.
#include <utility>

#include "host/stream/inflow.hpp"

namespace fpgacm::host {

bool Inflow::is_ready() const {
  return has_waiting() || !gaps_.empty() || phase_ == Phase::kBroken || phase_ == Phase::kOver;
}

std::optional<Result<Chunk>> Inflow::next() {
  if (has_waiting()) {
    const auto piece = receiver_->lend();
    if (!piece) finish(piece.error());
    if (piece && *piece) return chunk_of(**piece);
  }
  if (untold_break_) {
    note_gap({Gap::Cause::kBreak, position_, 0, *std::exchange(untold_break_, std::nullopt)});
  }
  if (phase_ == Phase::kBroken) phase_ = Phase::kResting;
  if (phase_ == Phase::kOver && receiver_ && receiver_->end()) reach(base_ + *receiver_->end());
  if (!gaps_.empty()) return chunk_of_gaps();
  if (phase_ != Phase::kOver) return std::nullopt;
  told_end_ = true;
  if (failure_) return *failure_;
  return chunk_of_gaps();
}

Chunk Inflow::chunk_of(const data::Piece& piece) {
  reach(base_ + piece.offset);
  Chunk chunk = chunk_of_gaps();
  chunk.inflow_ = shared_from_this();
  chunk.bytes_ = piece.bytes;
  chunk.lent_ = piece.number;
  ++lent_;
  position_ += piece.bytes.size();
  status_.bytes += piece.bytes.size();
  return chunk;
}

Chunk Inflow::chunk_of_gaps() {
  Chunk chunk;
  chunk.offset_ = position_;
  chunk.gaps_ = std::exchange(gaps_, {});
  return chunk;
}

/// What lies between the reader's position and `offset` is a gap.
void Inflow::reach(std::uint64_t offset) {
  const Gap::Cause cause = receiver_->take_overrun() ? Gap::Cause::kOverrun : Gap::Cause::kLost;
  if (offset <= position_) return;
  note_gap({cause, position_, offset - position_});
  position_ = offset;
}

void Inflow::note_gap(Gap gap) {
  ++(gap.cause == Gap::Cause::kBreak ? status_.breaks : status_.gaps);
  status_.lost_bytes += gap.length;
  gaps_.push_back(std::move(gap));
}

bool Inflow::give_back(std::uint64_t number, std::uint64_t offset, std::uint64_t length) {
  --lent_;
  const bool intact = receiver_->give_back(number);
  if (!intact) {
    status_.bytes -= length;
    note_gap({Gap::Cause::kOverrun, offset, length});
  }
  if (phase_ != Phase::kFlowing) return intact;
  if (auto sent = receiver_->send_credit(); !sent) finish(sent.error());
  return intact;
}

StreamStatus Inflow::status() const {
  StreamStatus status = status_;
  status.connected = phase_ == Phase::kFlowing;
  if (!receiver_) return status;
  status.ring_fill = receiver_->slots_in_use() * receiver_->shape().slot_size;
  status.crc32 = receiver_->checked_crc();
  return status;
}

std::map<std::string, std::uint64_t> Inflow::connection_counts() const {
  std::map<std::string, std::uint64_t> counts = earlier_counts_;
  if (!connection_) return counts;
  for (const Counter& counter : connection_->counters()) counts[counter.name] += counter.value;
  return counts;
}

std::vector<Counter> Inflow::counters() const {
  const StreamStatus now = status();
  std::vector<Counter> counters{{"stream.bytes", now.bytes},
                                {"stream.gaps", now.gaps},
                                {"stream.lost_bytes", now.lost_bytes},
                                {"stream.breaks", now.breaks},
                                {"ring.size", now.ring_size},
                                {"ring.fill", now.ring_fill},
                                {"ring.high_water", now.ring_high_water}};
  for (const auto& [name, value] : connection_counts()) counters.push_back({name, value});
  return counters;
}

}  // namespace fpgacm::host
