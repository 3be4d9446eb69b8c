#include "tools/trace/read/copies.hpp"

#include <algorithm>

#include "judge/crc32.hpp"
#include "mad/random.hpp"
#include "mad/syndrome.hpp"

namespace fpgacm::trace {
namespace {

// A right ICRC sums up all that a switch or a router leaves alone.
std::uint64_t fingerprint_of(const Message& message) {
  const mad::Packet& packet = message.packet;
  const std::uint32_t place_in_flow =
      mad::mix(packet.bth.destination_qp.value << 8U | packet.bth.opcode) ^ packet.bth.psn.value;
  std::uint32_t content = message.wire ? message.wire->stored_icrc() : 0;
  if (message.icrc != Icrc::kOk) {
    content ^=
        judge::fast_crc32(packet.aeth.syndrome, packet.payload.data(), packet.payload.size());
    content = judge::fast_crc32(content, packet.path.local_gid.bytes.data(), sizeof(Gid));
    content ^= packet.path.local_lid.value;
  }
  // Never zero, which is the fingerprint of an entry that is not in use yet.
  return std::uint64_t{place_in_flow | 1U} << 32U | mad::mix(content ^ place_in_flow);
}

bool is_nak(const mad::Packet& packet) {
  return mad::operation_of(packet.bth.opcode) == mad::Operation::kAcknowledge &&
         !mad::syndrome::is_ack(packet.aeth.syndrome);
}

}  // namespace

// After a NAK a board sends again within microseconds, and perhaps the same to the byte.
bool Copies::could_be_mirrored(const Original& original, const Message& message) const {
  return !original.was_mirrored && *message.time - original.time <= kMirrorDelay &&
         (has_mirror_ || original.naks_before == naks_);
}

// A mirror doubles frame after frame. A few pairs among single frames are a sender's own repeats,
// which a busy receiver reads, and stamps, in one batch.
bool Copies::suspect_mirror(const Original& original) {
  if (!original.is_resent) suspicion_ = std::min(suspicion_ + kPairWeight, kSureOfMirror);
  has_mirror_ = has_mirror_ || (!original.is_resent && suspicion_ == kSureOfMirror);
  return has_mirror_;
}

bool Copies::is_copy(const Message& message, std::uint32_t place) {
  if (!message.time) return false;
  const std::uint64_t fingerprint = fingerprint_of(message);
  const auto hint = static_cast<std::uint16_t>(fingerprint / kRemembered);
  Pointer& pointer = pointers_[fingerprint % kRemembered];
  Original& original = recent_[pointer.index];
  const bool is_known = pointer.hint == hint && original.fingerprint == fingerprint;
  if (is_known && std::chrono::abs(*message.time - original.time) <= kForwardingDelay) {
    if (original.place != place) return true;
    if (could_be_mirrored(original, message) && suspect_mirror(original))
      return original.was_mirrored = true;
  }
  if (!is_known && suspicion_ > 0) --suspicion_;
  if (is_nak(message.packet)) ++naks_;
  pointer = {hint, next_};
  recent_[next_] = {fingerprint, *message.time, place, naks_, false, is_known};
  next_ = static_cast<std::uint16_t>((next_ + 1) % kRemembered);
  return false;
}

}  // namespace fpgacm::trace
