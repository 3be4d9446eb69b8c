// A board's registers: packets in, packets out, a tick, and a bus. Offer it each packet ahead of
// the `Device`. After any input, drain it:
//
//   if (!registers.handle(packet)) device.handle(packet);  // or tick
//   while (registers.poll_event()) {}
//   if (auto access = registers.poll_access()) registers.finish(do_on_the_bus(*access));
//   while (auto out = registers.poll_packet()) send(*out);
//
// It has a responder and slots of its own. So its hosts neither take a stream's slot nor have a
// stream's host probed, and a newcomer gets the slot of a host that has died.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "fpga_ref/control/records.hpp"
#include "fpga_ref/control/register_qp.hpp"
#include "fpga_ref/responder/responder.hpp"

namespace fpgacm::ref {

inline constexpr unsigned kMostReadShift = 16;
inline constexpr unsigned kMostWordShift = 3;

struct RegisterConfig {
  RegisterWindow window;
  std::optional<std::uint64_t> key;
  std::uint8_t* memory = nullptr;  ///< The window, if it is plain memory: there is then no bus.
};

/// The data side of one slot. The caller supplies it and never writes to it.
struct RegisterChannel {
  RegisterQp qp;
  WindowRecord record{};
  Ticks until_close = kNeverDue;  ///< After a failure.
  bool is_open = false;
};

/// They wrap.
struct RegisterCounters {
  std::uint64_t fault_address = 0;  ///< Of the latest of the errors.
  std::uint32_t errors = 0;
  std::uint32_t wrong_keys = 0;
};

class Registers {
 public:
  /// Borrowed. There is a channel for each slot, and `kept` has a longest READ for each.
  struct Storage {
    std::span<Slot> slots;
    std::span<RegisterChannel> channels;
    std::uint8_t* kept = nullptr;
  };

  /// `device` is the config of the `Device` beside it, whose slots' QPNs these follow.
  static Config cm_config(const Config& device, std::size_t device_slots);
  /// What is wrong, in words, or null.
  static const char* find_fault(const Config& cm, const RegisterConfig& config, std::size_t slots);
  Registers(const Config& cm, const RegisterConfig& config, const Storage& storage);

  /// False if the packet is not for the registers. It is borrowed until they are drained.
  bool handle(const mad::Packet& packet);
  void tick(Ticks elapsed);
  /// Disconnects all, and stops listening.
  void shut_down();

  std::optional<Event> poll_event();
  /// Gives each access once. Until `finish`, other requests are dropped, and their hosts resend.
  std::optional<BusAccess> poll_access();
  /// With the address at which the bus failed, if it did.
  void finish(std::optional<std::uint64_t> bus_error = std::nullopt);
  /// A packet's payload is valid until the next call of any function.
  std::optional<mad::Packet> poll_packet();

  /// When to call `tick` and drain: 0 for now, `kNeverDue` for never.
  [[nodiscard]] Ticks ticks_until_due() const;
  /// Sets the members that are about the registers.
  void describe(mad::Identity& identity) const;
  Responder& responder() { return responder_; }
  [[nodiscard]] const Responder& responder() const { return responder_; }

 private:
  bool take_mad(const mad::Datagram& datagram);
  void take_data(std::size_t slot, const mad::Packet& packet);
  void open(std::size_t slot);
  void note_failure(RegisterChannel& channel);

  Responder responder_;
  RegisterConfig config_;
  Storage storage_;
  RegisterCounters counters_;
  std::optional<BusAccess> access_;    ///< It waits to be polled.
  RegisterChannel* at_bus_ = nullptr;  ///< Whose that is. Null if the connection has closed.
  bool bus_is_busy_ = false;           ///< It has been polled, and not finished.
  bool refusal_waits_ = false;         ///< In `outgoing_`.
  mad::Datagram outgoing_;             ///< What the last management packet borrows.
};

}  // namespace fpgacm::ref
