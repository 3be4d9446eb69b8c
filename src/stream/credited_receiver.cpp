#include "stream/credited_receiver.hpp"

#include <libdeflate.h>

#include <algorithm>

#include "text/format.hpp"

namespace fpgacm::data {
namespace {

/// A sender keeps eight receives posted for them.
constexpr unsigned kMostCreditsInFlight = 8;
/// However large the ring, no more of its slots than this are free and unknown to the sender.
constexpr std::size_t kMostSlotsACredit = 8;

}  // namespace

Result<> CreditedReceiver::take(const Completion& completion) {
  if (completion.kind == Completion::Kind::kWritten) return take_chunk(completion);
  if (completion.kind == Completion::Kind::kReceived) return take_end(completion);
  --credits_in_flight_;
  return {};
}

Result<> CreditedReceiver::take_chunk(const Completion& completion) {
  const std::uint64_t number = arrived();
  if (completion.immediate != static_cast<std::uint32_t>(number)) {
    return broken(fmt::format("chunk {} came where chunk {} was due",
                              completion.immediate.value_or(0),
                              static_cast<std::uint32_t>(number)));
  }
  if (number - credited_ >= shape_.slots) {
    held_.resize(lent_ - freed_);  // It may have gone on, so no chunk that waits can be trusted.
    return broken(fmt::format("chunk {} was written to a slot that was not free", number));
  }
  if (completion.length == 0 || completion.length > shape_.slot_size) {
    return broken(fmt::format("chunk {} has {} bytes, and a slot holds {}", number,
                              completion.length, shape_.slot_size));
  }
  if (size_ && completion.length > *size_ - received_) {
    return broken(fmt::format("chunk {} has {} bytes, with {} left", number, completion.length,
                              *size_ - received_));
  }
  held_.push_back({received_, completion.length});
  received_ += completion.length;
  crc_ = libdeflate_crc32(crc_, slot_of(number).data(), completion.length);
  return endpoint_.post_receive(0, {});
}

Result<> CreditedReceiver::take_end(const Completion& completion) {
  const bool whole = size_.value_or(received_) == received_;
  if (whole && completion.immediate && completion.immediate != crc_) {
    return broken(fmt::format("the data has CRC-32 {:#010x}, but the sender's is {:#010x}", crc_,
                              *completion.immediate));
  }
  if (whole) checked_crc_ = completion.immediate;
  return end_at(received_);
}

Result<std::optional<Piece>> CreditedReceiver::lend() {
  if (waiting() == 0) return std::optional<Piece>{};
  const std::uint64_t number = lent_++;
  const Held& chunk = held_[number - freed_];
  return std::optional{Piece{number, chunk.offset, slot_of(number).first(chunk.length)}};
}

bool CreditedReceiver::give_back(std::uint64_t number) {
  held_[number - freed_].given_back = true;
  for (; !held_.empty() && held_.front().given_back; ++freed_) held_.pop_front();
  return true;
}

// A credit covers all before it, so one can stand for several slots. But a sender that has used up
// half the ring may be about to wait, and then hears of each slot.
Result<> CreditedReceiver::send_credit() {
  if (end_ || size_ == received_ || credits_in_flight_ == kMostCreditsInFlight) return {};
  const bool sender_is_short = arrived() - credited_ > shape_.slots / 2;
  const std::size_t batch = std::min(shape_.slots / mad::kCreditShare, kMostSlotsACredit);
  if (freed_ - credited_ < (sender_is_short ? 1 : batch)) return {};
  credited_ = freed_;
  ++credits_in_flight_;
  return endpoint_.post(
      {.op = Work::Op::kSend, .immediate = static_cast<std::uint32_t>(credited_)});
}

}  // namespace fpgacm::data
