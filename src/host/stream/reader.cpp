#include "host/stream/reader.hpp"

#include <algorithm>
#include <utility>

#include "judge/finding.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

using Held = std::lock_guard<std::mutex>;

Error incomplete(const StreamStatus& status) {
  std::string cause;
  if (status.gaps > 0) {
    cause = fmt::format(
        "{} missing, in {}",
        judge::counted(status.lost_bytes, "byte") + (status.lost_bytes == 1 ? " is" : " are"),
        judge::counted(status.gaps, "gap"));
  }
  if (status.breaks > 0) {
    cause +=
        fmt::format("{}the connection broke {}, and what the board made meanwhile is not known",
                    cause.empty() ? "" : "; ", judge::times(status.breaks));
  }
  return text::error(
      ErrorCode::kIncomplete, std::move(cause),
      text::advice("Each was reported with its place. {} accepts them", OptionId::kAllowGaps));
}

}  // namespace

void StreamReader::begin(std::shared_ptr<data::Ring> ring) {
  const Held held{mutex_};
  if (ring_) {
    status_.ring_high_water = std::max(status_.ring_high_water, ring_->high_water());
    earlier_duplicates_ += ring_->duplicates();
  }
  ring_ = std::move(ring);
  base_ = position_;
  status_.connected = true;
  ++status_.connections;
  status_.free_running = ring_->terms().runs_free;
  status_.size = ring_->terms().size;
  status_.room_per_chunk = ring_->terms().has_reports ? 0 : ring_->terms().shape.slot_size;
  is_paused_ = false;
}

void StreamReader::pause(std::string why) {
  const Held held{mutex_};
  untold_break_ = std::move(why);
  status_.connected = false;
  is_paused_ = true;
}

void StreamReader::finish(Result<> outcome) {
  const Held held{mutex_};
  if (!outcome_) outcome_ = std::move(outcome);
  status_.connected = false;
}

bool StreamReader::is_ring_free() const {
  const Held held{mutex_};
  return !untold_break_ && lent_bytes_ == 0;
}

// A stream whose announced length is just the limit goes on to its end, for the CRC.
bool StreamReader::has_enough() const {
  return ring_ && max_bytes_ == status_.bytes && status_.size != position_ - base_ &&
         !ring_->is_spoilt();
}

bool StreamReader::is_ready() const {
  const Held held{mutex_};
  return (ring_ && ring_->has_piece()) || !gaps_.empty() || untold_break_ || outcome_ ||
         has_enough();
}

std::optional<Result<Delivery>> StreamReader::next() {
  const Held held{mutex_};
  if (!has_given_up_ && !has_ended_ && has_enough()) give_up({});
  if (auto delivery = lend()) return std::move(*delivery);
  if (untold_break_) {
    note_gap({Gap::Cause::kBreak, position_, 0, *std::exchange(untold_break_, std::nullopt)});
  }
  if (outcome_) return conclude();
  if (!gaps_.empty()) return deliver_gaps();
  return std::nullopt;
}

std::optional<Delivery> StreamReader::lend() {
  if (!ring_ || has_given_up_) return std::nullopt;
  const auto piece = ring_->lend();
  if (!piece) give_up(piece.error());
  if (!piece || !*piece) return std::nullopt;
  if ((*piece)->offset + (*piece)->bytes.size() <= UINT64_MAX - base_) return deliver(**piece);
  give_up(data::stream_violation("the board's streams add up to more bytes than can be counted"));
  return std::nullopt;
}

Delivery StreamReader::deliver(data::Piece piece) {
  if (const std::uint64_t offset = base_ + piece.offset; offset > position_) {
    note_gap({piece.follows_overrun ? Gap::Cause::kOverrun : Gap::Cause::kLost, position_,
              offset - position_});
    position_ = offset;
  }
  Delivery delivery = deliver_gaps();
  if (piece.bytes.empty()) return delivery;
  const std::uint64_t length =
      std::min<std::uint64_t>(piece.bytes.size(), max_bytes_.value_or(UINT64_MAX) - status_.bytes);
  delivery.bytes = piece.bytes.first(length);
  delivery.loan = piece.loan;
  if (status_.free_running) loans_.push_back({piece.loan, position_, length});
  lent_bytes_.fetch_add(length, std::memory_order_relaxed);
  position_ += length;
  status_.bytes += length;
  return delivery;
}

Delivery StreamReader::deliver_gaps() {
  return {.offset = position_, .gaps = std::exchange(gaps_, {})};
}

/// What has arrived beyond this point is not wanted, or cannot be trusted.
void StreamReader::give_up(Result<> outcome) {
  outcome_ = std::move(outcome);
  untold_break_.reset();
  has_given_up_ = true;
}

std::optional<Result<Delivery>> StreamReader::conclude() {
  settle_loans();
  if (!gaps_.empty()) return deliver_gaps();
  if (!has_ended_.exchange(true)) check_end();
  if (const Result<> result = verdict(); !result) return result.error();
  return deliver_gaps();
}

// A verdict must cover the chunks that the user still has.
void StreamReader::settle_loans() {
  std::erase_if(loans_, [&](const Loan& loan) { return !settle(loan); });
}

void StreamReader::check_end() {
  if (!ring_ || has_given_up_ || !*outcome_) return;
  if (!ring_->end() && status_.size > position_ - base_) {
    outcome_ = Error{ErrorCode::kIncomplete,
                     "the stream was stopped short of the length that was announced",
                     "Let it run to its end, or ask for only so many bytes"};
    return;
  }
  const auto crc = ring_->check_end();
  if (crc) {
    status_.crc32 = *crc;
  } else {
    outcome_ = crc.error();
  }
}

Result<> StreamReader::verdict() const {
  if (!*outcome_ || allows_gaps_ || (status_.gaps == 0 && status_.breaks == 0)) return *outcome_;
  return incomplete(status_);
}

std::optional<Result<>> StreamReader::outcome() {
  const Held held{mutex_};
  if (outcome_) settle_loans();
  return outcome_ ? std::optional{verdict()} : std::nullopt;
}

bool StreamReader::give_back(std::uint64_t loan, std::size_t length) {
  bool intact = ring_->give_back(loan);
  if (ring_->terms().runs_free) {
    const Held held{mutex_};
    const auto found = std::ranges::lower_bound(loans_, loan, {}, &Loan::id);
    if (found != loans_.end() && found->id == loan) {
      if (!intact) intact = settle(*found);
      loans_.erase(found);
    }
  }
  lent_bytes_ -= length;
  return intact;
}

/// False, with a gap, if it has been overwritten.
bool StreamReader::settle(const Loan& loan) {
  if (ring_->is_intact(loan.id)) return true;
  status_.bytes -= loan.length;
  note_gap({Gap::Cause::kOverrun, loan.offset, loan.length});
  return false;
}

void StreamReader::note_gap(Gap gap) {
  ++(gap.cause == Gap::Cause::kBreak ? status_.breaks : status_.gaps);
  status_.lost_bytes += gap.length;
  gaps_.push_back(std::move(gap));
}

StreamStatus StreamReader::status() const {
  const Held held{mutex_};
  StreamStatus status = status_;
  if (!ring_) return status;
  status.ring_fill = std::min(ring_->waiting() + lent_bytes_, status.ring_size);
  status.ring_high_water =
      std::max({status.ring_high_water, ring_->high_water(), status.ring_fill});
  return status;
}

std::uint64_t StreamReader::duplicates() const {
  const Held held{mutex_};
  return earlier_duplicates_ + (ring_ ? ring_->duplicates() : 0);
}

}  // namespace fpgacm::host
