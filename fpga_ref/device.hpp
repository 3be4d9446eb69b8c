// The responder, SIDR and the data engine, wired together: packets in, packets out, a tick.
// `Board` adds a port, for frames. After any input, drain it:
//
//   device.handle(packet);  // or tick, disconnect
//   while (auto event = device.poll_event()) on_event(*event);  // On kOpened, `attach`.
//   while (auto out = device.poll_packet()) send(*out);
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "fpga_ref/data/queue_pair.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "mad/sidr.hpp"

namespace fpgacm::ref {

/// The data side of one slot. The caller supplies it and never writes to it.
struct Channel {
  QueuePair* qp = nullptr;
  bool ending = false;  ///< The queue pair has stopped, and may still owe an ACK or a NAK.
};

/// What `Device::handle` made of a packet.
struct Arrival {
  enum class Kind : std::uint8_t {
    kManagement,
    kData,   ///< The queue pair of `slot` took it, and may have completions.
    kOther,  ///< No queue pair of the device's took it.
  };

  Kind kind = Kind::kOther;
  std::size_t slot = 0;
};

class Device {
 public:
  /// A queue pair sends this many packets in a row, and then the next one has its turn.
  static constexpr std::uint8_t kBurst = 32;

  /// `find_fault` must have passed. There is a channel for each slot, and both are borrowed.
  Device(const Config& config, std::span<Slot> slots, std::span<Channel> channels);

  /// What lookups are told from now on. Borrowed.
  void offer(std::span<const mad::SidrOffer> offers) { offers_ = offers; }
  /// Answers `kOpened` with a queue pair that has started. The device then feeds, ticks and stops
  /// it, and ends the connection if it fails. It is borrowed until the connection has closed and
  /// the outputs are drained. Posting work and polling completions stay with the owner.
  void attach(std::size_t slot, QueuePair& qp) { channels_[slot] = {.qp = &qp}; }

  Arrival handle(const mad::Packet& packet);
  void tick(Ticks elapsed);
  /// Stops the slot's queue pair too. False if the slot is free or closing already.
  bool disconnect(std::size_t slot);
  /// From now on each request and each lookup is refused.
  void stop_listening();

  std::optional<Event> poll_event();
  /// A packet's payload is valid until the next call of any function.
  std::optional<mad::Packet> poll_packet();
  // The two halves of `poll_packet`. An owner that takes packets in batches drains the first after
  // each packet and the second after each batch, so that one ACK covers the batch.
  std::optional<mad::Packet> poll_control();
  std::optional<mad::Packet> poll_data();

  /// When to call `tick` and drain: 0 for now, `kNeverDue` for never.
  [[nodiscard]] Ticks ticks_until_due() const;
  [[nodiscard]] std::uint32_t lookups() const { return lookups_; }
  /// For answering `kOpened`, and for its counters.
  Responder& responder() { return responder_; }
  [[nodiscard]] const Responder& responder() const { return responder_; }

 private:
  void take_mad(const mad::Datagram& datagram);
  Arrival take_data(const mad::Packet& packet);
  void stop(Channel& channel);
  std::optional<mad::Packet> poll_last_words();

  Responder responder_;
  std::span<Channel> channels_;
  std::span<const mad::SidrOffer> offers_;
  mad::Datagram outgoing_;     ///< What the last management packet borrows.
  bool lookup_waits_ = false;  ///< `outgoing_` is the answer to a lookup, not yet polled.
  bool some_are_ending_ = false;
  std::size_t sender_ = 0;  ///< The channel whose turn it is.
  std::uint8_t sent_in_turn_ = 0;
  std::uint32_t lookups_ = 0;
};

}  // namespace fpgacm::ref
