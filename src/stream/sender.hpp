// Sends a source as a stream of RDMA WRITEs: docs/wire-formats.md specifies it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "apps/app.hpp"
#include "fpga_ref/data/stream_sender.hpp"
#include "stream/source.hpp"

namespace fpgacm::data {

class StreamSender final : public App {
 public:
  /// `request` is the REQ's private data. `rate` is the most bytes a second; with 0, no limit.
  static Result<std::unique_ptr<StreamSender>> open(Endpoint& endpoint, Bytes request,
                                                    std::unique_ptr<Source> source,
                                                    std::uint64_t rate = 0);

  /// For the REP.
  [[nodiscard]] std::vector<std::uint8_t> announcement() const;
  /// The end has been sent, and all the work has completed.
  [[nodiscard]] bool delivered() const { return ends_left_ == 0 && in_flight_ == 0; }

  Result<> on_completion(const Completion& completion) override;
  Result<> on_turn(Time now) override;
  [[nodiscard]] Time next_turn() const override { return next_turn_; }
  [[nodiscard]] int descriptor() const override { return starved_ ? source_->descriptor() : -1; }

 private:
  StreamSender(Endpoint& endpoint, const ref::StreamSender& ring, std::unique_ptr<Source> source,
               std::uint64_t rate);

  Result<> prepare();
  Result<> fill(Time now);
  [[nodiscard]] Time when_to_send() const;
  Result<> send_chunk();
  Result<> send_end();
  Result<> post(const Work& work);
  [[nodiscard]] MutableBytes buffer() const;
  [[nodiscard]] std::size_t capacity() const { return buffer_size_ - ring_.header_size(); }

  Endpoint& endpoint_;
  ref::StreamSender ring_;
  std::unique_ptr<Source> source_;
  std::uint64_t rate_;

  // Chunks are gathered in these buffers in turn, and each stays there until its WRITE completes.
  MutableBytes staging_;
  std::size_t buffer_size_ = 0;
  std::size_t buffers_ = 0;
  std::size_t next_buffer_ = 0;
  std::size_t in_flight_ = 0;
  std::size_t filled_ = 0;  ///< Data in the next buffer.

  Time first_byte_at_{};  ///< Of that data.
  Time paced_until_{};
  Time next_turn_ = kNever;
  bool starved_ = false;
  unsigned ends_left_;
  std::uint32_t crc_ = 0;
};

/// Sends a source to each peer that connects with a buffer record.
AppFactory stream_sender(SourceFactory sources, std::uint64_t rate = 0);

}  // namespace fpgacm::data
