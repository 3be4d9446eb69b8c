#include "data/stream/free_ring.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "mad/buffer_record.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kHeaderSize = mad::ChunkHeader::kSize;

// An adapter, or the worker in its place, may be writing the header now: hence the race, and the
// fence, which keeps this read behind those of the data that it vouches for.
[[gnu::no_sanitize_thread]] mad::ChunkHeader read_header(Bytes slot) {
  constexpr std::size_t kBytesInUse = 16;
  std::atomic_thread_fence(std::memory_order_acquire);
  const volatile std::uint8_t* const source = slot.data();
  mad::Octets<kHeaderSize> copy{};
  for (std::size_t i = 0; i < kBytesInUse; ++i) copy[i] = source[i];
  return mad::decode_at<mad::ChunkHeader>(copy);
}

std::uint64_t margin_for(const StreamTerms& terms) {
  constexpr std::uint64_t kShareOfRing = 32;
  constexpr std::uint64_t kMostSlots = 4;
  if (terms.lands_in_order) return 0;
  return std::clamp<std::uint64_t>(terms.shape.slots / kShareOfRing, 1, kMostSlots);
}

}  // namespace

FreeRing::FreeRing(Bytes memory, const StreamTerms& terms)
    : Ring(memory, terms), margin_(margin_for(terms)), arrivals_(terms.shape.slots + 1) {}

/// A chunk or report has the low half of its number. Those that it skips were lost. False if it is
/// behind: UC takes a packet that the network has doubled or delayed.
bool FreeRing::advance_to(std::uint32_t number) {
  const auto skipped = static_cast<std::int32_t>(number - static_cast<std::uint32_t>(next_number_));
  if (skipped < 0) {
    duplicates_.fetch_add(1, kRelaxed);
    return false;
  }
  next_number_ += skipped;
  has_news_ = true;
  return true;
}

Result<> FreeRing::take_chunk(std::uint32_t number, std::uint32_t length) {
  if (length < kHeaderSize || length > terms_.shape.slot_size) {
    return stream_violation(
        fmt::format("chunk {} has {} bytes, with a header of {} and slots of {}", number, length,
                    kHeaderSize, terms_.shape.slot_size));
  }
  if (!advance_to(number)) return take_late_chunk(number);
  late_run_ = 0;
  const std::uint64_t whole_number = next_number_++;
  if (length == kHeaderSize) {
    if (const auto stream_length = offset_of(whole_number)) return end_at(*stream_length);
    return stream_violation(
        fmt::format("the header of chunk {}, which ends the stream, is wrong", number));
  }
  const std::uint64_t count = arrived_.load(kRelaxed);
  Arrival& arrival = arrivals_[count % arrivals_.size()];
  arrival.number.store(whole_number, kRelease);
  arrival.length.store(length, kRelease);
  newest_.store(whole_number, kRelease);
  arrived_.store(count + 1, kRelease);
  has_had_data_ = true;
  return {};
}

// A board whose logic is reset counts from 0 again, and to pass over that would splice two runs.
// On UC only the length of the run tells it from copies that the network has made.
Result<> FreeRing::take_late_chunk(std::uint32_t number) {
  constexpr std::uint32_t kMostCopiesFromTheStart = 3;
  constexpr std::uint32_t kMostCopies = 64;
  if (late_run_ == 0 || number != first_late_ + late_run_) {
    first_late_ = number;
    late_run_ = 0;
  }
  const std::uint32_t most = first_late_ == 0 ? kMostCopiesFromTheStart : kMostCopies;
  if (!terms_.is_reliable && ++late_run_ <= most) return {};
  return stream_violation(
      fmt::format("the board went back to chunk {} where chunk {} was due, as after a reset",
                  first_late_, static_cast<std::uint32_t>(next_number_)));
}

Result<> FreeRing::take_report(const mad::ChunkHeader& report) {
  if (!advance_to(report.number)) return {};
  if (report.offset > terms_.size.value_or(mad::kUnknownLength)) {
    return stream_violation(
        fmt::format("a report claims offset {}, beyond the end", report.offset));
  }
  if (report.offset > reported_offset_.load(kRelaxed))
    reported_offset_.store(report.offset, kRelease);
  return report.has_ended ? end_at(report.offset) : Result<>{};
}

Result<> FreeRing::take_end(std::optional<std::uint32_t> /*crc*/) {
  return stream_violation("an empty SEND came, and a free-running stream has none");
}

bool FreeRing::publish(bool /*is_last*/) {
  if (end_) reported_offset_.store(*end_, kRelease);
  note_fill(waiting());
  return std::exchange(has_news_, false);
}

std::uint64_t FreeRing::slots_waiting() const {
  const std::uint64_t taken = taken_.load(kAcquire);
  return std::min<std::uint64_t>(arrived_.load(kAcquire) - taken, terms_.shape.slots);
}

bool FreeRing::is_filling() const { return slots_waiting() >= terms_.shape.slots / 8; }

std::uint64_t FreeRing::waiting() const { return slots_waiting() * terms_.shape.slot_size; }

