#include "stream/free_receiver.hpp"

#include <atomic>

#include "mad/chunk_header.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kChunkHeaderSize = mad::ChunkHeader::kSize;

}  // namespace

Result<> FreeReceiver::take(const Completion& completion) {
  if (completion.kind != Completion::Kind::kWritten) {
    return broken("a SEND came, and a free-running stream has none");
  }
  // The immediate data is the low half of the number. Those that it skips were lost.
  const std::uint32_t skipped =
      completion.immediate.value_or(0) - static_cast<std::uint32_t>(next_number_);
  const std::uint64_t number = next_number_ + skipped;
  next_number_ = number + 1;
  if (completion.length < kChunkHeaderSize || completion.length > shape_.slot_size) {
    return broken(fmt::format("chunk {} has {} bytes, with a header of {} and slots of {}", number,
                              completion.length, kChunkHeaderSize, shape_.slot_size));
  }
  if (completion.length == kChunkHeaderSize) return take_end(number);
  if (!waiting_.empty() && number - waiting_.front().number >= shape_.slots) skip_ahead();
  waiting_.push_back({number, completion.length});
  return endpoint_.post_receive(0, {});
}

Result<> FreeReceiver::take_end(std::uint64_t number) {
  const std::optional<std::uint64_t> length = offset_of(number);
  if (length && *length >= lent_until_) return end_at(*length);
  return broken(fmt::format("the header of chunk {}, which ends the stream, is wrong", number));
}

// The oldest chunk that is left is the next to be overwritten. A reader that went on from there
// would lose each chunk as it read it, so it gets half the ring as a head start.
void FreeReceiver::skip_ahead() {
  while (!waiting_.empty() && next_number_ - waiting_.front().number > shape_.slots / 2) {
    waiting_.pop_front();
  }
  overrun_ = true;
}

Result<std::optional<Piece>> FreeReceiver::lend() {
  while (!waiting_.empty()) {
    const auto [number, length] = waiting_.front();
    waiting_.pop_front();
    const std::optional<std::uint64_t> offset = offset_of(number);
    if (!offset && !is_overwritten(number)) {
      waiting_.clear();
      return broken(
          fmt::format("the header of chunk {} has another number, {}", number, stamp_of(number)));
    }
    if (!offset) {
      skip_ahead();
      continue;
    }
    const Bytes bytes = slot_of(number).first(length).subspan(kChunkHeaderSize);
    const std::uint64_t limit = end_.value_or(size_.value_or(mad::kUnknownLength));
    if (*offset < lent_until_ || *offset > limit || bytes.size() > limit - *offset) {
      waiting_.clear();
      return broken(fmt::format("chunk {} claims offset {}, which is behind {} or beyond the end",
                                number, *offset, lent_until_));
    }
    lent_until_ = *offset + bytes.size();
    return std::optional{Piece{number, *offset, bytes}};
  }
  return std::optional<Piece>{};
}

/// The number in the header of that chunk's slot.
std::uint32_t FreeReceiver::stamp_of(std::uint64_t number) const {
  // An adapter writes behind the compiler's back, so earlier reads must not be put off until later.
  std::atomic_thread_fence(std::memory_order_acquire);
  return mad::decode_at<mad::ChunkHeader>(slot_of(number)).number;
}

bool FreeReceiver::is_intact(std::uint64_t number) const {
  return stamp_of(number) == static_cast<std::uint32_t>(number);
}

/// The slot holds a later chunk that belongs there, rather than a sender's mistake.
bool FreeReceiver::is_overwritten(std::uint64_t number) const {
  const auto later =
      static_cast<std::int32_t>(stamp_of(number) - static_cast<std::uint32_t>(number));
  return later > 0 && later % shape_.slots == 0;
}

/// Empty if the chunk has been overwritten.
std::optional<std::uint64_t> FreeReceiver::offset_of(std::uint64_t number) const {
  const std::uint64_t offset = mad::decode_at<mad::ChunkHeader>(slot_of(number)).offset;
  if (!is_intact(number)) return std::nullopt;
  return offset;
}

}  // namespace fpgacm::data
