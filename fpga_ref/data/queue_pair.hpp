// The data engine: one connected queue pair, RC, UC or XRC. Feed it, then drain it:
//
//   qp.handle(packet);  // or tick, post, post_receive
//   while (auto out = qp.poll_transmit()) send(*out);
//   while (auto done = qp.poll_completion()) use(*done);
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "fpga_ref/data/requester.hpp"
#include "fpga_ref/data/responder.hpp"

namespace fpgacm::ref {

enum class Posted : std::uint8_t {
  kYes,
  kFull,
  kNotStarted,
  kTooLong,
  kNoReads,    ///< UC has none, and RC none if `max_rd_atomic` is 0.
  kXrcTarget,  ///< It only receives.
};

class QueuePair {
 public:
  QueuePair() = default;
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  // The storage of each queue: lend it once, before the first post. It holds what is posted until
  // its completion is polled.
  void lend_works(std::span<Work> storage) { requester_.lend(storage); }
  void lend_receives(std::span<Receive> storage) { receives_ = ReceiveQueue{storage}; }
  /// For an XRC target, in place of `lend_receives`. Post to them directly.
  void lend_srqs(std::span<ReceiveQueue> srqs) { queues_ = srqs; }
  /// The table may be replaced at any time, but memory that was once in it must last until `stop`.
  void lend_regions(std::span<const Region> regions) { responder_.lend(regions); }

  /// False if it has started or stopped before, or if the MTU, tick or window is not valid.
  [[nodiscard]] bool start(const QpAttributes& attributes, const DataConfig& config);
  /// For good. What is posted, now or later, completes as flushed.
  void stop();

  [[nodiscard]] Posted post(const Work& work);
  /// False if the queue is full.
  [[nodiscard]] bool post_receive(std::uint64_t id, MutableBytes buffer) {
    return receives_.post(id, buffer);
  }

  /// Takes a packet that came to this QPN. True if it was the peer's, and so a sign of life.
  bool handle(const mad::Packet& packet);
  /// `handle` would pass it to the responder.
  [[nodiscard]] bool is_request_for_us(const mad::Packet& packet) const {
    return running() && is_from_peer(context_.qp.path, packet.path) &&
           mad::service_of(packet.bth.opcode) == context_.service() &&
           !mad::is_response(mad::operation_of(packet.bth.opcode));
  }
  [[nodiscard]] Psn expected_psn() const { return responder_.expected(); }
  /// While it is not, RC answers each SEND and WRITE with an RNR NAK.
  void set_ready(bool is_ready) { context_.is_ready = is_ready; }
  /// Timers act in `poll_transmit`, so an answer that is handed in first still counts.
  void tick(Ticks elapsed) { requester_.tick(elapsed); }

  /// The payload is the posted memory itself: send it before any other call.
  std::optional<mad::Packet> poll_transmit();
  /// A failure comes ahead of the flushes that it causes.
  std::optional<Completion> poll_completion();

  /// When to call `tick` and drain: 0 for now, `kNeverDue` for never.
  [[nodiscard]] Ticks ticks_until_due() const;
  [[nodiscard]] bool running() const { return started_ && !context_.stopped; }
  /// A request has come with a PSN that it takes. On UC, that is any.
  [[nodiscard]] bool has_taken_request() const { return responder_.has_taken_request(); }
  /// Until then, whatever comes may be a late packet for the last owner of its QPN.
  [[nodiscard]] bool has_begun() const { return has_sent_request_ || has_taken_request(); }
  /// If it has stopped because work of its own failed.
  [[nodiscard]] std::optional<Completion::Status> failure() const { return requester_.failure(); }
  [[nodiscard]] const DataCounters& counters() const { return context_.counters; }

 private:
  Context context_;
  ReceiveQueue receives_;
  std::span<ReceiveQueue> queues_{&receives_, 1};
  DataRequester requester_{context_};
  DataResponder responder_{context_, queues_};
  bool started_ = false;
  bool has_sent_request_ = false;
};

}  // namespace fpgacm::ref
