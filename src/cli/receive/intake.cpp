#include "cli/receive/intake.hpp"

#include <algorithm>
#include <utility>

#include "cli/receive/stream_report.hpp"
#include "cli/reports/report.hpp"
#include "host/api/access.hpp"
#include "os/sleep.hpp"
#include "stream/pattern.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {

Intake::Intake(const Acquisition& run, std::uint64_t number, const Peer& peer,
               Destination destination, Stream stream)
    : run_(run),
      number_(number),
      peer_(peer),
      destination_(std::move(destination)),
      stream_(std::move(stream)) {}

void Intake::advance() {
  if (outcome_) return;
  announce();
  mind_the_time();
  if (!stream_.ready()) return;
  Result<Chunk> chunk = stream_.next(Milliseconds{0});
  if (!chunk) return stream_.ended() ? end(chunk.error()) : void();
  announce();
  if (auto taken = take(*chunk); !taken) return end(taken);
  if (run_.flags.bytes == saved_ && began_at_) return end({});
  if (stream_.ended()) end(verdict_at(chunk->offset()));
}

// A signal is the normal end of an endless stream, and cuts one of known length.
Result<> Intake::verdict_at(std::uint64_t last_offset) const {
  if (failure_) return *failure_;
  const std::optional<std::uint64_t> size = stream_.status().size;
  const bool is_whole = began_at_ && (!size || size == last_offset - stream_start_);
  if (interrupted_ && !is_whole) return Error{ErrorCode::kCancelled, "interrupted"};
  return {};
}

void Intake::announce() {
  if (announced_) return;
  const std::optional<ConnectionInfo> info = stream_.info();
  // After a break, `info` is still the old connection's. A stream may also be over when first seen.
  if (!info || (began_at_ && !stream_.status().connected)) return;
  announced_ = true;
  if (!began_at_ && !run_.several) report_port(run_.output, run_.host.port());
  report_connected(run_.output, number_, *info, run_.options.connect);
  if (began_at_) return;
  began_at_ = os::steady_now();
  if (!run_.flags.duration) return;
  end_of_duration_.emplace(after(*began_at_, *run_.flags.duration), [this] { stream_.stop(); });
}

void Intake::mind_the_time() {
  const Time now = os::steady_now();
  // An endless stream may pause for as long as its board lives. One of known length should not.
  const Milliseconds patience = run_.options.connect.timeout;
  if (stream_.ready() || !stream_.status().size || run_.flags.reconnect) {
    give_up_at_ = kNever;
  } else if (give_up_at_ == kNever) {
    give_up_at_ = after(now, patience);
  } else if (now >= give_up_at_) {
    failure_ = {ErrorCode::kTimedOut, fmt::format("no data came for {} ms", patience.count()),
                "Check that the peer is still up, and sends to our QPN from the agreed PSN"};
    failure_ = host::Access::diagnosed(stream_, *failure_);
    stream_.stop();
  }
}

Time Intake::next_deadline() const { return outcome_ ? kNever : give_up_at_; }

void Intake::interrupt() {
  if (outcome_) return;
  stream_.stop();
  announce();
  interrupted_ = true;
}

Result<> Intake::take(Chunk& chunk) {
  for (const Gap& gap : chunk.gaps()) report_gap(gap);
  Bytes bytes = chunk.bytes();
  if (run_.flags.bytes) bytes = bytes.first(std::min(bytes.size(), *run_.flags.bytes - saved_));
  // A free-running board may write over the chunk at any time, and a file cannot take bytes back.
  if (stream_.status().free_running) {
    copy_.assign(bytes.begin(), bytes.end());
    if (!chunk.give_back()) return {};
    bytes = copy_;
  }
  if (auto written = destination_.write(bytes); !written) return written;
  saved_ += bytes.size();
  return run_.flags.verify_pattern ? verify(chunk.offset(), bytes) : Result<>{};
}

void Intake::report_gap(const Gap& gap) {
  report_stream_gap(run_.output, {number_, peer_, saved_}, gap);
  if (gap.cause != Gap::Cause::kBreak) return;
  announced_ = false;
  stream_start_ = gap.offset;
}

Result<> Intake::verify(std::uint64_t offset, Bytes bytes) const {
  const std::uint64_t place = offset - stream_start_;
  const std::optional<std::size_t> fault = data::find_pattern_fault(place, bytes);
  if (!fault) return {};
  return Error{ErrorCode::kProtocol,
               fmt::format("byte {} of the stream is {:#04x}, and the pattern has {:#04x} there",
                           offset + *fault, bytes[*fault], data::pattern_byte(place + *fault)),
               "The pattern is 64-bit little-endian counters from 0: check the board's byte order"};
}

void Intake::end(Result<> result) {
  stream_.stop();
  if (result) result = destination_.commit();
  outcome_ = result ? result : Result<>{cut_short(result.error())};
  if (result) {
    report_received(run_.output, {number_, peer_, saved_, os::steady_now() - *began_at_}, stream_);
    if (run_.flags.verify_pattern) run_.output.words("verified: every byte is the pattern's");
    if (run_.flags.bytes > saved_ && stream_.status().crc32) {
      Output::note(
          fmt::format("the stream of {} ended before --bytes was reached", to_string(peer_)));
    }
  } else if (run_.several) {
    report_failed(run_.output, number_, outcome_->error());
  }
}

Error Intake::cut_short(Error cause) {
  if (!began_at_) return cause;
  const std::optional<std::uint64_t> size = stream_.status().size;
  cause.cause = fmt::format("the transfer{} was cut after {}{} bytes: {}",
                            run_.several ? fmt::format(" from {}", to_string(peer_)) : "", saved_,
                            size ? fmt::format(" of {}", *size) : "", cause.cause);
  return destination_.keep(std::move(cause));
}

// The file is whole, so a peer that is gone by now is no failure.
void Intake::close() {
  if (!*outcome_) return;
  const Result<> closed = stream_.close(run_.options.connect.timeout);
  if (closed) return report_disconnected(run_.output, number_);
  Output::note(to_string(closed.error()));
}

}  // namespace fpgacm::cli
