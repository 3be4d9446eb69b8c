// The receiver's part of the stream, on one connection: docs/wire-formats.md specifies it.
//
// This is the heart of a data worker. It has no thread, clock or descriptor: each `step` takes a
// batch of completions from the queue pair, passes them to the ring, and posts what is due.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "data/qp/endpoint.hpp"
#include "data/qp/watchdog.hpp"
#include "data/stream/chunk_receiver.hpp"
#include "data/stream/ring.hpp"
#include "mad/buffer_record.hpp"

namespace fpgacm::data {

struct LivenessLimit {
  Duration limit = kNever;
  /// The user has asked for it, so it holds even where silence is all that there is to go by.
  bool counts_silence = false;
};

Error cannot_run_free_in_dma_buf();

/// A success as its outcome is the stream's end, or a `stop` that the sender has proved.
class StreamReceiver final : public ChunkReceiver {
 public:
  /// The IDs of its own work are this and above. It ignores the completions of other work.
  static constexpr std::uint64_t kFirstWorkId = ~std::uint64_t{1};

  /// Posts the receives, which must precede the handshake. The endpoint is borrowed.
  static Result<std::unique_ptr<StreamReceiver>> open(Endpoint& endpoint, const Memory& ring,
                                                      RingShape shape, std::uint32_t receives);
  /// For a ring in a dma-buf, which the CPU may read only in step with its exporter.
  void never_read_ring() { is_readable_ = false; }
  /// For the REQ.
  [[nodiscard]] mad::BufferRecord offer(bool free_running) const;
  /// With the private data of the REP. The reader shares the ring that it gives.
  Result<std::shared_ptr<Ring>> begin(Bytes reply, LivenessLimit liveness, Time now);

  bool catch_up(Time now) override;
  /// For an owner that polls the queue pair itself.
  void step(Time now, std::span<const Completion> batch);
  [[nodiscard]] Time next_deadline() const override;

  /// Gives no more credits, and ends once the sender has shown that all until now has arrived.
  void stop(Time now);
  /// For when the queue pair has stopped: takes what it has completed, and posts nothing.
  void drain();
  /// Tells the sender that the reader has reached the stream's end. If that is lost, the sender
  /// only doubts what it need not.
  void confirm_end();

  /// The outcome is that the sender broke the stream's rules.
  [[nodiscard]] bool was_violated() const { return was_violated_; }
  [[nodiscard]] const Ring& ring() const override { return *ring_; }

 private:
  static constexpr std::size_t kBatch = 64;

  StreamReceiver(Endpoint& endpoint, const Memory& ring, RingShape shape, MutableBytes report_boxes)
      : endpoint_(endpoint), memory_(ring), shape_(shape), report_boxes_(report_boxes) {}

  void take(std::span<const Completion> batch);
  Result<> take(const Completion& completion);
  Result<> take_chunk(const Completion& completion);
  Result<> take_send(const Completion& completion, Bytes box);
  Result<> post_what_is_due(Time now);
  Result<> post_receives();
  Result<> send(std::optional<std::uint32_t> immediate);
  Result<> probe(Time now);
  [[nodiscard]] bool can_probe() const { return sends_in_flight_ + 2 <= mad::kSenderReceives; }
  void arm_watchdog(Time now);
  Result<> watch(Time now);
  [[nodiscard]] Error unproved_stop() const;
  [[nodiscard]] Duration probe_period() const;
  [[nodiscard]] bool is_reliable() const { return endpoint_.type() == QpType::kRc; }

  Endpoint& endpoint_;
  Memory memory_;
  RingShape shape_;
  bool is_readable_ = true;
  std::shared_ptr<Ring> ring_;

  // Any receive may get a report, so each has a box. They are used, and posted again, in order.
  MutableBytes report_boxes_;
  std::size_t next_box_ = 0;      ///< Of the next completion, in bytes.
  std::size_t posted_until_ = 0;  ///< Of the next receive to post, in bytes.
  std::size_t unposted_ = 0;      ///< In bytes.
  unsigned sends_in_flight_ = 0;
  std::uint32_t last_credit_ = 0;

  LivenessLimit liveness_;
  bool may_be_silent_ = false;
  std::optional<Watchdog> watchdog_;
  std::uint64_t signs_of_life_ = 0;
  std::uint64_t signs_at_stop_ = 0;
  Time next_probe_ = kNever;
  std::optional<Time> stop_deadline_;
  bool was_violated_ = false;
  std::array<Completion, kBatch> batch_;
};

}  // namespace fpgacm::data
