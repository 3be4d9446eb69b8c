#include "recording/write/file_sink.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <random>

#include "judge/crc32.hpp"
#include "os/sleep.hpp"
#include "recording/index/utc.hpp"
#include "recording/write/disk_watch.hpp"
#include "recording/write/placement.hpp"
#include "recording/write/syncer.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

// A checkpoint is made when the first of these is reached.
constexpr Duration kCheckpointAge = std::chrono::milliseconds{500};
constexpr std::uint64_t kCheckpointBytes = 32 << 20;
constexpr std::size_t kCheckpointLines = 64 << 10;
/// A stream that is silent for this long has paused, and what it has brought is synced.
constexpr Milliseconds kPause{250};
/// So many are read back when a file is closed.
constexpr ssize_t kFirstBytes = 4096;

/// The stream itself ended in good order, and the index tells of its gaps one by one.
bool failed_only_for_gaps(const Error& error) {
  return std::ranges::count(error.advice, OptionId::kAllowGaps, &AdvicePart::option) > 0;
}

EndLine end_for(const Result<>& outcome) {
  if (outcome || failed_only_for_gaps(outcome.error())) return {};
  return {RunFile::End::kFailed, outcome.error().cause};
}

std::string new_run_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

class FileSink final : public Sink {
 public:
  FileSink(Placement placement, const Peer& peer, const RecordOptions& options, Tell tell)
      : placement_(std::move(placement)),
        options_(options),
        tell_(std::move(tell)),
        header_{.run = new_run_id(), .peer = to_string(peer)} {}

  void note_wait(const RunWait& wait) override { header_.wait = wait; }

  Result<> begin(const ConnectedLine& connection, std::optional<std::uint64_t> size) override {
    connection_ = connection;
    announced_ = size;
    needs_index_ |= !size;
    if (!file_) {
      run_began_at_ = os::steady_now();
      return open_file();
    }
    add_line(connection);
    return checkpoint();
  }

  Result<> write(Bytes bytes) override {
    if (size_ == 0) first_byte_at_ = os::steady_now();
    while (!bytes.empty()) {
      const ssize_t taken = ::write(file_->data(), bytes.data(), bytes.size());
      if (taken < 0 && errno == EINTR) continue;
      if (taken < 0) return file_error("write", file_->path());
      crc_ = judge::fast_crc32(crc_, bytes.data(), taken);
      first_bytes_.append(
          bytes.begin(),
          bytes.begin() + std::min<ssize_t>(taken, kFirstBytes - std::ssize(first_bytes_)));
      size_ += taken;
      offset_ += taken;
      count(taken);
      bytes = bytes.subspan(taken);
    }
    return checkpoint_if_due();
  }

  Result<> note(const Gap& gap) override {
    needs_index_ = has_gaps_ = true;
    offset_ = std::max(offset_, gap.offset + gap.length);
    add_line(gap);
    return gap.cause == Gap::Cause::kBreak ? sync_rest() : checkpoint_if_due();
  }

  [[nodiscard]] std::uint64_t room() const override {
    if (time_to_rotate() <= Milliseconds{}) return 0;
    return options_.rotate_size ? *options_.rotate_size - std::min(*options_.rotate_size, size_)
                                : UINT64_MAX;
  }

  Result<> rotate() override { return open_file(); }

  Result<> flush() override { return time_to_rotate() <= Milliseconds{} ? rotate() : sync_rest(); }
  [[nodiscard]] Milliseconds time_to_flush() const override {
    return std::min(is_synced() ? kForever : kPause, std::max(time_to_rotate(), Milliseconds{1}));
  }

  Result<> finish(Result<> outcome) override {
    // Among files that are named by their time, a board that never came would not be missed.
    const bool leaves_word =
        placement_.has_time() && !outcome && outcome.error().code != ErrorCode::kInvalidArgument;
    if (!file_ && !(leaves_word && open_file())) {
      placement_.abandon();
      return outcome;
    }
    Result<> synced = syncer_.add(close_checkpoint(end_for(outcome), Checkpoint::Next::kNothing));
    if (synced) synced = syncer_.drain();
    if (outcome) outcome = synced;
    if (outcome) {
      const Result<std::string> named = placement_.commit(*file_, needs_index_);
      outcome = named ? Result<>{} : named.error();
      if (named) show_name(*named);
    }
    if (!outcome)
      show_name(placement_.keep(*file_, written() == 0 && !has_gaps_ && !leaves_word).value_or(""));
    file_.reset();
    return outcome;
  }

  [[nodiscard]] bool discards() const override { return false; }
  [[nodiscard]] bool keeps_index(bool is_endless_or_has_gaps) const override {
    return is_endless_or_has_gaps || placement_.has_time();
  }
  [[nodiscard]] std::uint64_t file_offset() const override { return size_; }

  void describe(RecorderStatus& status) const override {
    const std::scoped_lock lock{shown_mutex_};
    status.synced = syncer_.synced();
    status.file = shown_.file;
    status.files = shown_.files;
    status.disk_free = shown_.disk_free;
  }

 private:
  [[nodiscard]] Milliseconds time_to_rotate() const {
    if (size_ == 0 || !options_.rotate_time) return kForever;
    return *options_.rotate_time -
           std::chrono::floor<Milliseconds>(os::steady_now() - first_byte_at_);
  }

