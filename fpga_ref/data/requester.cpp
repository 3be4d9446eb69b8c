#include "fpga_ref/data/requester.hpp"

#include <algorithm>

#include "mad/syndrome.hpp"

namespace fpgacm::ref {
namespace {

namespace syndrome = mad::syndrome;
using mad::Operation;
using Status = Completion::Status;

/// An RNR retry count of 7 means no limit, as in Soft-RoCE's `rxe_completer`.
constexpr std::uint8_t kEndlessRnrRetries = 7;
/// More NAKs than this for one PSN are left to the timers, or a packet that never gets through
/// would be repeated at the speed of the link.
constexpr std::uint8_t kMaxNaks = 3;
/// How often we ask for an ACK, so that the window moves on before it is full.
constexpr std::uint32_t kAcksPerWindow = 4;

// Patience is how long we wait for an answer before we send the oldest packet again.
/// It is at least this many times as long as the last answer took, and as the round trip.
constexpr Ticks kPatienceMargin = 2;
/// Each answer shortens it by one part in this many.
constexpr Ticks kPatienceDecay = 16;
/// Each silence makes it this many times as long.
constexpr Ticks kPatienceBackOff = 2;

/// One tick more comes off, or a short patience would never shrink: the division rounds down.
constexpr Ticks decayed(Ticks patience) { return patience - patience / kPatienceDecay - 1; }

void count_down(Ticks& timer, Ticks elapsed) {
  if (timer != kNeverDue) timer -= std::min(timer, elapsed);
}

Completion completion_of(const Work& work, Status status) {
  const auto length =
      static_cast<std::uint32_t>(status == Status::kSuccess ? work.local.size() : 0);
  return {.status = status, .id = work.id, .length = length};
}

}  // namespace

void DataRequester::start() {
  const DataConfig& config = context_.config;
  oldest_.psn = next_.psn = fresh_ = context_.qp.sq_psn;
  window_.start();
  allowed_ = window_.size();
  timeout_ = context_.qp.timeout == 0 ? kNeverDue : ticks_of(context_.qp.timeout, config.tick_ns);
  patience_ = least_patience_ = ticks_of(config.early_resend, config.tick_ns);
}

// Responses.

void DataRequester::handle(const mad::Packet& packet) {
  const Operation operation = mad::operation_of(packet.bth.opcode);
  if (distance(oldest_.psn, packet.bth.psn) >= distance(oldest_.psn, fresh_) ||
      operation == Operation::kAtomicAcknowledge) {
    ++context_.counters.dropped_stale;
  } else if (operation == Operation::kAcknowledge) {
    on_acknowledge(packet);
  } else {
    on_read_response(packet);
  }
}

void DataRequester::on_acknowledge(const mad::Packet& packet) {
  const std::uint8_t code = packet.aeth.syndrome;
  if (syndrome::is_ack(code)) {
    acknowledge_before(plus(packet.bth.psn, 1));
    return;
  }
  // A NAK acknowledges all that came before it.
  const bool reached = acknowledge_before(packet.bth.psn);
  if (syndrome::is_rnr(code)) {
    if (reached) on_rnr(code & syndrome::kDetailMask);
  } else if (code == syndrome::kSequence) {
    ++context_.counters.sequence_naks;
    if (!reached || naks_ == kMaxNaks) return;
    ++naks_;
    go_back();
  } else if (code == syndrome::kAccess) {
    fail(Status::kRemoteAccess);
  } else {
    fail(code == syndrome::kInvalid ? Status::kRemoteInvalid : Status::kFailed);
  }
}

void DataRequester::on_rnr(unsigned timer_code) {
  ++context_.counters.rnr_naks;
  if (until_ready_ > 0) return;
  const std::uint8_t allowed = context_.qp.rnr_retry;
  if (allowed != kEndlessRnrRetries && rnr_retries_++ == allowed) return fail(Status::kNoReceive);
  until_ready_ = rnr_ticks(timer_code, context_.config.tick_ns);
  retries_ = 0;
  allowed_ = 1;
  go_back();
  restart_timers();
}

void DataRequester::on_read_response(const mad::Packet& packet) {
  if (!acknowledge_before(packet.bth.psn)) return;
  if (!is_read(oldest_)) return fail(Status::kFailed);
  const MutableBytes target = context_.slice(works_[oldest_.work].local, oldest_.packet);
  const bool last = mad::operation_of(packet.bth.opcode) >= Operation::kReadResponseLast;
  if (packet.payload.size() != target.size() || last != (rest_of_read(oldest_) == 1)) {
    return fail(Status::kFailed);
  }
  std::copy(packet.payload.begin(), packet.payload.end(), target.begin());
  if (last && next_.psn != oldest_.psn) --reads_;
  acknowledge_one();
}

/// Returns false if it stops at a READ. Only a READ's own responses can acknowledge it, so an
/// answer to a later packet shows that those responses were lost.
bool DataRequester::acknowledge_before(Psn psn) {
  while (oldest_.psn != psn) {
    if (is_read(oldest_)) {
      on_read_gap();
      return false;
    }
    acknowledge_one();
  }
  return true;
}

void DataRequester::acknowledge_one() {
  window_.on_acknowledged(oldest_.psn);
  if (next_.psn == oldest_.psn) advance(next_, 1);
  advance(oldest_, 1);
  // One slow answer raises our patience at once, and quick ones lower it gradually. After a resend
  // we cannot tell which copy was answered, so that answer's time does not count.
  const Ticks waited = went_back_ ? 0 : patience_ - until_resend_;
  patience_ = std::max({least_patience_, decayed(patience_),
                        kPatienceMargin * std::max(waited, window_.round_trip())});
  patience_ = std::min(patience_, kLongestWait);
  allowed_ = std::min(allowed_ + 1, window_.size());
  retries_ = rnr_retries_ = naks_ = 0;
  went_back_ = false;
  until_ready_ = 0;
  restart_timers();
}

void DataRequester::on_read_gap() {
  if (went_back_) return;  // Every later response shows the same gap.
  go_back();
}

// Timers.

void DataRequester::tick(Ticks elapsed) {
  window_.tick(elapsed);
  if (until_ready_ > 0) return count_down(until_ready_, elapsed);
  count_down(until_timeout_, elapsed);
  count_down(until_resend_, elapsed);
}

/// A responder sends one NAK for a gap, and none if the last packets are lost, since it sees no
/// gap. To wait for the queue pair's timeout each time would be slow, so we send the oldest packet
/// again much sooner. Only the timeout itself uses up a retry.
void DataRequester::resend_if_due() {
  if (!outstanding() || (until_timeout_ > 0 && until_resend_ > 0)) return;
  if (until_timeout_ == 0) {
    ++context_.counters.timeouts;
    if (retries_++ == context_.qp.retry_cnt) return fail(Status::kNoAck);
    until_timeout_ = timeout_;
  }
  patience_ = std::min({kPatienceBackOff * patience_, timeout_, kLongestWait});
  allowed_ = 1;  // The peer may only be slow.
  go_back();
}

void DataRequester::go_back() {
  if (!went_back_) window_.on_loss();
  allowed_ = std::min(allowed_, window_.size());
  next_ = oldest_;
  reads_ = 0;
  went_back_ = true;
  until_resend_ = patience_;
}

void DataRequester::restart_timers() {
  until_timeout_ = timeout_;
  until_resend_ = patience_;
}

Ticks DataRequester::ticks_until_due() const {
  if (until_ready_ > 0) return until_ready_;
  if (may_send()) return 0;
  return outstanding() ? std::min(until_timeout_, until_resend_) : kNeverDue;
}

// Requests.

std::optional<mad::Packet> DataRequester::poll_transmit() {
  resend_if_due();
  if (context_.stopped || !may_send()) return std::nullopt;
  if (!outstanding()) restart_timers();
  if (next_.psn != fresh_) ++context_.counters.retransmitted;
  const mad::Packet packet = is_read(next_) ? next_read() : next_segment();
  if (is_before(fresh_, next_.psn)) {
    fresh_ = next_.psn;
    window_.on_sent(packet.bth, distance(oldest_.psn, fresh_));
  }
  if (!context_.reliable()) oldest_ = next_;
  return packet;
}

bool DataRequester::may_send() const {
  return until_ready_ == 0 && next_.work < works_.size() &&
         distance(oldest_.psn, next_.psn) < allowed_ &&
         (!is_read(next_) || reads_ < context_.qp.max_rd_atomic);
}

mad::Packet DataRequester::next_segment() {
  const Work& work = works_[next_.work];
  const bool last = next_.packet + 1 == context_.packets_for(work.local.size());
  const Segment segment{work.op, next_.packet == 0, last, work.immediate.has_value()};
  mad::Packet packet = context_.packet(operation_of(segment), next_.psn);
  packet.xrceth = {work.remote_srq};
  packet.reth = {work.remote_address, work.rkey, static_cast<std::uint32_t>(work.local.size())};
  packet.immediate.data = work.immediate.value_or(0);
  packet.payload = context_.slice(work.local, next_.packet);
  advance(next_, 1);

  // While the window is small, every packet asks for an ACK. Otherwise the window could fill with
  // packets that ask for none, and both sides would wait.
  const std::uint32_t least = context_.config.window;
  const std::uint32_t period = std::max<std::uint32_t>(least / kAcksPerWindow, 1);
  const bool asks = last || allowed_ < least || next_.psn.value % period == 0;
  packet.bth.acknowledge_request = asks && context_.reliable();
  return packet;
}

mad::Packet DataRequester::next_read() {
  const Work& work = works_[next_.work];
  const std::uint32_t count = rest_of_read(next_);
  const std::size_t length = context_.slice(work.local, next_.packet, count).size();
  mad::Packet packet = context_.packet(Operation::kReadRequest, next_.psn);
  packet.bth.acknowledge_request = true;
  packet.xrceth = {work.remote_srq};
  packet.reth = {work.remote_address + next_.packet * context_.mtu(), work.rkey,
                 static_cast<std::uint32_t>(length)};
  advance(next_, count);
  ++reads_;
  return packet;
}

/// The peer sends a READ's responses as fast as it can, so we ask for a long READ one window at a
/// time. A retry must end where the first request did, because a responder repeats only what lies
/// within one earlier request (Soft-RoCE's `duplicate_request`).
std::uint32_t DataRequester::rest_of_read(const Cursor& cursor) const {
  const std::uint32_t window = context_.config.window;
  return std::min(context_.packets_for(works_[cursor.work].local.size()) - cursor.packet,
                  window - cursor.packet % window);
}

bool DataRequester::is_read(const Cursor& cursor) const {
  return works_[cursor.work].op == Work::Op::kRead;
}

void DataRequester::advance(Cursor& cursor, std::uint32_t count) const {
  cursor.psn = plus(cursor.psn, count);
  cursor.packet += count;
  if (cursor.packet < context_.packets_for(works_[cursor.work].local.size())) return;
  cursor.packet = 0;
  ++cursor.work;
}

// Completions.

void DataRequester::fail(Status status) {
  failure_ = status;
  context_.stopped = true;
}

std::optional<Completion> DataRequester::poll_success() {
  if (oldest_.work == 0) return std::nullopt;
  --oldest_.work;
  --next_.work;
  return completion_of(*works_.pop(), Status::kSuccess);
}

std::optional<Completion> DataRequester::poll_failure() {
  if (!failure_ || failure_was_polled_) return std::nullopt;
  failure_was_polled_ = true;
  return completion_of(*works_.pop(), *failure_);
}

std::optional<Completion> DataRequester::poll_flushed() {
  if (works_.empty()) return std::nullopt;
  return completion_of(*works_.pop(), Status::kFlushed);
}

}  // namespace fpgacm::ref
