// The receiver's part of the stream, on one connection: docs/wire-formats.md specifies it.
// Chunks land in the ring, wait there in order, are lent to the reader, and are given back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "mad/buffer_record.hpp"
#include "qp/endpoint.hpp"

namespace fpgacm::data {

/// How a ring's memory is cut up.
struct RingShape {
  std::size_t slot_size = 0;
  std::size_t slots = 0;

  /// With a `slot_size` of 0, it chooses one.
  static Result<RingShape> of(std::size_t ring_size, std::size_t slot_size);
  [[nodiscard]] std::size_t size() const { return slot_size * slots; }
  /// Of a queue pair that receives into it.
  [[nodiscard]] Depths depths() const;
};

struct Piece {
  std::uint64_t number = 0;
  std::uint64_t offset = 0;  ///< Beyond the end of the piece before, if there is a gap.
  Bytes bytes;
};

class StreamReceiver {
 public:
  /// Posts the receives, which must precede the handshake. Returns the record for the REQ.
  static Result<mad::BufferRecord> offer(Endpoint& endpoint, const Memory& ring, RingShape shape,
                                         bool free_running);
  /// From the private data of the REP, which says how the sender will use that ring. The endpoint
  /// is borrowed.
  static Result<std::unique_ptr<StreamReceiver>> begin(Endpoint& endpoint, Bytes ring,
                                                       RingShape shape, Bytes reply);

  StreamReceiver(const StreamReceiver&) = delete;
  StreamReceiver& operator=(const StreamReceiver&) = delete;
  virtual ~StreamReceiver() = default;

  /// Takes a successful completion.
  virtual Result<> take(const Completion& completion) = 0;
  /// The oldest chunk that waits.
  virtual Result<std::optional<Piece>> lend() = 0;
  /// False if it was overwritten while it was lent.
  virtual bool give_back(std::uint64_t number) = 0;
  /// Tells the sender of the slots that are free again, if that is due.
  virtual Result<> send_credit() { return {}; }

  [[nodiscard]] virtual std::size_t waiting() const = 0;
  [[nodiscard]] virtual std::size_t slots_in_use() const = 0;
  [[nodiscard]] virtual bool runs_free() const = 0;
  /// Whether chunks were skipped because the sender overwrote them. Asking clears it.
  virtual bool take_overrun() { return false; }

  [[nodiscard]] bool is_version_2() const { return version_2_; }
  [[nodiscard]] RingShape shape() const { return shape_; }
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }
  /// The stream's length, once its end has come.
  [[nodiscard]] std::optional<std::uint64_t> end() const { return end_; }
  /// If the end had one, and it agrees.
  [[nodiscard]] std::optional<std::uint32_t> checked_crc() const { return checked_crc_; }

 protected:
  StreamReceiver(Endpoint& endpoint, Bytes ring, RingShape shape, std::optional<std::uint64_t> size)
      : endpoint_(endpoint), ring_(ring), shape_(shape), size_(size) {}

  [[nodiscard]] Bytes slot_of(std::uint64_t number) const {
    return ring_.subspan(number % shape_.slots * shape_.slot_size, shape_.slot_size);
  }
  /// An error if that is not the length that was announced.
  Result<> end_at(std::uint64_t length);
  static Error broken(std::string cause);

  Endpoint& endpoint_;
  Bytes ring_;
  RingShape shape_;
  std::optional<std::uint64_t> size_;
  std::optional<std::uint64_t> end_;
  std::optional<std::uint32_t> checked_crc_;
  bool version_2_ = true;
};

}  // namespace fpgacm::data
