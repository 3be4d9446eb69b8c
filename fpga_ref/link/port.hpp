// A device's port: frames on one side, packets on the other. Feed it, then drain it:
//
//   if (auto packet = port.read(frame)) use(*packet);  // or tick
//   for (Bytes own; !(own = port.poll_frame(out)).empty();) send(own);
//
// Each kind of port is in objects of its own, so firmware links only the one that it makes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "fpga_ref/config.hpp"
#include "mad/crc.hpp"
#include "mad/packet.hpp"

namespace fpgacm::ref {

/// On InfiniBand the subnet manager sets most of this, and may change it at any time.
struct PortState {
  mad::Link link = mad::Link::kInfiniBand;
  bool active = true;  ///< Until it is, only the port's own agents can talk.
  Gid gid;             ///< On RoCE, the IP address.
  Lid lid;
  Lid sm_lid;
  std::uint8_t sm_sl = 0;
  Mtu mtu = Mtu::k4096;
  std::span<const PKey> pkeys;  ///< The port's own table. An entry of zero is unused.
};

/// Frames that went no further, by cause. They wrap.
struct PortDrops {
  std::uint32_t malformed = 0;
  std::uint32_t bad_crc = 0;   ///< Any checksum.
  std::uint32_t not_ours = 0;  ///< For another address, or of a protocol that we do not speak.
  std::uint32_t wrong_pkey = 0;
  std::uint32_t wrong_mkey = 0;
  std::uint32_t not_active = 0;  ///< In either direction.
  std::uint32_t busy = 0;        ///< For an agent whose last answer had not been polled.
  std::uint32_t unsendable = 0;  ///< Ours: too long, or to a neighbour whose MAC is not known.
};

class Port {
 public:
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  /// Empty if the frame is dropped, or is for one of the port's own agents. The frame is borrowed
  /// by the packet, and until `poll_frame` is empty. The packet's path has our own P_Key.
  virtual std::optional<mad::Packet> read(Bytes frame) = 0;
  /// Returns the part of `out` that it filled. Empty if the packet is dropped.
  virtual Bytes write(const mad::Packet& packet, MutableBytes out) = 0;

  /// What the port's own agents have to say. Empty if they have nothing.
  virtual Bytes poll_frame(MutableBytes /*out*/) { return {}; }
  virtual void tick(Ticks /*elapsed*/) {}
  /// When to call `tick` and drain: 0 for now, `kNeverDue` for never.
  [[nodiscard]] virtual Ticks ticks_until_due() const { return kNeverDue; }

  [[nodiscard]] const PortState& state() const { return state_; }
  [[nodiscard]] const PortDrops& drops() const { return drops_; }

 protected:
  Port(const PortState& state, mad::Crc32 crc32) : state_(state), crc32_(crc32) {}
  // Not virtual: that would need `operator delete`, and firmware has no heap.
  ~Port() = default;

  /// `frame` starts at the LRH or the IP header. Checks its lengths and checksums.
  std::optional<mad::Packet> unframe(Bytes frame);
  /// Puts our own entry for its partition in the packet's path. False if the two cannot talk.
  bool admit_partition(mad::Packet& packet);
  /// From the LRH or the IP header on.
  Bytes frame(const mad::Packet& packet, MutableBytes out);

  PortState state_;
  PortDrops drops_;

 private:
  mad::Crc32 crc32_;
};

}  // namespace fpgacm::ref
