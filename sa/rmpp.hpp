// Receiving a table: RMPP's segments in order, and the records that straddle them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "sa/records.hpp"

namespace fpgacm::sa {

/// An ACK, STOP or ABORT.
constexpr RmppHeader rmpp_control(RmppType type, RmppStatus status) {
  return {.version = kRmppVersion,
          .type = type,
          .response_time = kNoResponseTime,
          .active = true,
          .status = status};
}

constexpr RmppHeader rmpp_ack(std::uint32_t segment, std::uint32_t window_end) {
  RmppHeader ack = rmpp_control(RmppType::kAck, RmppStatus::kNormal);
  ack.segment = segment;
  ack.length_or_window = window_end;
  return ack;
}

/// Keeps no segment that comes out of order: the sender repeats all that is not acknowledged.
class RmppReceiver {
 public:
  static constexpr std::uint32_t kWindow = 32;
  /// More than a NodeRecord for every LID needs.
  static constexpr std::uint32_t kMaxSegments = 65536;

  struct Step {
    std::optional<std::size_t> accepted;  ///< The bytes of data, if it is the next segment.
    std::optional<RmppHeader> reply;
    std::optional<RmppStatus> aborted;  ///< By either side.
  };

  Step handle(const RmppHeader& header);

  [[nodiscard]] std::uint32_t received() const { return received_; }

 private:
  [[nodiscard]] RmppStatus check_length(const RmppHeader& header) const;

  std::uint32_t received_ = 0;
  std::uint32_t window_end_ = 1;
  std::uint32_t announced_ = 0;  // The whole payload's length; zero if the sender did not say.
};

class RecordReader {
 public:
  RecordReader() = default;
  /// `stride` is at least `size`, which is at most `kDataSize`.
  RecordReader(std::size_t size, std::size_t stride) : size_(size), stride_(stride) {}

  /// Consumes `data` up to the end of the next record, which is valid until the next call.
  std::optional<Bytes> next(Bytes& data);

  [[nodiscard]] bool is_inside_record() const { return position_ > 0 && position_ < size_; }

 private:
  mad::Octets<kDataSize> record_{};
  std::size_t size_ = 0;
  std::size_t stride_ = 0;
  std::size_t position_ = 0;
};

}  // namespace fpgacm::sa
