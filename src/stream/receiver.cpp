#include "stream/receiver.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "stream/credited_receiver.hpp"
#include "stream/free_receiver.hpp"
#include "stream/record.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kSmallestRing = 4096;
constexpr std::size_t kSmallestSlot = std::size_t{1} << mad::kLeastSlotShift;
constexpr std::size_t kLargestSlot = std::size_t{64} << 20U;
/// Each slot needs a receive, and adapters allow from some 16,000 of those.
constexpr std::size_t kMostSlots = 16'384;

// Slots of 64 KiB keep the cost of each completion small. A large ring has larger ones, up to the
// 1 MiB that still fits a cache, and beyond that only to stay within what any adapter can post.
std::size_t slot_size_for(std::size_t ring_size) {
  constexpr std::size_t kUsual = std::size_t{64} << 10U;
  constexpr std::size_t kLargestUsual = std::size_t{1} << 20U;
  constexpr std::size_t kUsualSlots = 256;
  constexpr std::size_t kSafeSlots = 4096;
  const std::size_t usual =
      std::clamp(std::bit_floor(ring_size / kUsualSlots), kUsual, kLargestUsual);
  const std::size_t large_enough = std::max(usual, std::bit_ceil(ring_size / kSafeSlots));
  return std::min({large_enough, std::bit_floor(ring_size / mad::kVersion1Slots), kLargestSlot});
}

}  // namespace

Result<RingShape> RingShape::of(std::size_t ring_size, std::size_t slot_size) {
  if (ring_size < kSmallestRing) {
    return text::invalid_argument(
        fmt::format("a ring of {} bytes is too small: the least is {}", ring_size, kSmallestRing));
  }
  if (slot_size == 0) slot_size = slot_size_for(ring_size);
  if (!std::has_single_bit(slot_size) || slot_size < kSmallestSlot || slot_size > kLargestSlot) {
    return text::invalid_argument("slot_size must be a power of two, from 256 bytes to 64 MiB");
  }
  const RingShape shape{slot_size, ring_size / slot_size};
  if (shape.slots >= mad::kVersion1Slots && shape.slots <= kMostSlots) return shape;
  return text::invalid_argument(
      fmt::format("a ring of {} bytes has {} slots of {}, and must have from {} to {}", ring_size,
                  shape.slots, slot_size, mad::kVersion1Slots, kMostSlots));
}

Depths RingShape::depths() const {
  return {.receive = static_cast<std::uint32_t>(slots + 1)};  // One is for the end.
}

Result<mad::BufferRecord> StreamReceiver::offer(Endpoint& endpoint, const Memory& ring,
                                                RingShape shape, bool free_running) {
  for (std::uint32_t i = 0; i < shape.depths().receive; ++i) {
    if (const auto posted = endpoint.post_receive(0, {}); !posted) return posted.error();
  }
  return mad::BufferRecord{
      .kind = mad::BufferKind::kMemory,
      .stream_version = mad::kStreamVersion,
      .free_running = free_running,
      .slot_shift = static_cast<std::uint8_t>(std::countr_zero(shape.slot_size)),
      .address = ring.remote.address,
      .length = shape.size(),
      .rkey = ring.remote.rkey};
}

Result<std::unique_ptr<StreamReceiver>> StreamReceiver::begin(Endpoint& endpoint, Bytes ring,
                                                              RingShape shape, Bytes reply) {
  const auto record = read_record(reply, mad::BufferKind::kStream);
  if (!record) {
    return Error{ErrorCode::kProtocol, "the peer offers no stream: " + record.error().cause,
                 "Run it as 'fpgacm device --send FILE'"};
  }
  if (record->stream_version > mad::kStreamVersion) {
    return broken(fmt::format("the peer answered with stream version {}, and we offered {}",
                              record->stream_version, mad::kStreamVersion));
  }
  const bool version_2 = record->stream_version == mad::kStreamVersion;
  if (!version_2) shape = {shape.size() / mad::kVersion1Slots, mad::kVersion1Slots};
  std::optional<std::uint64_t> size;
  if (record->length != mad::kUnknownLength) size = record->length;
  std::unique_ptr<StreamReceiver> receiver;
  if (version_2 && record->free_running) {
    receiver = std::make_unique<FreeReceiver>(endpoint, ring, shape, size);
  } else if (endpoint.type() == QpType::kRc) {
    receiver = std::make_unique<CreditedReceiver>(endpoint, ring, shape, size);
  } else {
    return broken("the peer wants credits, and they need RC");
  }
  receiver->version_2_ = version_2;
  return receiver;
}

Result<> StreamReceiver::end_at(std::uint64_t length) {
  if (size_ && size_ != length) {
    return broken(fmt::format("the stream ended after {} of {} bytes", length, *size_));
  }
  end_ = length;
  return {};
}

Error StreamReceiver::broken(std::string cause) {
  return {ErrorCode::kProtocol, std::move(cause),
          "Compare the sender with the stream's description in the manual's wire formats"};
}

}  // namespace fpgacm::data
