#include "fpga_ref/data/responder.hpp"

#include <algorithm>

#include "mad/syndrome.hpp"

namespace fpgacm::ref {
namespace {

namespace syndrome = mad::syndrome;
using mad::Operation;

/// How far back a copy of a UC packet is known for one.
constexpr std::uint16_t kLongestRun = 0xffff;

/// A reader on another thread may guard a slot by its first bytes, and a copy keeps no order. So
/// those of a WRITE are stored ahead of the rest.
void store(Bytes payload, MutableBytes room, bool starts_write) {
  constexpr std::size_t kGuardSize = 8;
  const std::size_t guard = starts_write ? std::min(payload.size(), kGuardSize) : 0;
  if (guard > 0) {
    std::copy_n(payload.begin(), guard, room.begin());
    __atomic_thread_fence(__ATOMIC_RELEASE);
  }
  std::copy(payload.begin() + guard, payload.end(), room.begin() + guard);
}

std::uint32_t next_msn(std::uint32_t msn) { return plus(Psn{msn}, 1).value; }

}  // namespace

void DataResponder::stop() {
  reads_.truncate(0);
  if (!context_.reliable()) abandon_message();
}

// Sequence.

void DataResponder::handle(const mad::Packet& packet) {
  if (!context_.reliable()) return on_unreliable(packet);
  if (packet.bth.psn == expected_) return on_expected(packet);
  if (is_before(packet.bth.psn, expected_)) return on_duplicate(packet);
  on_gap(packet.bth.psn);
}

/// UC repeats nothing, so a gap or a fault loses the whole message. The first packet of any message
/// is taken whatever its PSN, as in Soft-RoCE's `check_psn`.
void DataResponder::on_unreliable(const mad::Packet& packet) {
  const std::optional<Segment> segment = segment_of(mad::operation_of(packet.bth.opcode));
  if (!segment) return count(Verdict::kInvalid);
  if (is_unreliable_duplicate(packet, *segment)) {
    ++context_.counters.duplicates;
    return;
  }
  if (segment->first || packet.bth.psn != expected_) abandon_message();
  if (!segment->first && !message_) {
    ++context_.counters.out_of_sequence;
    return;
  }
  if (packet.bth.psn != expected_) run_ = 0;
  expected_ = packet.bth.psn;
  has_taken_request_ = true;
  const Verdict verdict = take_segment(packet, *segment);
  count(verdict);
  if (verdict != Verdict::kDone) abandon_message();
  if (verdict == Verdict::kDone && run_ < kLongestRun) ++run_;
  if (verdict == Verdict::kTooLong) context_.stopped = true;
}

bool DataResponder::is_unreliable_duplicate(const mad::Packet& packet, Segment segment) const {
  const std::uint32_t behind = distance(packet.bth.psn, expected_);
  if (behind == 0 || behind > run_) return false;
  if (!segment.first) return true;
  // A peer may start each message at the same PSN, so that alone does not make a copy.
  return message_ && !context_.config.takes_any_size &&
         behind * context_.mtu() == message_->filled &&
         std::ranges::equal(packet.payload, message_->target.first(context_.mtu()));
}

void DataResponder::abandon_message() {
  if (message_ && message_->filled > 0) {
    context_.counters.abandoned += context_.packets_for(message_->filled);
  }
  message_.reset();
}

void DataResponder::on_duplicate(const mad::Packet& packet) {
  ++context_.counters.duplicates;
  const Psn psn = packet.bth.psn;
  if (!is_read(packet)) {
    if (!answer_) answer_ = syndrome::kAck;
    return;
  }
  if (context_.packets_for(packet.reth.dma_length) > distance(psn, expected_)) {
    return count(Verdict::kInvalid);
  }
  // The peer has gone back, and will ask again for all that follows.
  while (!reads_.empty()) {
    const Read& newest = reads_[reads_.size() - 1];
    if (!is_before(psn, plus(newest.psn, context_.packets_for(newest.source.size())))) break;
    reads_.truncate(reads_.size() - 1);
  }
  count(take_read(packet, true));
}

/// Every packet after a lost one is out of sequence, but only the first gets a NAK (Soft-RoCE's
/// `check_psn`). We send another if the peer has gone back and left the same gap again.
void DataResponder::on_gap(Psn psn) {
  ++context_.counters.out_of_sequence;
  if (refused_ && is_before(*refused_, psn)) return;
  refused_ = psn;
  answer_ = syndrome::kSequence;
}

void DataResponder::on_expected(const mad::Packet& packet) {
  // The missing packet has come, so a NAK that still waits to be sent is out of date. It would also
  // have acknowledged the earlier packets, so an ACK takes its place.
  if (answer_) answer_ = syndrome::kAck;
  refused_.reset();
  has_taken_request_ = true;
  const Verdict verdict = execute(packet);
  count(verdict);
  if (verdict == Verdict::kDone) {
    if (is_read(packet)) {
      answer_.reset();  // Its responses acknowledge.
    } else if (packet.bth.acknowledge_request || !message_) {
      answer_ = syndrome::kAck;
    }
  } else if (verdict == Verdict::kNoReceive) {
    refused_ = expected_;
    answer_ = syndrome::kRnr | (context_.qp.min_rnr_timer & syndrome::kDetailMask);
  } else {
    answer_ = verdict == Verdict::kNoAccess ? syndrome::kAccess : syndrome::kInvalid;
    context_.stopped = true;
  }
}

void DataResponder::count(Verdict verdict) {
  DataCounters& counters = context_.counters;
  if (verdict == Verdict::kNoReceive) ++counters.no_receive;
  if (verdict == Verdict::kNoAccess) ++counters.access_errors;
  if (verdict == Verdict::kInvalid || verdict == Verdict::kTooLong) ++counters.invalid_requests;
}

// Requests.

/// Null if an XRC request names an SRQ that we do not have. An initiator has none.
ReceiveQueue* DataResponder::queue_for(const mad::Packet& packet) const {
  if (context_.qp.type != QpType::kXrc) return queues_.empty() ? nullptr : queues_.data();
  const Srqn named = packet.xrceth.srq_number;
  for (ReceiveQueue& queue : queues_) {
    if (queue.number() == named && named != Srqn{}) return &queue;
  }
  return nullptr;
}

DataResponder::Verdict DataResponder::execute(const mad::Packet& packet) {
  if (is_read(packet)) return message_ ? Verdict::kInvalid : take_read(packet, false);
  const std::optional<Segment> segment = segment_of(mad::operation_of(packet.bth.opcode));
  return segment ? take_segment(packet, *segment) : Verdict::kInvalid;
}

DataResponder::Verdict DataResponder::take_segment(const mad::Packet& packet, Segment segment) {
  const std::size_t size = packet.payload.size();
  ReceiveQueue* const queue = queue_for(packet);
  const bool continues = message_ && message_->op == segment.op && message_->queue == queue;
  const bool in_order = segment.first ? !message_ : continues;
  const bool sized = segment.last ? size <= context_.mtu() : size == context_.mtu();
  if (queue == nullptr || !in_order || !(sized || context_.config.takes_any_size))
    return Verdict::kInvalid;
  if (!context_.is_ready) return Verdict::kNoReceive;

  const bool send = segment.op == Work::Op::kSend;
  const Receive* receive = queue->current();
  if ((send || segment.immediate) && receive == nullptr) return Verdict::kNoReceive;
  if (segment.first) {
    const std::optional<MutableBytes> target =
        send ? receive->buffer : translate(regions_, packet.reth, Access::kRemoteWrite);
    if (!target) return Verdict::kNoAccess;
    message_ = Message{segment.op, *target, queue};
  }

  const MutableBytes room = message_->target.subspan(message_->filled);
  if (send && size > room.size()) {
    queue->finish(Completion::Status::kTooLong);
    return Verdict::kTooLong;
  }
  if (!send && (segment.last ? size != room.size() : size >= room.size())) return Verdict::kInvalid;
  store(packet.payload, room, segment.first && !send);
  message_->filled += static_cast<std::uint32_t>(size);
  expected_ = plus(expected_, 1);
  if (segment.last) finish_message(packet, segment, *queue);
  return Verdict::kDone;
}

void DataResponder::finish_message(const mad::Packet& packet, Segment segment,
                                   ReceiveQueue& queue) {
  if (segment.op == Work::Op::kSend || segment.immediate) {
    Completion& completion = queue.current()->completion;
    if (segment.op == Work::Op::kWrite) completion.kind = Completion::Kind::kWritten;
    if (segment.immediate) completion.immediate = packet.immediate.data;
    completion.length = message_->filled;
    queue.finish(Completion::Status::kSuccess);
  }
  message_.reset();
  msn_ = next_msn(msn_);
}

DataResponder::Verdict DataResponder::take_read(const mad::Packet& packet, bool repeat) {
  if (queue_for(packet) == nullptr) return Verdict::kInvalid;
  if (!context_.qp.remote_read || !packet.payload.empty() || packet.reth.dma_length > kMaxMessage) {
    return Verdict::kInvalid;
  }
  const std::optional<MutableBytes> source = translate(regions_, packet.reth, Access::kRemoteRead);
  if (!source) return Verdict::kNoAccess;
  if (reads_.size() >= std::min(context_.qp.max_dest_rd_atomic, kMaxReads)) {
    // A peer that keeps to the limit has no more need of the oldest, if that is a repeat.
    if (reads_.empty() || !reads_[0].repeat) return Verdict::kInvalid;
    reads_.pop();
  }
  if (!repeat) {
    expected_ = plus(expected_, context_.packets_for(source->size()));
    msn_ = next_msn(msn_);
  }
  reads_.push({.source = *source, .psn = packet.bth.psn, .msn = msn_, .repeat = repeat});
  return Verdict::kDone;
}

// Answers.

std::optional<mad::Packet> DataResponder::poll_transmit() {
  // An ACK that overtook a READ's responses would say that they were lost.
  if (!reads_.empty()) return next_read_response();
  if (!answer_) return std::nullopt;
  const Psn psn = *answer_ == syndrome::kAck ? previous(expected_) : expected_;
  mad::Packet packet = context_.packet(Operation::kAcknowledge, psn);
  packet.aeth = {*answer_, msn_};
  answer_.reset();
  return packet;
}

mad::Packet DataResponder::next_read_response() {
  Read& read = reads_[0];
  const bool last = read.sent + 1 == context_.packets_for(read.source.size());
  const Operation opening = last ? Operation::kReadResponseOnly : Operation::kReadResponseFirst;
  const Operation later = last ? Operation::kReadResponseLast : Operation::kReadResponseMiddle;
  mad::Packet packet = context_.packet(read.sent == 0 ? opening : later, plus(read.psn, read.sent));
  packet.aeth = {syndrome::kAck, read.msn};
  packet.payload = context_.slice(read.source, read.sent++);
  if (last) reads_.pop();
  return packet;
}

}  // namespace fpgacm::ref
