// The device's side of the UDP exchange (docs/wire-formats.md). It needs nothing of the CM's
// responder. Each input gives one step: act on its event, then send its datagram.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "fpga_ref/config.hpp"
#include "mad/exchange.hpp"

namespace fpgacm::ref {

struct UdpAddress {
  Gid ip;
  std::uint16_t port = 0;
  std::uint32_t interface = 0;  ///< The caller's own; it comes back with the answer.
};

struct ExchangeDatagram {
  UdpAddress peer;
  mad::ExchangeMessage message;
};

/// The caller supplies it and never writes to it.
struct ExchangeSlot {
  enum class State : std::uint8_t { kFree, kOpened, kAccepted, kEstablished, kClosing };

  /// What a repeated OPEN gets. A free slot keeps a refusal, for late copies of its last OPEN.
  ExchangeDatagram answer;
  Gid host;
  Ticks ticks_left = 0;
  std::uint8_t retries_left = 0;
  State state = State::kFree;
};

struct ExchangeStep {
  enum class Event : std::uint8_t {
    kNone,
    kOpened,       ///< Program the slot's QP and `accept`, or else `refuse`.
    kReplaced,     ///< `kClosed` and then `kOpened`: the slot's host has come back.
    kEstablished,  ///< The QP may send.
    kClosed,       ///< Stop the QP.
  };

  Event event = Event::kNone;
  std::size_t slot = 0;
  std::optional<ExchangeDatagram> send;
};

/// The defaults are for a tick of 1 ms.
struct ExchangeTimers {
  Ticks decision = 60'000;  ///< For `accept` or `refuse`.
  Ticks ready = 1'000;      ///< From the last ACCEPT until the QP may send without a READY.
  Ticks close = 250;
  std::uint8_t close_retries = 7;
};

/// They wrap.
struct ExchangeCounters {
  std::uint32_t opened = 0;
  std::uint32_t replaced = 0;
  std::uint32_t refused = 0;
  std::uint32_t repeats = 0;
  std::uint32_t dropped_malformed = 0;
  std::uint32_t dropped_unexpected = 0;
};

class ExchangeResponder {
 public:
  /// The slots, of which there is at least one, and the services are borrowed.
  explicit ExchangeResponder(std::span<ExchangeSlot> slots, const ExchangeTimers& timers = {})
      : slots_(slots), timers_(timers) {}
  void serve(std::span<const ServiceId> services) { services_ = services; }

  ExchangeStep handle(const UdpAddress& from, Bytes datagram);
  /// The OPEN behind `kOpened` or `kReplaced`, until the next `handle`.
  [[nodiscard]] const mad::ExchangeMessage& received() const { return received_; }

  // Out of turn, these four do nothing.
  /// `ours` needs only the fields that describe the queue pair, and any private data.
  ExchangeStep accept(std::size_t slot, const mad::ExchangeMessage& ours);
  /// Data beyond 64 bytes is left out.
  ExchangeStep refuse(std::size_t slot, RejectReason reason, Bytes data = {});
  ExchangeStep data_arrived(std::size_t slot);
  ExchangeStep close(std::size_t slot);

  /// After `tick`, call `poll_timer` until it is empty.
  void tick(Ticks elapsed);
  std::optional<ExchangeStep> poll_timer();
  [[nodiscard]] Ticks ticks_until_due() const;
  [[nodiscard]] const ExchangeCounters& counters() const { return counters_; }

 private:
  using State = ExchangeSlot::State;

  ExchangeStep on_open(const UdpAddress& from);
  ExchangeStep on_repeat(ExchangeSlot& slot, const UdpAddress& from);
  ExchangeStep open(ExchangeSlot& slot, const UdpAddress& from);
  ExchangeStep turn_away(const UdpAddress& from, RejectReason reason);
  ExchangeStep release(ExchangeSlot& slot, RejectReason reason = RejectReason::kStaleConnection);
  [[nodiscard]] ExchangeDatagram reply(const UdpAddress& to, mad::ExchangeType type) const;
  [[nodiscard]] ExchangeSlot* find_session() const;
  [[nodiscard]] ExchangeSlot* find_host() const;
  ExchangeSlot* find_free();
  [[nodiscard]] std::size_t index_of(const ExchangeSlot& slot) const;

  std::span<ExchangeSlot> slots_;
  std::span<const ServiceId> services_;
  ExchangeTimers timers_;
  std::size_t next_slot_ = 0;
  mad::ExchangeMessage received_;
  ExchangeCounters counters_;
};

}  // namespace fpgacm::ref
