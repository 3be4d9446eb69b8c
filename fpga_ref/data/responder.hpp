// The half of a queue pair that carries out the peer's requests and answers them. It has no timer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "fpga_ref/data/receive_queue.hpp"
#include "fpga_ref/data/regions.hpp"
#include "fpga_ref/data/rules.hpp"
#include "mad/ring.hpp"

namespace fpgacm::ref {

class DataResponder {
 public:
  /// `queues` is the one receive queue, or an XRC target's SRQs. Its owner may replace it.
  DataResponder(Context& context, const std::span<ReceiveQueue>& queues)
      : context_(context), queues_(queues) {}
  DataResponder(const DataResponder&) = delete;
  DataResponder& operator=(const DataResponder&) = delete;

  void lend(std::span<const Region> regions) { regions_ = regions; }
  void start() { expected_ = context_.qp.rq_psn; }
  void stop();

  void handle(const mad::Packet& packet);
  /// What is owed still goes out after the queue pair has stopped.
  std::optional<mad::Packet> poll_transmit();
  [[nodiscard]] bool has_output() const { return answer_ || !reads_.empty(); }
  [[nodiscard]] Psn expected() const { return expected_; }
  [[nodiscard]] bool has_taken_request() const { return has_taken_request_; }

 private:
  enum class Verdict : std::uint8_t { kDone, kNoReceive, kInvalid, kTooLong, kNoAccess };

  /// The SEND or WRITE that is arriving.
  struct Message {
    Work::Op op = Work::Op::kSend;
    MutableBytes target;
    const ReceiveQueue* queue = nullptr;
    std::uint32_t filled = 0;
  };
  /// A READ whose responses are not all sent.
  struct Read {
    MutableBytes source;
    Psn psn;
    std::uint32_t msn = 0;
    std::uint32_t sent = 0;
    bool repeat = false;
  };

  void on_unreliable(const mad::Packet& packet);
  [[nodiscard]] bool is_unreliable_duplicate(const mad::Packet& packet, Segment segment) const;
  void abandon_message();
  void on_duplicate(const mad::Packet& packet);
  void on_gap(Psn psn);
  void on_expected(const mad::Packet& packet);
  void count(Verdict verdict);

  [[nodiscard]] ReceiveQueue* queue_for(const mad::Packet& packet) const;
  Verdict execute(const mad::Packet& packet);
  Verdict take_segment(const mad::Packet& packet, Segment segment);
  void finish_message(const mad::Packet& packet, Segment segment, ReceiveQueue& queue);
  Verdict take_read(const mad::Packet& packet, bool repeat);
  mad::Packet next_read_response();

  Context& context_;
  const std::span<ReceiveQueue>& queues_;
  std::span<const Region> regions_;
  Psn expected_;
  std::uint32_t msn_ = 0;
  bool has_taken_request_ = false;
  std::uint16_t run_ = 0;  ///< On UC, the packets taken with no gap, up to `expected_`.
  std::optional<Message> message_;
  /// The syndrome that is owed. A later one replaces it, which is how ACKs coalesce.
  std::optional<std::uint8_t> answer_;
  /// The PSN that drew a NAK, until the expected one comes.
  std::optional<Psn> refused_;
  std::array<Read, kMaxReads> read_storage_;
  Ring<Read> reads_{read_storage_};
};

}  // namespace fpgacm::ref
