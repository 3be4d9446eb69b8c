#include "tools/trace/read/copies.hpp"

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

bool Copies::is_copy(const Message& message, std::uint32_t place) {
  if (!message.time) return false;
  const std::uint64_t fingerprint = fingerprint_of(message);
  const auto hint = static_cast<std::uint16_t>(fingerprint / kRemembered);
  Pointer& pointer = pointers_[fingerprint % kRemembered];
  Original& original = recent_[pointer.index];
  if (pointer.hint == hint && original.fingerprint == fingerprint &&
      std::chrono::abs(*message.time - original.time) <= kForwardingDelay) {
    if (original.place != place) return true;
    if (could_be_mirrored(original, message)) return original.was_mirrored = has_mirror_ = true;
  }
  if (is_nak(message.packet)) ++naks_;
  pointer = {hint, next_};
  recent_[next_] = {fingerprint, *message.time, place, naks_};
  next_ = static_cast<std::uint16_t>((next_ + 1) % kRemembered);
  return false;
}

}  // namespace fpgacm::trace
