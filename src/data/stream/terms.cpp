#include "data/stream/terms.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fpgacm/ring.hpp>

#include "data/stream/record.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

static_assert(kSmallestSlot == 1U << mad::kLeastSlotShift);

// A ring loses up to three slots: to rounding, at its end, and to a sender that waits for room. So
// it has 64 where it can. A slot of 64 KiB makes a completion's cost small and still fits a cache.
std::size_t slot_size_for(std::size_t ring_size, bool free_running) {
  constexpr std::size_t kUsualSlot = std::size_t{64} << 10U;
  constexpr std::size_t kUsualSlots = 64;
  constexpr std::size_t kSixteenHeaders = 1024;
  const std::size_t least =
      free_running ? std::min(kSixteenHeaders, ring_size / mad::kLeastSlots) : kSmallestSlot;
  return std::bit_floor(std::clamp(ring_size / kUsualSlots, least, kUsualSlot));
}

Result<> check_version(const mad::BufferRecord& record) {
  if (record.stream_version == mad::kStreamVersion) return {};
  if (record.stream_version < mad::kStreamVersion) {
    return Error{
        ErrorCode::kUnsupported, "the peer speaks version 1 of the stream",
        "Upgrade it to fpgacm 0.2 or later, or to the stream in the manual's wire formats"};
  }
  return stream_violation(fmt::format("the peer answered with stream version {}, and we offered {}",
                                      record.stream_version, mad::kStreamVersion));
}

Result<RingShape> shape_of(const mad::BufferRecord& record, RingShape offered) {
  if (!record.has_flags) return offered;
  const std::size_t slot_size = std::size_t{1} << record.slot_shift;
  if (slot_size >= kSmallestSlot && slot_size <= offered.slot_size) {
    return RingShape{slot_size, offered.size() / slot_size};
  }
  return stream_violation(fmt::format("the peer's slot_shift is {}, and must be from {} to {}",
                                      record.slot_shift, mad::kLeastSlotShift,
                                      std::countr_zero(offered.slot_size)));
}

}  // namespace

Result<RingShape> RingShape::of(std::size_t ring_size, std::size_t slot_size, bool free_running) {
  if (auto sensible = check_ring(ring_size, slot_size); !sensible) return sensible.error();
  if (slot_size == 0) slot_size = slot_size_for(ring_size, free_running);
  return RingShape{slot_size, ring_size / slot_size};
}

Result<StreamTerms> StreamTerms::read(Bytes reply, RingShape offered, QpType type) {
  namespace flag = mad::stream_flag;
  const auto record = read_record(reply, mad::BufferKind::kStream);
  if (!record) {
    return Error{ErrorCode::kProtocol, "the peer offers no stream: " + record.error().cause,
                 "Run it as 'fpgacm device --send FILE'"};
  }
  if (auto known = check_version(*record); !known) return known.error();
  const std::uint32_t flags = record->flags();
  if (const std::uint32_t unknown = flags & flag::kMustBeKnown & ~(flag::kPacked | flag::kFrames);
      unknown != 0) {
    return Error{ErrorCode::kUnsupported,
                 fmt::format("the peer's stream has flags {:#x}, which we do not know", unknown),
                 "Update fpgacm on this side"};
  }
  const auto shape = shape_of(*record, offered);
  if (!shape) return shape.error();
  StreamTerms terms{.shape = *shape,
                    .is_reliable = type == QpType::kRc,
                    .runs_free = record->free_running,
                    .is_packed = (flags & flag::kPacked) != 0,
                    .may_have_crc = !record->free_running && (flags & flag::kNoCrc) == 0,
                    .has_frames = (flags & flag::kFrames) != 0,
                    .has_reports = record->has_flags,
                    .answers_probes = (flags & flag::kAnswersProbes) != 0};
  if (record->length != mad::kUnknownLength) terms.size = record->length;
  if (terms.runs_free && terms.is_packed) {
    return stream_violation("the peer wants to run free, and to pack its chunks");
  }
  if (terms.runs_free || terms.is_reliable) return terms;
  return stream_violation("the peer wants credits, and they need RC");
}

Error stream_violation(std::string cause) {
  return {ErrorCode::kProtocol, std::move(cause),
          "Compare the sender with the stream's description in the manual's wire formats"};
}

}  // namespace fpgacm::data

fpgacm::Result<> fpgacm::check_ring(std::size_t ring_size, std::size_t slot_size) {
  if (slot_size != 0 &&
      (!std::has_single_bit(slot_size) || slot_size < kSmallestSlot || slot_size > kLargestSlot)) {
    return text::invalid_argument("a slot's size must be a power of two, from 256 bytes to 64 MiB");
  }
  const std::size_t least = std::max(kSmallestRing, slot_size * mad::kLeastSlots);
  if (ring_size == 0 || ring_size >= least) return {};
  return text::error(
      ErrorCode::kInvalidArgument,
      fmt::format("a ring of {} bytes is too small{}", ring_size,
                  least > kSmallestRing
                      ? fmt::format(" for {} slots of {}", mad::kLeastSlots, slot_size)
                      : ""),
      text::advice("Give {} or more", text::Advice{OptionId::kRingSize, std::to_string(least)}));
}
