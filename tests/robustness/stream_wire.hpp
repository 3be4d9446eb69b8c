// The cable of a simulated stream. It does the plan's harm to the frames, and reads from them what
// the board has sent: that is the truth against which the receiver is judged.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "mad/chunk_header.hpp"
#include "mad/packet.hpp"
#include "port/fabric/fabric.hpp"
#include "robustness/stream_plan.hpp"

namespace fpgacm::test {

/// What a board has put on the wire in one connection, whether or not it arrived.
struct Sent {
  [[nodiscard]] std::uint64_t offset_at(Time time) const {
    std::uint64_t reached = 0;
    for (const auto& [when, then] : history) {
      if (when <= time) reached = then;
    }
    return reached;
  }

  std::uint64_t offset = 0;
  std::uint64_t dropped = 0;  ///< By the source, as reports with credits tell.
  std::uint64_t unshown = 0;  ///< Dropped too, behind data that the board had not sent.
  bool has_ended = false;
  std::vector<std::pair<Time, std::uint64_t>> history;
  Time first_harm = kNever;
  Time last_departure{};  ///< Of a frame that was not lost.
  Time last_arrival{};
  std::optional<std::uint32_t> next_psn;
};

class StreamWire {
 public:
  StreamWire(fabric::Fabric& fabric, const StreamPlan& plan, Dice& dice)
      : fabric_(fabric), plan_(plan), dice_(dice) {
    fabric_.set_hook([this](fabric::Transit& frame) { carry(frame); });
  }
  StreamWire(const StreamWire&) = delete;
  StreamWire& operator=(const StreamWire&) = delete;
  ~StreamWire() { fabric_.set_hook({}); }

  const Sent& sent_to(Qpn receiver) { return sent_[receiver]; }

  bool is_cut = false;
  bool has_black_hole = false;
  std::uint64_t reports = 0;

 private:
  using Operation = mad::Operation;

  void carry(fabric::Transit& frame) {
    const mad::Packet& packet = frame.packet;
    if (!receiver_) receiver_ = packet.path.local_lid;  // It speaks first.
    harm(frame);
    if (mad::is_management(packet) || packet.path.local_lid == receiver_) return;
    Sent& sent = sent_[packet.bth.destination_qp];
    const Time now = fabric_.now();
    if (frame.delays != std::vector{plan_.latency})
      sent.first_harm = std::min(sent.first_harm, now);
    for (const Duration delay : frame.delays) {
      sent.last_departure = now;
      sent.last_arrival = std::max(sent.last_arrival, now + delay);
    }
    const Operation operation = mad::operation_of(packet.bth.opcode);
    const std::uint32_t psn = packet.bth.psn.value;
    if (mad::is_response(operation) || sent.next_psn.value_or(psn) != psn) return;
    sent.next_psn = (psn + 1) & Psn::kMax;
    if (read(packet, operation, sent)) sent.history.emplace_back(now, sent.offset);
  }

  void harm(fabric::Transit& frame) {
    constexpr std::size_t kLongestThatPasses = 200;
    const bool is_swallowed = has_black_hole && !mad::is_management(frame.packet) &&
                              frame.bytes.size() > kLongestThatPasses;
    frame.delays.clear();
    if (is_cut || is_swallowed || dice_.one_in(plan_.loss_odds)) return;
    frame.delays.push_back(plan_.latency + (dice_.one_in(plan_.delay_odds) ? delay() : Duration{}));
    if (!dice_.one_in(plan_.doubling_odds)) return;
    // On UC, a copy of a chunk's first packet that comes a lap late puts an old header back over
    // newer data. The receiver can tell only if a later chunk has come whole: see the manual.
    const bool could_forge =
        frame.packet.bth.opcode == mad::opcode(mad::Service::kUc, Operation::kWriteFirst);
    frame.delays.push_back(frame.delays.front() + (could_forge ? Duration{} : delay()));
  }

  Duration delay() { return plan_.longest_delay * dice_.below(100) / 100; }

  /// Follows the stream through a packet's first transmission. True if `offset` now counts as sent:
  /// a report comes behind a chunk that has begun, but an ACK may overtake its rest.
  bool read(const mad::Packet& packet, Operation operation, Sent& sent) {
    constexpr std::size_t kHeaderSize = mad::ChunkHeader::kSize;
    const bool is_whole = operation == Operation::kWriteOnlyImmediate;
    if (operation == Operation::kWriteFirst || is_whole) {
      const std::uint32_t length = packet.reth.dma_length;
      if (plan_.flow == Flow::kCredits) {
        sent.offset += length;
      } else {
        sent.offset =
            mad::decode_at<mad::ChunkHeader>(packet.payload).offset + length - kHeaderSize;
        sent.has_ended = length == kHeaderSize;
      }
      return is_whole || plan_.has_flags();
    }
    if (operation == Operation::kSendOnly || operation == Operation::kSendOnlyImmediate) {
      if (packet.payload.empty()) return sent.has_ended = true;
      const auto report = mad::decode_at<mad::ChunkHeader>(packet.payload);
      sent.dropped += report.offset - sent.offset;
      sent.offset = report.offset;
      sent.unshown = report.dropped - sent.dropped;
      ++reports;
      return true;
    }
    return operation == Operation::kWriteLastImmediate;
  }

  fabric::Fabric& fabric_;
  const StreamPlan& plan_;
  Dice& dice_;
  std::optional<Lid> receiver_;
  std::map<Qpn, Sent> sent_;
};

}  // namespace fpgacm::test
