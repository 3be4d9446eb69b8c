#include "data/stream/receiver.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kBoxSize = mad::ChunkHeader::kSize;
constexpr std::uint64_t kSendId = StreamReceiver::kFirstWorkId;
constexpr std::uint64_t kLastProbeId = StreamReceiver::kFirstWorkId + 1;

/// On UC the sender lets us go if it hears nothing, and any probe may be lost.
constexpr Duration kLongestProbePeriod = std::chrono::milliseconds{250};
constexpr Duration kStoppingProbePeriod = std::chrono::milliseconds{20};

std::int64_t milliseconds_of(Duration span) {
  return std::chrono::round<std::chrono::milliseconds>(span).count();
}

}  // namespace

Error cannot_run_free_in_dma_buf() {
  return {ErrorCode::kUnsupported,
          "a stream cannot run free into a dma-buf, since the CPU would have to read its headers",
          "Use RC with credits, or a ring in plain memory"};
}

Result<std::unique_ptr<StreamReceiver>> StreamReceiver::open(Endpoint& endpoint, const Memory& ring,
                                                             RingShape shape,
                                                             std::uint32_t receives) {
  const auto boxes = endpoint.allocate(receives * kBoxSize, Access::kLocal);
  if (!boxes) return boxes.error();
  if (auto posted = endpoint.post_receives(boxes->bytes, kBoxSize); !posted) return posted.error();
  return std::unique_ptr<StreamReceiver>{new StreamReceiver{endpoint, ring, shape, boxes->bytes}};
}

mad::BufferRecord StreamReceiver::offer(bool free_running) const {
  return {.kind = mad::BufferKind::kMemory,
          .stream_version = mad::kStreamVersion,
          .free_running = free_running,
          .takes_flags = true,
          .slot_shift = static_cast<std::uint8_t>(std::countr_zero(shape_.slot_size)),
          .address = memory_.remote.address,
          .length = shape_.size(),
          .rkey = memory_.remote.rkey};
}

Result<std::shared_ptr<Ring>> StreamReceiver::begin(Bytes reply, LivenessLimit liveness, Time now) {
  auto terms = StreamTerms::read(reply, shape_, endpoint_.type());
  if (!terms) return terms.error();
  if (!is_readable_ && terms->runs_free) return cannot_run_free_in_dma_buf();
  terms->may_have_crc &= is_readable_;
  terms->lands_in_order = endpoint_.verbs() == nullptr;
  ring_ = Ring::make(memory_.bytes.first(shape_.size()), *terms);
  liveness_ = liveness;
  // A board that has announced a length has its data at hand, and no cause to pause.
  may_be_silent_ =
      !(is_reliable() || terms->answers_probes || liveness.counts_silence || terms->size);
  arm_watchdog(now);
  if (!is_reliable() && terms->answers_probes) next_probe_ = after(now, probe_period());
  return ring_;
}

bool StreamReceiver::catch_up(Time now) {
  constexpr int kMostBatches = 16;
  for (int i = 0; i < kMostBatches; ++i) {
    const std::size_t count = endpoint_.poll_batch(batch_);
    step(now, std::span{batch_}.first(count));
    if (count < kBatch) return true;
  }
  return false;
}

void StreamReceiver::step(Time now, std::span<const Completion> batch) {
  take(batch);
  if (outcome_) return;
  // What completed ahead of a fault is good, and completions that wait are signs of life.
  if (batch.size() < kBatch) {
    if (auto fault = endpoint_.fault()) return end(std::move(*fault));
    if (auto alive = watch(now); !alive) return end(alive);
  }
  if (stop_deadline_ && now >= *stop_deadline_) return end(unproved_stop());
  if (auto posted = post_what_is_due(now); !posted) end(posted);
}

void StreamReceiver::drain() {
  while (const auto count = endpoint_.poll_batch(batch_)) take(std::span{batch_}.first(count));
  ring_->publish(true);
}

void StreamReceiver::confirm_end() {
  // A stream of known length is no pipe's: it can be sent again.
  if (!ring_->end() || !ring_->terms().answers_probes || ring_->terms().size) return;
  for (const std::uint32_t credit : ring_->last_credits()) {
    if (!send(credit)) return;
  }
}

void StreamReceiver::take(std::span<const Completion> batch) {
  for (const Completion& completion : batch) {
    // Whatever else has ended it, what the queue pair has acknowledged must reach the reader.
    if (ring_->end() || was_violated_) break;
    // One that failed is passed over: the queue pair's `fault` says why.
    if (completion.status != Completion::Status::kSuccess) continue;
    Result<> taken = take(completion);
    was_violated_ = !taken;
    if (was_violated_ || ring_->end()) outcome_ = std::move(taken);
  }
  has_news_ |= ring_->publish(false);
}

Result<> StreamReceiver::take(const Completion& completion) {
  // On UC our own work completes whether or not anyone is there.
  if (completion.kind != Completion::Kind::kWork || is_reliable()) ++signs_of_life_;
  if (completion.kind == Completion::Kind::kWork) {
    if (completion.id == kSendId) --sends_in_flight_;
    if (completion.id == kLastProbeId) end({});
    return {};
  }
  const Bytes box = report_boxes_.subspan(next_box_, kBoxSize);
  next_box_ = next_box_ + kBoxSize < report_boxes_.size() ? next_box_ + kBoxSize : 0;
  unposted_ += kBoxSize;
  if (completion.kind == Completion::Kind::kReceived) return take_send(completion, box);
  return take_chunk(completion);
}

