// The passive side of the CM, as little of it as a device needs. After any input, drain it:
//
//   responder.handle(datagram);  // or tick, data_arrived, disconnect
//   while (auto event = responder.poll_event()) program_the_core(*event);
//   while (auto out = responder.poll_transmit()) send(*out);
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <fpgacm/qp_attributes.hpp>

#include "fpga_ref/config.hpp"
#include "fpga_ref/responder/messages.hpp"
#include "fpga_ref/responder/slot.hpp"
#include "fpga_ref/responder/transitions.hpp"
#include "mad/cm_messages.hpp"
#include "mad/header.hpp"
#include "mad/random.hpp"

namespace fpgacm::ref {

inline constexpr std::size_t kMaxRepData = sizeof(mad::Rep::private_data);
inline constexpr std::size_t kMaxRefusalData = sizeof(mad::Rej::private_data);

/// Each `kOpened` is followed by at most one `kEstablished`, and then by one `kClosed`.
struct Event {
  EventKind kind = EventKind::kNone;
  Cause cause = Cause::kNone;  ///< Of `kClosed`.
  RejectReason reason{};       ///< Of `kPeerRejected` and `kRefused`.
  std::size_t slot = 0;
  ServiceId service;
  Guid peer_ca_guid;
  /// Of the peer's message that caused this, if one did, without a REQ's IP CM header.
  /// Valid until the next `handle` or `tick`.
  Bytes private_data;
  QpAttributes qp;  ///< Program these on `kOpened`: data can overtake the RTU.
};

/// They wrap.
struct Counters {
  std::uint32_t opened = 0;
  std::uint32_t established = 0;
  std::uint32_t closed = 0;
  std::uint32_t retransmitted = 0;
  std::uint32_t probes = 0;  ///< REQs that had to wait for a slot.

  // REQs that got a REJ.
  std::uint32_t rejected_service = 0;
  std::uint32_t rejected_qp_type = 0;
  std::uint32_t rejected_qpn = 0;
  std::uint32_t rejected_mtu = 0;
  std::uint32_t rejected_stale = 0;
  std::uint32_t rejected_full = 0;

  // Messages that changed nothing.
  std::uint32_t dropped_malformed = 0;    ///< Not a CM Send of version 2, or a REQ with ID 0.
  std::uint32_t dropped_unsupported = 0;  ///< Of a kind that a responder does not take.
  std::uint32_t dropped_unknown = 0;      ///< Its IDs name no connection.
  std::uint32_t dropped_wrong_qpn = 0;
  std::uint32_t dropped_unexpected = 0;  ///< A repeat, or out of turn.
  std::uint32_t dropped_busy = 0;        ///< Handed in before the outputs were drained.
};

class Responder {
 public:
  /// `find_fault` must have passed. The slots are borrowed for the responder's life.
  Responder(const Config& config, std::span<Slot> slots);
  Responder(const Responder&) = delete;
  Responder& operator=(const Responder&) = delete;

  /// Takes a MAD that came to QP 1. It is dropped unless the responder is `drained`.
  void handle(const mad::Datagram& datagram);
  /// `elapsed` is the difference of two readings of a 32-bit counter, which may wrap.
  void tick(Ticks elapsed);
  /// The slot's QP took a packet: that stands for the RTU, and for a sign of life.
  void data_arrived(std::size_t slot);
  /// False if the slot is free or closing already.
  bool disconnect(std::size_t slot);
  /// For a QP whose retries ran out: one DREQ, and the slot is free. False unless established.
  bool abandon(std::size_t slot);
  /// From now on a new REQ gets REJ 8.
  void stop_listening() { listening_ = false; }
  /// The largest MTU for later REQs, where that depends on the route to their sender.
  void set_mtu(Mtu mtu) { config_.mtu = mtu; }

  // These two answer `kOpened`, ahead of the next `poll_transmit`; with neither, the REP has no
  // data. `data` is borrowed until the slot has closed and the outputs are drained. They return
  // false, and change nothing, if it is too long or too late.
  [[nodiscard]] bool set_private_data(std::size_t slot, Bytes data);
  [[nodiscard]] bool refuse(std::size_t slot, RejectReason reason = RejectReason::kConsumer,
                            Bytes data = {});

  std::optional<Event> poll_event();
  /// Holds a REP back until its `kOpened` has been polled.
  std::optional<mad::Datagram> poll_transmit();

  /// When to call `tick` and drain: 0 for now, `kNeverDue` for never.
  [[nodiscard]] Ticks ticks_until_due() const;
  [[nodiscard]] bool drained() const;
  /// No connection, and nothing left to do.
  [[nodiscard]] bool idle() const;
  [[nodiscard]] std::optional<std::size_t> slot_of(Qpn qpn) const;
  /// The message, which is no REQ, is about one of its connections. For a port with two responders.
  [[nodiscard]] bool knows(const mad::Datagram& datagram) const;
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] std::span<const Slot> slots() const { return slots_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }

 private:
  /// A REQ that waits while the slots are probed.
  struct Parked {
    mad::Datagram datagram;
    Guid ca_guid;
    CommId comm_id;  ///< Zero if none waits.
  };
  /// The event that gets the last `size` bytes of `received_` as its private data.
  struct Carrier {
    const Slot* slot = nullptr;
    EventKind kind = EventKind::kNone;
    std::size_t size = 0;
  };

  /// What a REQ is to us. The first of these that fits it counts.
  enum class ReqKind : std::uint8_t {
    kMalformed,
    kParked,  ///< A copy of the REQ that waits for a slot.
    kRepeat,  ///< A copy of the REQ that opened a slot.
    kWrongService,
    kWrongQpType,
    kWrongQpn,
    kWrongMtu,
    kStale,  ///< It uses the ID or the QPN of a connection that we still have.
    kNew,
  };

  void take_received(bool may_park);
  void on_req(Heard& req, bool may_park);
  [[nodiscard]] ReqKind classify(const Heard& heard, const Slot* same_id) const;
  void close_stale(const Request& req);
  void admit(const Heard& req, bool may_park);
  void open(Slot& slot, const Heard& req);
  void park(const Request& req);
  void reject(RejectReason reason, std::uint32_t& counter);
  void on_mra(const Heard& mra, Slot* slot);
  void on_rej(const Heard& rej, Slot* slot);
  void on_dreq(const Heard& dreq, Slot* slot);

  bool deliver(Slot* slot, Input input, std::size_t private_data_size);
  const Transition* apply(Slot& slot, Input input);
  void set_timer(Slot& slot, Timer timer) const;
  void raise(Slot& slot, const Transition& row);
  bool lend(std::size_t slot, Bytes data, std::size_t limit);

  [[nodiscard]] Slot* find(CommId ours, CommId theirs) const;
  [[nodiscard]] Slot* find(Guid ca_guid, CommId theirs) const;
  [[nodiscard]] Slot* find_free() const;
  [[nodiscard]] bool is_parked(Guid ca_guid, CommId theirs) const;
  [[nodiscard]] bool parked_is_due() const;
  [[nodiscard]] std::size_t service_index(ServiceId service) const;
  [[nodiscard]] std::size_t index_of(const Slot& slot) const;
  [[nodiscard]] Qpn qpn_of(const Slot& slot) const;

  Config config_;
  std::span<Slot> slots_;
  mad::Random random_;
  bool listening_ = true;
  Reply reply_;
  Carrier carrier_;
  Counters counters_;
  mad::Datagram received_;
  Parked parked_;
};

}  // namespace fpgacm::ref
