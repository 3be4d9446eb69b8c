// Sends a source as a stream of RDMA WRITEs: docs/wire-formats.md specifies it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "data/apps/app.hpp"
#include "data/qp/watchdog.hpp"
#include "data/stream/source.hpp"
#include "fpga_ref/data/stream_sender.hpp"

namespace fpgacm::data {

struct SenderOptions {
  std::uint64_t rate = 0;  ///< The most bytes a second; with 0, no limit.
  /// A receiver that dies is noticed within this time.
  Duration liveness = std::chrono::seconds{10};
};

class SourceSender final : public AppInstance {
 public:
  /// `request` is the REQ's private data.
  static Result<std::unique_ptr<SourceSender>> open(Endpoint& endpoint, Bytes request,
                                                    std::unique_ptr<Source> source,
                                                    const SenderOptions& options = {});

  /// For the REP.
  [[nodiscard]] std::vector<std::uint8_t> announcement() const;
  /// The receiver can be told of bytes that the source drops.
  [[nodiscard]] bool can_skip() const { return ring_.runs_free() || ring_.has_flags(); }

  Result<> start() override { return source_->start(); }
  Result<> on_completion(const Completion& completion) override;
  Result<> on_turn(Time now) override;
  std::optional<Dropped> on_end() override;
  [[nodiscard]] std::optional<SentCounts> sent() const override {
    return SentCounts{sent_, stalls_, source_->dropped_frames()};
  }
  /// The end has been sent, and has completed.
  [[nodiscard]] bool finished() const override { return delivered_; }
  /// The receiver disconnects, once it has read all.
  [[nodiscard]] bool wants_to_close() const override { return false; }
  [[nodiscard]] Time next_turn() const override;
  [[nodiscard]] int descriptor() const override { return starved_ ? source_->descriptor() : -1; }

 private:
  /// A piece of registered memory for each work that may be in flight, taken in turn.
  struct Buffers {
    [[nodiscard]] bool has_free() const { return in_flight < count; }
    [[nodiscard]] MutableBytes next() const { return memory.subspan(index * size, size); }

    MutableBytes memory;
    std::size_t size = 0;
    std::size_t count = 0;
    std::size_t index = 0;
    std::size_t in_flight = 0;
  };

  SourceSender(Endpoint& endpoint, const mad::BufferRecord& ring, std::unique_ptr<Source> source,
               const SenderOptions& options);

  Result<> prepare();
  Result<> watch_receiver(Time now);
  /// False if there is nothing to do for now.
  Result<bool> step(Time now);
  Result<> fill(Time now);
  [[nodiscard]] Time when_to_send() const;
  void pace(Time now);
  Result<> send_chunk();
  Result<> send_end();
  Result<> send_report();
  Result<> post(Buffers& buffers, Work work);
  [[nodiscard]] std::size_t capacity() const;
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] bool saves_slots() const;

  Endpoint& endpoint_;
  std::unique_ptr<Source> source_;
  SenderOptions options_;
  ref::StreamTraits traits_;
  ref::StreamSender ring_;

  Buffers chunks_;
  Buffers reports_;
  std::size_t filled_ = 0;  ///< Data in the next chunk's buffer.
  Time first_byte_at_{};    ///< Of that data.
  Time paced_until_{};
  Time send_at_ = kNever;
  bool starved_ = false;

  std::uint64_t sent_ = 0;
  std::uint64_t skipped_ = 0;
  std::uint64_t stalls_ = 0;
  bool is_stalled_ = false;
  std::uint32_t crc_ = 0;
  bool owes_report_ = false;
  unsigned ends_sent_ = 0;
  bool delivered_ = false;
  bool is_confirmed_ = false;  ///< The receiver has read it all.
  bool receiver_is_dead_ = false;

  std::optional<Watchdog> watchdog_;
  std::uint64_t probes_ = 0;
};

/// Sends a source to each peer that connects with a buffer record.
AppFactory stream_sender(SourceFactory sources, const SenderOptions& options = {});

}  // namespace fpgacm::data