  [[nodiscard]] bool is_synced() const { return size_ == checked_ && lines_.empty(); }
  Result<> sync_rest() { return is_synced() ? Result<>{} : checkpoint(); }

  // The next file is there before an index says so.
  Result<> open_file() {
    FileLine header = header_;
    header.number += file_ ? 1 : 0;
    header.offset = offset_;
    const UtcTime now = utc_now();
    LineSeal seal;
    std::string first_lines = seal.seal(open_object_of({now, 0, header}));
    if (connection_.number > 0) first_lines += seal.seal(open_object_of({now, 0, connection_}));
    auto next = placement_.open(!announced_, first_lines);
    if (!next) return next.error();
    Result<> closed;
    if (file_)
      closed =
          syncer_.add(close_checkpoint({RunFile::End::kRotated}, Checkpoint::Next::kOtherFile));
    file_ = std::move(*next);
    header_ = std::move(header);
    header_.wait.reset();
    seal_ = seal;
    size_ = checked_ = 0;
    checked_at_ = os::steady_now();
    show_name(file_->path());
    if (connection_.number == 0) return closed;
    tell_({RecorderEvent::Kind::kFile, "writing " + text::quote(file_->path())});
    watch_disk();
    return closed;
  }

  void add_line(decltype(IndexLine::what) what) {
    lines_ += seal_.seal(open_object_of({utc_now(), size_, std::move(what)}));
  }

  Result<> checkpoint_if_due() {
    const bool is_due = size_ - checked_ >= kCheckpointBytes || lines_.size() >= kCheckpointLines ||
                        os::steady_now() - checked_at_ >= kCheckpointAge;
    return is_due ? sync_rest() : Result<>{};
  }

  Result<> checkpoint() {
    Result<> added = syncer_.add(take_checkpoint());
    watch_disk();
    return added;
  }

  Checkpoint take_checkpoint() {
    const std::uint64_t new_bytes = size_ - std::exchange(checked_, size_);
    if (new_bytes > 0) add_line(SyncedLine{std::exchange(crc_, 0)});
    checked_at_ = os::steady_now();
    return {file_, size_, new_bytes, std::exchange(lines_, {})};
  }

  Checkpoint close_checkpoint(EndLine end, Checkpoint::Next next) {
    Checkpoint last = take_checkpoint();
    add_line(std::move(end));
    last.lines += std::exchange(lines_, {});
    last.next = next;
    last.first_bytes = std::exchange(first_bytes_, {});
    return last;
  }

  [[nodiscard]] Remainder remainder(Time now) const {
    Remainder left;
    const std::uint64_t most =
        std::min(announced_.value_or(UINT64_MAX), options_.receive.max_bytes.value_or(UINT64_MAX));
    if (most != UINT64_MAX) left.bytes = most - std::min(most, written());
    if (const auto& length = options_.receive.duration; length && *length < std::chrono::years{100})
      left.time = *length - (now - run_began_at_);
    return left;
  }

  void watch_disk() {
    struct statvfs disk {};
    if (fstatvfs(file_->data(), &disk) != 0 || disk.f_blocks == 0) return;
    const std::uint64_t free = std::uint64_t{disk.f_bavail} * disk.f_frsize;
    {
      const std::scoped_lock lock{shown_mutex_};
      shown_.disk_free = free;
    }
    const Time now = os::steady_now();
    if (const auto warning = disk_.look(now, free, remainder(now))) {
      tell_({RecorderEvent::Kind::kDiskLow,
             fmt::format("the disk of {} {}", text::quote(file_->path()), *warning)});
    }
  }

  void show_name(std::string name) {
    const std::scoped_lock lock{shown_mutex_};
    shown_.files = name.empty() ? 0 : header_.number + 1;
    shown_.file = std::move(name);
  }

  Placement placement_;
  const RecordOptions& options_;
  const Tell tell_;
  Syncer syncer_;
  DiskWatch disk_;

  // Of the run.
  ConnectedLine connection_;
  std::optional<std::uint64_t> announced_;
  std::uint64_t offset_ = 0;  ///< In the stream.
  Time run_began_at_{};
  bool needs_index_ = false;
  bool has_gaps_ = false;

  // Of the file.
  std::shared_ptr<IndexedFile> file_;
  FileLine header_;
  LineSeal seal_;
  std::uint64_t size_ = 0;
  Time first_byte_at_{};
  std::string first_bytes_;

  // Since the last checkpoint.
  std::uint64_t checked_ = 0;
  Time checked_at_{};
  std::uint32_t crc_ = 0;
  std::string lines_;

  mutable std::mutex shown_mutex_;
  RecorderStatus shown_;
};

}  // namespace

Result<std::unique_ptr<Sink>> make_file_sink(std::string pattern, const Peer& peer,
                                             const RecordOptions& options, Tell tell) {
  auto placement = Placement::prepare(std::move(pattern), options.overwrite);
  if (!placement) return placement.error();
  return std::unique_ptr<Sink>{
      std::make_unique<FileSink>(std::move(*placement), peer, options, std::move(tell))};
}

}  // namespace fpgacm::recording