Result<> StreamReceiver::take_chunk(const Completion& completion) {
  const std::uint32_t number = completion.immediate.value_or(0);
  if (!stop_deadline_ || is_reliable() || ring_->terms().answers_probes) {
    return ring_->take_chunk(number, completion.length);
  }
  // Such a sender can show no more than a new chunk. A copy of an old one shows nothing.
  const std::uint64_t duplicates = ring_->duplicates();
  Result<> taken = ring_->take_chunk(number, completion.length);
  if (ring_->duplicates() == duplicates) end({});
  return taken;
}

Result<> StreamReceiver::take_send(const Completion& completion, Bytes box) {
  if (completion.length == 0) return ring_->take_end(completion.immediate);
  if (completion.length != kBoxSize || !ring_->terms().has_reports) {
    return stream_violation(
        fmt::format("a SEND of {} bytes came, which is no end and no report", completion.length));
  }
  const auto report = mad::decode_at<mad::ChunkHeader>(box);
  const std::uint64_t duplicates = ring_->duplicates();
  Result<> taken = ring_->take_report(report);
  if (taken && stop_deadline_ && report.saw_stop && ring_->duplicates() == duplicates) {
    ring_->take_answer(report);
    end({});
  }
  return taken;
}

Result<> StreamReceiver::post_what_is_due(Time now) {
  if (auto posted = post_receives(); !posted) return posted;
  if (now >= next_probe_ && can_probe()) return probe(now);
  if (stop_deadline_ || sends_in_flight_ == mad::kSenderReceives) return {};
  const auto credit = ring_->next_credit();
  if (!credit) return {};
  last_credit_ = *credit;
  return send(credit);
}

// A credit that frees nothing tells of the stop, and the reports that follow say that it came.
Result<> StreamReceiver::probe(Time now) {
  next_probe_ = is_reliable() ? kNever : after(now, probe_period());
  if (stop_deadline_) {
    if (auto told = send(last_credit_); !told) return told;
  }
  return send(std::nullopt);
}

Result<> StreamReceiver::post_receives() {
  while (unposted_ > 0) {
    const std::size_t size = std::min(unposted_, report_boxes_.size() - posted_until_);
    const MutableBytes boxes = report_boxes_.subspan(posted_until_, size);
    if (auto posted = endpoint_.post_receives(boxes, kBoxSize); !posted) return posted;
    posted_until_ = (posted_until_ + size) % report_boxes_.size();
    unposted_ -= size;
  }
  return {};
}

/// A credit, or with no immediate data a probe.
Result<> StreamReceiver::send(std::optional<std::uint32_t> immediate) {
  ++sends_in_flight_;
  return endpoint_.post({.op = Work::Op::kSend, .id = kSendId, .immediate = immediate});
}

// Silence tells nothing of a board that may be waiting for a trigger, unless our own link is down.
void StreamReceiver::arm_watchdog(Time now) {
  if (may_be_silent_ && !endpoint_.is_port_down()) return watchdog_.reset();
  if (!watchdog_ && liveness_.limit != kNever) watchdog_.emplace(liveness_.limit, now);
}

Result<> StreamReceiver::watch(Time now) {
  arm_watchdog(now);
  if (!watchdog_ || now < watchdog_->next_look()) return {};
  const auto finding = watchdog_->look(now, signs_of_life_);
  if (finding == Watchdog::Finding::kDead) return peer_is_silent(watchdog_->limit());
  // The ACK of a credit that is on its way will do as well.
  if (finding == Watchdog::Finding::kAlive || !is_reliable() || sends_in_flight_ > 0) return {};
  ++sends_in_flight_;
  return endpoint_.post({.op = Work::Op::kWrite, .id = kSendId});
}

Duration StreamReceiver::probe_period() const {
  constexpr int kProbesInALimit = 16;
  return std::min(liveness_.limit / kProbesInALimit,
                  stop_deadline_ ? kStoppingProbePeriod : kLongestProbePeriod);
}

Time StreamReceiver::next_deadline() const {
  if (outcome_) return kNever;
  return std::min({watchdog_ ? watchdog_->next_look() : kNever, stop_deadline_.value_or(kNever),
                   can_probe() ? next_probe_ : kNever});
}

// A report comes behind all that was sent before it. From a sender that has none, the proof is an
// ACK on RC, and on UC one more chunk.
void StreamReceiver::stop(Time now) {
  catch_up(now);
  if (outcome_ || stop_deadline_) return;
  stop_deadline_ = after(now, liveness_.limit);
  signs_at_stop_ = signs_of_life_;
  if (ring_->terms().answers_probes) {
    next_probe_ = now;
  } else if (is_reliable()) {
    if (auto posted = endpoint_.post({.op = Work::Op::kWrite, .id = kLastProbeId}); !posted) {
      end(posted);
    }
  }
  step(now, {});
}

/// Chunks that came meanwhile are no proof: more may have been behind them.
Error StreamReceiver::unproved_stop() const {
  const bool is_silent =
      ring_->terms().answers_probes ? signs_of_life_ == signs_at_stop_ : is_reliable();
  if (is_silent) return peer_is_silent(liveness_.limit);
  return Error{ErrorCode::kIncomplete,
               fmt::format("{} in the last {} ms, so whether the board sent more is not known",
                           ring_->terms().answers_probes
                               ? "no answer to our probe came"
                               : "this board answers no probes on UC, and no data came",
                           milliseconds_of(liveness_.limit)),
               "Check that it has power, and that the network passes packets of its size"};
}

}  // namespace fpgacm::data
