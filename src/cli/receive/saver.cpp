#include "cli/receive/saver.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fpgacm/pattern.hpp>

#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

/// A signal wakes the Host, which cancels one wait of each thread.
template <class T>
bool was_woken(const Result<T>& result) {
  return !result && result.error().code == ErrorCode::kCancelled;
}

Result<> verify_frames(const Chunk& chunk) {
  for (const Frame& frame : chunk.frames()) {
    if (auto fault = find_frame_pattern_fault(frame)) {
      return Error{ErrorCode::kProtocol, std::move(*fault),
                   "Compare the board with the pattern of frames in the manual's page on streams"};
    }
  }
  return {};
}

}  // namespace

Saver::Saver(const Acquisition& run, std::uint64_t number, const Peer& peer,
             Destination destination, Stream stream)
    : run_(run),
      number_(number),
      peer_(peer),
      destination_(std::move(destination)),
      stream_(std::move(stream)) {}

Result<> Saver::run() {
  Result<> result = save();
  stream_.stop();
  if (has_frames_ && chunks_ > 0 && !write_has_failed_) result = end_frames(std::move(result));
  if (!result) return report_failure(result.error());
  if (auto named = destination_.commit(); !named) {
    return report_failure(named.error(), /*was_whole=*/true);
  }
  report_success();
  close();
  return {};
}

Result<> Saver::save() {
  for (;;) {
    if (auto connected = is_connected_ ? Result<>{} : await_connection(); !connected) {
      return connected;
    }
    Result<Chunk> chunk = next_chunk();
    if (!chunk && !stream_.ended()) continue;
    if (!chunk) return chunk.error();
    if (stream_.ended()) return {};
    if (auto taken = take(*chunk); !taken) return taken;
  }
}

// A board may wait for its trigger for as long as it likes. But its first silence is told of, with
// whatever became of the packets that did come.
Result<Chunk> Saver::next_chunk() {
  if (chunks_ > 0 || has_told_of_silence_) return stream_.next();
  Result<Chunk> chunk = stream_.next(run_.options.connect.timeout);
  has_told_of_silence_ = !chunk && !stream_.ended() && !was_woken(chunk);
  if (has_told_of_silence_)
    Output::note(fmt::format("still waiting for {}: {}", to_string(peer_), chunk.error().cause));
  return chunk;
}

void Saver::count_chunk(std::size_t size) {
  constexpr std::uint64_t kEnoughToTell = 64;
  longest_chunk_ = std::max(longest_chunk_, size);
  if (size == 0 || ++chunks_ != kEnoughToTell || run_.flags.slot_size) return;
  const std::uint64_t slot = stream_.status().room_per_chunk;
  const std::uint64_t enough =
      std::bit_ceil(std::max(longest_chunk_ + (runs_free_ ? mad::ChunkHeader::kSize : 0),
                             std::size_t{1} << mad::kLeastSlotShift));
  if (enough >= slot) return;
  Output::note(fmt::format(
      "the chunks of {} have at most {} bytes, and each takes {} of the ring. With --slot-size {} "
      "it would hold {} times as much",
      to_string(peer_), longest_chunk_, slot, enough, slot / enough));
}

Result<> Saver::await_connection() {
  Result<> settled = stream_.wait_connected();
  while (was_woken(settled) && !stream_.ready()) settled = stream_.wait_connected();
  if (!stream_.info()) {
    return was_woken(settled) ? Error{ErrorCode::kCancelled, "interrupted"}
                              : stream_.wait_connected();
  }
  const StreamStatus status = stream_.status();
  const bool is_first = began_at_.load() == kNever;
  runs_free_ = status.free_running;
  has_frames_ = status.has_frames;
  // After a break, the stream may have been stopped before it was connected again.
  if (!is_first && status.connections == status.breaks) return {};
  is_connected_ = true;
  if (is_first) began_at_ = os::steady_now();
  if (is_first && !run_.several) report_port(run_.output, run_.host.port());
  report_connected(run_.output, number_, *stream_.info(), run_.options.connect);
  return {};
}

