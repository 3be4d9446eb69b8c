#include "host/stream/reader.hpp"

#include <algorithm>
#include <utility>

#include "judge/finding.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

using Held = std::lock_guard<std::mutex>;

/// In what the source counts its drops in.
std::uint64_t missing_in(const StreamStatus& status) {
  return status.has_frames ? status.dropped_frames + status.lost_frames : status.lost_bytes;
}

std::string what_is_missing(const StreamStatus& status) {
  const std::uint64_t frames = status.dropped_frames + status.lost_frames;
  const std::uint64_t count = frames > 0 ? frames : status.lost_bytes;
  if (count == 0) return "data is";
  if (status.proof != Proof::kWhole) return "at least " + judge::counted(count, "byte") + " are";
  // How many frames a gap took is learnt from the next that comes, and none may have.
  return (frames > 0 && status.lost_bytes > 0 ? "at least " : "") +
         judge::counted(count, frames > 0 ? "frame" : "byte") + (count == 1 ? " is" : " are");
}

Error incomplete(const StreamStatus& status) {
  std::string cause;
  if (status.gaps > 0) {
    cause = fmt::format("{} missing, in {}", what_is_missing(status),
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

Error why_unread(Bytes rest_of_chunk, std::uint64_t offset) {
  FrameBatch unused;
  const Result<std::size_t> again = FrameReader{}.read(rest_of_chunk, unused);
  Error fault =
      again ? data::stream_violation("a fragment runs past the end of its chunk") : again.error();
  fault.cause.insert(0, fmt::format("at byte {} of the stream, ", offset));
  return fault;
}

}  // namespace

Result<> check_max_bytes(const ReceiveOptions& options) {
  if (options.max_bytes != 0U) return {};
  return text::invalid_argument("max_bytes must be at least 1", "Leave it out for no limit");
}

Error stopped_short() {
  return {ErrorCode::kIncomplete, "the stream was stopped short of the length that was announced",
          "Let it run to its end, or ask for only so many bytes"};
}

void StreamReader::begin(std::shared_ptr<data::ReadableRing> ring) {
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
  status_.has_frames = ring_->terms().has_frames;
  frames_ = {};
  status_.room_per_chunk = ring_->terms().has_reports ? 0 : ring_->terms().shape.slot_size;
  at_connection_ = status_;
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
  return ring_ && bytes_wanted() == 0 && !frames_.is_in_frame() &&
         status_.size != position_ - base_ && !ring_->is_spoilt();
}

std::size_t StreamReader::bytes_wanted() const {
  return max_bytes_ ? *max_bytes_ - std::min(*max_bytes_, status_.bytes) : SIZE_MAX;
}

bool StreamReader::is_ready() const {
  const Held held{mutex_};
  return (ring_ && ring_->has_piece()) || !gaps_.empty() || untold_break_ || outcome_ ||
         has_enough();
}

std::optional<Result<Delivery>> StreamReader::next() {
  const Held held{mutex_};
  give_up_if_enough();
  if (auto delivery = lend()) return std::move(*delivery);
  if (untold_break_) {
    note_gap({Gap::Cause::kBreak, position_, 0, *std::exchange(untold_break_, std::nullopt),
              abandon_frame()});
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
  if (piece.follows_loss != nullptr)
    note_gap({Gap::Cause::kLost, position_, 0, piece.follows_loss});
  if (piece.bytes.empty()) return deliver_gaps();
  FrameBatch batch;
  const std::size_t length =
      status_.has_frames ? take_frames(piece, batch) : std::min(piece.bytes.size(), bytes_wanted());
  Delivery delivery = deliver_gaps();
  if (length == 0) {
    ring_->give_back(piece.loan);
    return delivery;
  }
  delivery.bytes = piece.bytes.first(length);
  delivery.loan = piece.loan;
  delivery.origin = piece.origin;
  if (status_.free_running) loans_.push_back({piece.loan, position_, length, batch.frames.size()});
  lent_bytes_.fetch_add(length, std::memory_order_relaxed);
  position_ += length;
  status_.bytes += length;
  status_.frames += batch.frames.size();
  delivery.batch = std::move(batch);
  return delivery;
}

/// Says how many of its bytes to deliver.
std::size_t StreamReader::take_frames(const data::Piece& piece, FrameBatch& batch) {
  FrameReader before = frames_.without_data();
  batch.frames.reserve(frames_in_last_chunk_);
  const Result<std::size_t> used = frames_.read(piece.bytes, batch, bytes_wanted());
  // A free-running board may have written over it meanwhile, and then none of that was true.
  if (!ring_->is_intact(piece.loan)) {
    frames_ = std::move(before);
    note_gap({Gap::Cause::kOverrun, position_, piece.bytes.size()});
    position_ += piece.bytes.size();
    return 0;
  }
  const std::size_t length = used ? *used : 0;
  const bool was_enough = length >= bytes_wanted() && !frames_.is_in_frame();
  if (std::ranges::any_of(batch.missing, &MissingFrames::is_break)) {
    give_up(data::stream_violation(fmt::format(
        "the count of frames, or of dropped ones, is wrong in the chunk at byte {}", position_)));
    return 0;
  }
  if (length < piece.bytes.size() && !was_enough) {
    give_up(why_unread(piece.bytes.subspan(length), position_ + length));
  }
  for (const MissingFrames& missing : batch.missing) note_missing(missing);
  frames_in_last_chunk_ = batch.frames.size();
  return length;
}

// Frames are lost with bytes, so they belong to the gap in those, unless that has been told.
void StreamReader::note_missing(const MissingFrames& missing) {
  const std::uint64_t offset = position_ + missing.offset;
  const auto ends_here = [&](const Gap& gap) {
    return gap.length > 0 && gap.offset + gap.length == offset;
  };
  if (const auto gap = std::ranges::find_if(gaps_, ends_here); gap != gaps_.end()) {
    gap->frames += missing.lost;
    status_.lost_frames += missing.lost;
  } else if (missing.lost > 0) {
    note_gap({.cause = Gap::Cause::kLost, .offset = offset, .frames = missing.lost});
  }
  if (missing.dropped > 0) {
    note_gap({.cause = Gap::Cause::kDropped, .offset = offset, .frames = missing.dropped});
  }
}

/// 1 if a frame had begun, which will now never end.
std::uint64_t StreamReader::abandon_frame() {
  return std::exchange(frames_, {}).is_in_frame() ? 1 : 0;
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

void StreamReader::give_up_if_enough() {
  if (!has_given_up_ && !has_ended_ && has_enough()) give_up({});
}

std::optional<Result<Delivery>> StreamReader::conclude() {
  settle_loans();
  settle_last_frame();
  note_unshown_drop();
  if (!gaps_.empty()) return deliver_gaps();
  if (!has_ended_.exchange(true)) check_end();
  if (const Result<> result = verdict(); !result) return result.error();
  return deliver_gaps();
}

void StreamReader::settle_last_frame() {
  // A frame that was on its way when we stopped is like those behind it: it was not wanted. But a
  // stream that gave no frame at all is no success.
  const bool was_stopped = *outcome_ && ring_ && !ring_->end() && status_.frames > 0;
  if (!has_given_up_ && !was_stopped && abandon_frame() > 0) {
    note_gap({.cause = Gap::Cause::kLost, .offset = position_, .frames = 1});
  }
}

// At the stop it waited behind data that was never sent. Free-running, no gap says whether it was a
// drop, so each counts as one, and what is left is the least that is missing.
void StreamReader::note_unshown_drop() {
  if (!ring_ || has_given_up_) return;
  const std::optional<std::uint64_t> dropped = ring_->dropped_by_stop();
  if (dropped == 0 && status_.gaps == at_connection_.gaps) {
    note_gap({Gap::Cause::kLost, position_, 0, "the board dropped data, and did not count it"});
  }
  const std::uint64_t shown = missing_in(status_) - missing_in(at_connection_);
  if (dropped.value_or(0) <= shown) return;
  const std::uint64_t count = *dropped - shown;
  if (status_.has_frames) {
    return note_gap({.cause = Gap::Cause::kDropped, .offset = position_, .frames = count});
  }
  if (count >
      std::min(status_.size.value_or(UINT64_MAX), UINT64_MAX - base_) - (position_ - base_)) {
    return give_up(data::stream_violation("the board claims to have dropped bytes beyond the end"));
  }
  note_gap({Gap::Cause::kLost, position_, count});
  position_ += count;
}

// A verdict must cover the chunks that the user still has.
void StreamReader::settle_loans() {
  std::erase_if(loans_, [&](const Loan& loan) { return !settle(loan); });
}

void StreamReader::check_end() {
  if (!ring_ || has_given_up_ || !*outcome_) return;
  if (!ring_->end() && is_short()) {
    outcome_ = stopped_short();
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
  if (!outcome_) return std::nullopt;
  give_up_if_enough();
  settle_loans();
  if (!ring_ || has_given_up_ || has_ended_) return verdict();
  // What waits may yet be read, and so this verdict is not kept.
  if (ring_->has_piece()) return *outcome_ && is_short() ? Result<>{stopped_short()} : verdict();
  settle_last_frame();
  note_unshown_drop();
  check_end();
  return verdict();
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
  status_.frames -= loan.frames;
  note_gap({Gap::Cause::kOverrun, loan.offset, loan.length, {}, loan.frames});
  return false;
}

void StreamReader::note_gap(Gap gap) {
  ++(gap.cause == Gap::Cause::kBreak ? status_.breaks : status_.gaps);
  status_.lost_bytes += gap.length;
  (gap.cause == Gap::Cause::kDropped ? status_.dropped_frames : status_.lost_frames) += gap.frames;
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