bool FreeRing::has_piece() const {
  return slots_waiting() > 0 || reported_offset_.load(kAcquire) > lent_offset_;
}

Result<std::optional<Piece>> FreeRing::lend() {
  // Read first: it shows a gap only once all that came before it has been lent.
  const std::uint64_t reported = reported_offset_.load(kAcquire);
  while (slots_waiting() > 0) {
    auto piece = lend_oldest();
    if (!piece || *piece) return piece;
    skip_ahead();
  }
  if (reported <= lent_offset_) return std::optional<Piece>{};
  return lend_at(reported, {}, 0);
}

/// Empty if it has been overwritten.
Result<std::optional<Piece>> FreeRing::lend_oldest() {
  const std::uint64_t index = taken_.fetch_add(1, kRelease);
  const Arrival& arrival = arrivals_[index % arrivals_.size()];
  const std::uint64_t number = arrival.number.load(kAcquire);
  const std::uint32_t length = arrival.length.load(kAcquire);
  if (arrived_.load(kAcquire) - index > terms_.shape.slots) return std::optional<Piece>{};
  if (const auto offset = offset_of(number)) {
    return lend_at(*offset, slot_of(number).first(length).subspan(kHeaderSize), number);
  }
  // Another chunk that belongs in this slot is an overrun. Any other number is the sender's
  // mistake, unless we have caught the header as it was being written.
  const std::uint32_t stamp = stamp_of(number);
  const auto distance = static_cast<std::int32_t>(stamp - static_cast<std::uint32_t>(number));
  const bool could_be_reached = arrived_.load(kAcquire) - index > terms_.shape.slots / 2;
  if (could_be_reached || distance % static_cast<std::int64_t>(terms_.shape.slots) == 0) {
    return std::optional<Piece>{};
  }
  return stream_violation(
      fmt::format("the header of chunk {} has another number, {}", number, stamp));
}

Result<std::optional<Piece>> FreeRing::lend_at(std::uint64_t offset, Bytes bytes,
                                               std::uint64_t number) {
  const std::uint64_t limit = terms_.size.value_or(mad::kUnknownLength);
  if (offset < lent_offset_ || offset > limit || bytes.size() > limit - offset) {
    return stream_violation(
        fmt::format("chunk {} claims offset {}, which is behind {} or beyond the end", number,
                    offset, lent_offset_));
  }
  lent_offset_ = offset + bytes.size();
  return std::optional{Piece{offset, bytes, number, std::exchange(was_overrun_, false)}};
}

// The oldest chunk that is left is the next to be overwritten. A reader that went on from there
// would lose each chunk as it read it, so it gets half the ring as a head start.
void FreeRing::skip_ahead() {
  const std::uint64_t arrived = arrived_.load(kAcquire);
  const std::uint64_t kept = std::min(arrived - taken_.load(kRelaxed), terms_.shape.slots / 2);
  taken_.store(arrived - kept, kRelease);
  was_overrun_ = true;
}

Result<std::optional<std::uint32_t>> FreeRing::check_end() const {
  if (end_ && *end_ < lent_offset_) {
    return stream_violation(
        fmt::format("the stream ends at byte {}, after data up to byte {}", *end_, lent_offset_));
  }
  // No later offset has shown how much those chunks held.
  if (was_overrun_ && !end_) {
    return Error{ErrorCode::kIncomplete,
                 "the last chunks were overwritten in the ring, and their length is not known",
                 "Read faster, or use a larger ring"};
  }
  return std::optional<std::uint32_t>{};
}

bool FreeRing::give_back(std::uint64_t loan) {
  const bool intact = is_intact(loan);
  taken_.fetch_add(0, kRelease);  // Orders the reader's reads ahead of the worker's next writes.
  return intact;
}

Bytes FreeRing::slot_of(std::uint64_t number) const {
  const RingShape& shape = terms_.shape;
  return memory_.subspan(number % shape.slots * shape.slot_size, shape.slot_size);
}

std::uint32_t FreeRing::stamp_of(std::uint64_t number) const {
  return read_header(slot_of(number)).number;
}

bool FreeRing::is_intact(std::uint64_t loan) const {
  const std::uint64_t successor = loan + terms_.shape.slots;
  // On UC, a late copy of a chunk's first packet puts its header back, ahead of later data.
  if (newest_.load(kAcquire) + margin_ >= successor) return false;
  // Headers show what the worker has not seen yet, and chunks that found no receive. In the first
  // lap they may be those of an earlier stream.
  for (std::uint64_t ahead = 1; ahead <= std::min(margin_, loan); ++ahead) {
    if (stamp_of(loan - ahead) == static_cast<std::uint32_t>(successor - ahead)) return false;
  }
  return stamp_of(loan) == static_cast<std::uint32_t>(loan);
}

/// Empty if the chunk has been overwritten.
std::optional<std::uint64_t> FreeRing::offset_of(std::uint64_t number) const {
  const std::uint64_t offset = read_header(slot_of(number)).offset;
  if (!is_intact(number)) return std::nullopt;
  return offset;
}

}  // namespace fpgacm::data
