#include "data/stream/credited_ring.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "judge/crc32.hpp"
#include "mad/buffer_record.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

// An entry of the queue is a chunk's length, or with kDrop one half of the length of a drop.
constexpr unsigned kHalfBits = 30;
constexpr std::uint32_t kDrop = 1U << kHalfBits;
constexpr std::uint64_t kLongestStream = (std::uint64_t{1} << 2 * kHalfBits) - 1;

/// However large the ring, no more of it than this is free and unknown to the sender.
constexpr std::uint64_t kMostUncredited = 512 << 10;
/// The count in a credit wraps, so one cannot free just any amount.
constexpr std::uint64_t kLargestCredit = 1U << 30U;

}  // namespace

void CreditedRing::advance(Cursor& cursor, std::uint32_t length) const {
  const std::uint64_t slot = terms_.shape.slot_size;
  const std::uint64_t span =
      terms_.is_packed ? mad::packed_span(cursor.place, length, slot, memory_.size()) : slot;
  cursor.place = cursor.place + span < memory_.size() ? cursor.place + span : 0;
  cursor.used += span;
}

std::uint64_t CreditedRing::room_in_stream() const {
  return std::min(terms_.size.value_or(kLongestStream), kLongestStream) - arrived_offset_;
}

Result<> CreditedRing::take_chunk(std::uint32_t number, std::uint32_t length) {
  if (number != next_number_ || length == 0 || length > terms_.shape.slot_size ||
      length > room_in_stream() || arrived_.used + length - credited_ > memory_.size()) {
    return fault_of(number, length);
  }
  if (dropped_ > 0) push_drop();
  queue_.push(length);
  advance(arrived_, length);
  arrived_offset_ += length;
  ++next_number_;
  has_had_data_ = true;
  return {};
}

Error CreditedRing::fault_of(std::uint32_t number, std::uint32_t length) {
  if (number != next_number_) {
    return stream_violation(
        fmt::format("chunk {} came where chunk {} was due", number, next_number_));
  }
  if (arrived_.used + length - credited_ > memory_.size()) {
    is_spoilt_ = true;  // It may have gone on, so no chunk that waits can be trusted.
    return stream_violation(
        fmt::format("chunk {} was written where the ring was not free", number));
  }
  if (length > room_in_stream()) {
    return stream_violation(
        fmt::format("chunk {} has {} bytes, with {} left", number, length, room_in_stream()));
  }
  return stream_violation(fmt::format("chunk {} has {} bytes, and a slot holds {}", number, length,
                                      terms_.shape.slot_size));
}

Result<> CreditedRing::take_report(const mad::ChunkHeader& report) {
  const std::uint64_t dropped = report.offset - arrived_offset_;
  if (report.number != next_number_ || dropped > room_in_stream()) {
    return stream_violation(fmt::format(
        "a report puts chunk {} at offset {}, where chunk {} is due at {} or in the {} bytes after",
        report.number, report.offset, next_number_, arrived_offset_, room_in_stream()));
  }
  dropped_ += dropped;
  arrived_offset_ = report.offset;
  return {};
}

Result<> CreditedRing::take_end(std::optional<std::uint32_t> crc) {
  if (terms_.may_have_crc) senders_crc_ = crc;
  return end_at(arrived_offset_);
}

void CreditedRing::push_drop() {
  queue_.push(kDrop | static_cast<std::uint32_t>(dropped_ >> kHalfBits));
  queue_.push(kDrop | static_cast<std::uint32_t>(std::exchange(dropped_, 0) % kDrop));
}

bool CreditedRing::publish(bool is_last) {
  while (const auto value = queue_.reclaim()) {
    if (*value < kDrop) advance(freed_, *value);
  }
  // Drops take no room in the ring. So while the reader is behind, they add up in one entry.
  if (dropped_ > 0 && (is_last || queue_.is_reclaimed())) push_drop();
  note_fill(std::min<std::uint64_t>(arrived_.used - freed_.used, memory_.size()));
  published_used_.store(arrived_.used, kRelaxed);
  return queue_.publish();
}

bool CreditedRing::sender_is_short() const {
  return arrived_.used - credited_ > memory_.size() / 2;
}

// A credit covers all before it, so one can stand for many chunks. But a sender that has used up
// half the ring may be about to wait, and then hears of each.
std::optional<std::uint32_t> CreditedRing::next_credit() {
  const std::uint64_t batch =
      sender_is_short() ? 1 : std::min(memory_.size() / mad::kCreditShare, kMostUncredited);
  if (freed_.used - credited_ < batch || terms_.size == arrived_offset_) return std::nullopt;
  return credit_towards(freed_);
}

std::vector<std::uint32_t> CreditedRing::last_credits() {
  std::vector credits{credit_towards(arrived_)};
  while (credited_ < arrived_.used) credits.push_back(credit_towards(arrived_));
  return credits;
}

std::uint32_t CreditedRing::credit_towards(const Cursor& cursor) {
  credited_ += std::min(cursor.used - credited_, kLargestCredit);
  return static_cast<std::uint32_t>(terms_.is_packed ? credited_
                                                     : credited_ / terms_.shape.slot_size);
}

bool CreditedRing::awaits_reader() const {
  return dropped_ > 0 || arrived_.used - freed_.used >= memory_.size() / mad::kCreditShare;
}

bool CreditedRing::is_filling() const { return arrived_.used - freed_.used >= memory_.size() / 4; }

bool CreditedRing::has_piece() const { return !queue_.is_empty() && !is_spoilt_.load(kRelaxed); }

Result<std::optional<Piece>> CreditedRing::lend() {
  if (!has_piece()) return std::optional<Piece>{};
  LoanQueue::Entry& entry = queue_.pop();
  const std::uint32_t length = entry.load(kRelaxed);
  if (length >= kDrop) {
    lent_offset_ += std::uint64_t{LoanQueue::hand_back(entry) - kDrop} << kHalfBits;
    lent_offset_ += LoanQueue::hand_back(queue_.pop()) - kDrop;
    return std::optional{Piece{.offset = lent_offset_}};
  }
  const Piece piece{lent_offset_, memory_.subspan(lent_.place, length),
                    std::bit_cast<std::uintptr_t>(&entry)};
  advance(lent_, length);
  lent_offset_ += length;
  if (terms_.may_have_crc) crc_ = judge::fast_crc32(crc_, piece.bytes.data(), length);
  return std::optional{piece};
}

std::uint64_t CreditedRing::waiting() const {
  return std::max(published_used_.load(kRelaxed), lent_.used) - lent_.used;
}

Result<std::optional<std::uint32_t>> CreditedRing::check_end() const {
  if (!senders_crc_ || senders_crc_ == crc_) return senders_crc_;
  return stream_violation(fmt::format("the data has CRC-32 {:#010x}, but the sender's is {:#010x}",
                                      crc_, *senders_crc_));
}

bool CreditedRing::give_back(std::uint64_t loan) {
  LoanQueue::hand_back(*std::bit_cast<LoanQueue::Entry*>(static_cast<std::uintptr_t>(loan)));
  return !is_spoilt_.load(kRelaxed);
}

}  // namespace fpgacm::data