Result<> Saver::take(Chunk& chunk) {
  if (!chunk.gaps().empty()) {
    if (auto noted = frames_.note_gap(); !noted) return noted;
  }
  for (const Gap& gap : chunk.gaps()) {
    report_stream_gap(run_.output, saved(), gap, runs_free_);
    if (gap.cause != Gap::Cause::kBreak) continue;
    is_connected_ = false;
    stream_start_ = gap.offset;
  }
  Bytes bytes = chunk.bytes();
  count_chunk(bytes.size());
  // A free-running board may write over the chunk at any time, and a file cannot take bytes back.
  if (runs_free_ && !destination_.discards()) {
    copy_.assign(bytes.begin(), bytes.end());
    bytes = copy_;
  }
  Result<> verified = run_.flags.verify_pattern ? verify(chunk, bytes) : Result<>{};
  if (runs_free_ && !chunk.give_back()) return {};
  const Result<> written =
      has_frames_ ? frames_.take(bytes, chunk.unfinished_size()) : write(bytes);
  return written ? verified : written;
}

Result<> Saver::write(Bytes bytes) {
  const std::size_t size = bytes.size();
  Result<> written = destination_.write(bytes);
  saved_.store(saved_ + size - bytes.size(), std::memory_order_relaxed);
  write_has_failed_ = !written;
  return written;
}

Result<> Saver::end_frames(Result<> outcome) {
  const bool was_cut = !outcome && outcome.error().code != ErrorCode::kIncomplete;
  const Result<std::size_t> left_out = frames_.end(was_cut);
  if (!left_out) return outcome ? left_out.error() : outcome;
  if (*left_out > 0) {
    Output::note(fmt::format("the stop came {} bytes into a frame of {}, which is left out",
                             *left_out, to_string(peer_)));
  }
  return outcome;
}

Result<> Saver::verify(const Chunk& chunk, Bytes bytes) const {
  if (has_frames_) return verify_frames(chunk);
  const std::uint64_t offset = chunk.offset();
  const std::uint64_t place = offset - stream_start_;
  const std::optional<std::size_t> fault = find_pattern_fault(place, bytes);
  if (!fault) return {};
  return Error{ErrorCode::kProtocol,
               fmt::format("byte {} of the stream is {:#04x}, and the pattern has {:#04x} there",
                           offset + *fault, bytes[*fault], pattern_byte(place + *fault)),
               "The pattern is 64-bit little-endian counters from 0: check the board's byte order"};
}

void Saver::report_success() {
  report_received(run_.output, saved(), stream_);
  const StreamStatus status = stream_.status();
  if (run_.flags.verify_pattern && (has_frames_ ? status.frames : saved_.load()) > 0) {
    run_.output.words(
        fmt::format("verified: every {}{} is the pattern's", has_frames_ ? "frame" : "byte",
                    status.gaps + status.breaks == 0 ? "" : " that arrived"),
        Priority::kFinal);
  }
  if (run_.flags.bytes > saved_.load() && !run_.flags.duration && !stop_requested()) {
    Output::note(
        fmt::format("the stream of {} ended before --bytes was reached", to_string(peer_)));
  }
}

Error Saver::report_failure(Error cause, bool was_whole) {
  if (cause.code == ErrorCode::kIncomplete && stop_requested() &&
      (saved_ == 0 || stream_.status().size)) {
    cause.code = ErrorCode::kCancelled;
    cause.cause.insert(0, "interrupted; ");
  }
  if (began_at_.load() != kNever) {
    const std::optional<std::string> kept = destination_.keep();
    report_incomplete(run_.output, saved(), stream_, kept);
    if (!was_whole)
      cause = incomplete_transfer(std::move(cause), saved(), stream_.status(), run_.several);
    if (kept) cause.cause += "; what arrived is in '" + text::escape(*kept) + "'";  // However long.
  }
  if (run_.several) report_failed(run_.output, number_, cause);
  return cause;
}

// The verdict stands, so a board that is gone by now is no failure.
void Saver::close() {
  Result<> closed = stream_.close(run_.options.connect.timeout);
  if (was_woken(closed)) closed = stream_.close(run_.options.connect.timeout);
  if (closed) return report_disconnected(run_.output, number_);
  Output::note(words_of(closed.error()));
}

Saved Saver::saved() const { return {number_, peer_, saved_, os::steady_now() - began_at_.load()}; }

std::optional<Progress::Row> Saver::progress() const {
  if (began_at_.load() == kNever) return std::nullopt;
  return Progress::Row{saved(), stream_.status()};
}

}  // namespace fpgacm::cli
