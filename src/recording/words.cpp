#include "recording/words.hpp"

#include <fpgacm/recorder.hpp>
#include <fpgacm/run.hpp>

#include "judge/finding.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace recording {
namespace {

std::string bytes_and_frames(std::uint64_t bytes, std::uint64_t frames) {
  if (frames == 0) return judge::counted(bytes, "byte");
  if (bytes == 0) return judge::counted(frames, "frame");
  return fmt::format("{} (at least {})", judge::counted(bytes, "byte"),
                     judge::counted(frames, "frame"));
}

const char* fate_of(const Gap& gap, bool runs_free) {
  if (gap.cause == Gap::Cause::kOverrun) return "overwritten in the ring";
  if (gap.cause == Gap::Cause::kDropped) return "dropped by the board";
  if (gap.length == 0) return "lost, or cut short";
  return runs_free ? "lost on the way, or dropped by the board" : "dropped by the board";
}

}  // namespace

std::string losses_in_words(const StreamStatus& status) {
  std::string words;
  if (status.gaps > 0 && status.proof != Proof::kWhole) {
    words = "data lost in " + judge::counted(status.gaps, "gap");  // Not all have a known length.
  } else if (status.gaps > 0) {
    words =
        fmt::format("{} lost in {}",
                    bytes_and_frames(status.lost_bytes, status.dropped_frames + status.lost_frames),
                    judge::counted(status.gaps, "gap"));
  }
  if (status.breaks > 0)
    words += (words.empty() ? "" : ", ") + judge::counted(status.breaks, "break");
  return words;
}

std::string gap_in_words(const Gap& gap, bool runs_free) {
  if (gap.cause == Gap::Cause::kBreak)
    return fmt::format("a break at byte {}, since {}", gap.offset, gap.why);
  if (gap.length + gap.frames == 0)
    return fmt::format("a gap at byte {}, since {}", gap.offset, gap.why);
  const bool is_one = (gap.length > 0 ? gap.length : gap.frames) == 1;
  return fmt::format("{} from byte {} {} {}", bytes_and_frames(gap.length, gap.frames), gap.offset,
                     is_one ? "was" : "were", fate_of(gap, runs_free));
}

Error incomplete_transfer(Error failure, std::uint64_t saved, const StreamStatus& status) {
  const std::string losses = losses_in_words(status);
  const bool was_cut = failure.code != ErrorCode::kIncomplete;
  failure.cause = fmt::format("the transfer {} {}{} bytes{}: {}",
                              was_cut ? "was cut after" : "is not complete, with", saved,
                              status.size ? fmt::format(" of {}", *status.size) : "",
                              was_cut && !losses.empty() ? " (" + losses + ")" : "", failure.cause);
  return failure;
}

}  // namespace recording

std::string to_string(RecorderEvent::Kind kind) {
  switch (kind) {
    case RecorderEvent::Kind::kConnected: return "connected";
    case RecorderEvent::Kind::kGap: return "gap";
    case RecorderEvent::Kind::kFile: return "file";
    case RecorderEvent::Kind::kWaiting: return "waiting";
    case RecorderEvent::Kind::kDiskLow: return "disk_low";
    case RecorderEvent::Kind::kNote: return "note";
  }
  return "unknown";
}

std::string to_string(RecorderStatus::State state) {
  switch (state) {
    case RecorderStatus::State::kWaiting: return "waiting";
    case RecorderStatus::State::kStarting: return "starting";
    case RecorderStatus::State::kRecording: return "recording";
    case RecorderStatus::State::kReconnecting: return "reconnecting";
    case RecorderStatus::State::kDone: return "done";
    case RecorderStatus::State::kFailed: return "failed";
  }
  return "unknown";
}

std::string to_string(RunFile::End end) {
  switch (end) {
    case RunFile::End::kClean: return "clean";
    case RunFile::End::kRotated: return "rotated";
    case RunFile::End::kFailed: return "failed";
    case RunFile::End::kOpen: return "open";
    case RunFile::End::kUnknown: break;
  }
  return "unknown";
}

}  // namespace fpgacm
