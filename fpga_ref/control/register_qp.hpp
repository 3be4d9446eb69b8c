// The queue pair of one connection to the registers. It only responds, and has no timer.
//
// A packet reaches the bus only if it has the expected PSN, which then moves on. That is why a
// write takes effect once. The last READ's bytes are kept, and a repeat is answered from them.
#pragma once

#include <cstdint>
#include <optional>

#include "fpga_ref/responder/slot.hpp"
#include "mad/packet.hpp"

namespace fpgacm::ref {

/// What a host may reach, from address 0.
struct RegisterWindow {
  std::uint64_t size = 0;
  std::uint8_t read_shift = 8;  ///< A READ has at most 2^n bytes.
  std::uint8_t word_shift = 0;  ///< Addresses and lengths are multiples of 2^n bytes.
};

/// One READ, or one packet of a WRITE. One of the two spans is empty.
struct BusAccess {
  std::uint64_t address = 0;
  Bytes write;
  MutableBytes read;
};

/// The ID is new for each connection, so hardware needs no second register.
constexpr std::uint32_t rkey_of(const Slot& slot) { return slot.comm_id.value; }

class RegisterQp {
 public:
  /// The slot is borrowed, and so is `kept`, which holds the longest READ.
  void start(const Slot& slot, const RegisterWindow& window, MutableBytes kept);

  /// Takes a request of the peer's. If it gives an access, do that and call `finish` ahead of the
  /// next packet. An access that is not done may be forgotten: its packet then counts as lost.
  std::optional<BusAccess> handle(const mad::Packet& packet);
  /// With the address at which the bus failed, if it did.
  void finish(std::optional<std::uint64_t> bus_error);
  /// The payload is valid until the next call.
  std::optional<mad::Packet> poll_transmit();

  [[nodiscard]] bool has_output() const { return answer_ || next_ < end_; }
  /// Until then, whatever comes may be a late packet for the last owner of its QPN.
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  /// It takes no new request, and repeats its NAK.
  [[nodiscard]] bool has_failed() const { return failure_.has_value(); }
  [[nodiscard]] std::uint64_t fault_address() const { return address_; }

 private:
  std::optional<BusAccess> on_expected(const mad::Packet& packet);
  [[nodiscard]] std::optional<std::uint8_t> find_fault(const mad::Packet& packet) const;
  [[nodiscard]] std::optional<std::uint8_t> find_fault(const mad::Reth& reth) const;
  void on_repeated_read(const mad::Packet& packet);
  void on_gap(Psn psn);
  void fail(std::uint8_t syndrome);
  [[nodiscard]] mad::Packet packet(mad::Operation operation, Psn psn) const;
  [[nodiscard]] std::uint32_t mtu() const { return mtu_bytes(slot_->peer.path.mtu); }

  /// The packet that is at the bus.
  struct Step {
    std::uint32_t size = 0;
    std::uint32_t left = 0;  ///< Of its WRITE, after it.
    bool is_read = false;
    bool wants_ack = false;
  };

  RegisterWindow window_;
  std::uint64_t address_ = 0;  ///< Of the next access.
  const Slot* slot_ = nullptr;
  Psn expected_;
  std::uint32_t msn_ = 0;
  std::uint32_t write_left_ = 0;
  Step step_;
  bool has_begun_ = false;
  std::optional<std::uint8_t> answer_;   ///< The syndrome that is owed.
  std::optional<std::uint8_t> failure_;  ///< Likewise, from now on.
  std::optional<Psn> refused_;           ///< It drew a NAK, and the expected one has not come.

  // The last READ, and which of its responses are owed.
  MutableBytes kept_;
  Psn read_psn_;
  std::uint32_t read_msn_ = 0;
  std::uint32_t read_size_ = 0;
  std::uint16_t read_packets_ = 0;
  std::uint16_t first_ = 0;
  std::uint16_t next_ = 0;
  std::uint16_t end_ = 0;
};

}  // namespace fpgacm::ref
