// A stream of bytes by RDMA WRITE into a ring at the receiver: docs/wire-formats.md specifies it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "apps/app.hpp"

namespace fpgacm::data {

inline constexpr std::size_t kStreamSlots = 8;
/// What our sender writes at a time, and so the size of our receiver's slots.
inline constexpr std::size_t kStreamChunk = std::size_t{64} << 10U;

struct StreamSource {
  std::uint64_t size = 0;
  /// Fills all of the buffer from an offset.
  std::function<Result<>(std::uint64_t, MutableBytes)> read;
};

/// Sends the whole source to each peer that connects with a buffer record.
AppFactory stream_sender(std::function<Result<StreamSource>()> open);

class StreamReceiver {
 public:
  using Sink = std::function<Result<>(Bytes)>;

  /// Allocates the ring and posts the receives, which must precede the handshake.
  static Result<StreamReceiver> prepare(Endpoint& endpoint);

  [[nodiscard]] std::vector<std::uint8_t> request_data() const;
  /// Reads the stream's size from the peer's answer.
  Result<> begin(Bytes reply_data);
  /// Where the chunk that a completion announces lies; empty for any other completion.
  [[nodiscard]] Bytes bytes_of(const Completion& completion) const;
  /// Takes a successful completion.
  Result<> take(const Completion& completion, const Sink& sink);

  /// Every byte has come, and the sender's checksum agrees.
  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t received() const { return received_; }
  [[nodiscard]] std::uint32_t crc() const { return crc_; }

 private:
  StreamReceiver(Endpoint& endpoint, const Memory& ring) : endpoint_(&endpoint), ring_(ring) {}

  Result<> take_chunk(const Completion& completion, const Sink& sink);
  Result<> take_end(const Completion& completion);

  Endpoint* endpoint_;
  Memory ring_;
  std::uint64_t size_ = 0;
  std::uint64_t received_ = 0;
  std::uint32_t chunks_ = 0;
  std::uint32_t credited_ = 0;
  std::uint32_t credits_in_flight_ = 0;
  std::uint32_t crc_ = 0;
  bool done_ = false;
};

}  // namespace fpgacm::data
