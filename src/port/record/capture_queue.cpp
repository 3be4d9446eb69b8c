#include "port/record/capture_queue.hpp"

#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <utility>

#include "judge/finding.hpp"
#include "os/threads.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

// A file has stalled if one buffer takes this long. The first is well within a sender's retries.
constexpr std::chrono::seconds kStallOfTraffic{1};
constexpr std::chrono::seconds kStallOfPort{2};
constexpr std::chrono::seconds kStallOfEnd{30};
constexpr std::chrono::milliseconds kWaitOfHealth{250};
constexpr std::chrono::milliseconds kMoment{100};

// A program may exit without destroying its Host, and a stalled file may outlast that.
class OpenQueues {
 public:
  using Queues = std::map<CaptureQueue*, std::shared_ptr<CaptureQueue>>;

  // It is never destroyed, since a Host may be a global too.
  static OpenQueues& get() {
    static auto* const kOnly = new OpenQueues;
    return *kOnly;
  }

  void add(const std::shared_ptr<CaptureQueue>& queue) {
    const std::scoped_lock held{mutex_};
    queues_.emplace(queue.get(), queue);
  }
  void remove(CaptureQueue& queue) {
    const std::scoped_lock held{mutex_};
    queues_.erase(&queue);
  }
  Queues take_all() {
    const std::scoped_lock held{mutex_};
    return std::exchange(queues_, {});
  }

 private:
  OpenQueues() {
    const auto unlock = [] { get().mutex_.unlock(); };
    pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
    std::atexit([] { static_cast<void>(finish_captures([] { return false; })); });
  }

  std::mutex mutex_;
  Queues queues_;
};

Error capture_is_short(const std::string& path, std::uint64_t packets) {
  return {ErrorCode::kSystem,
          fmt::format("cannot record to {}: it did not keep up, and lacks up to {} at its end",
                      text::quote(path), judge::counted(packets, "packet")),
          "Record to a faster disk, or keep reading the pipe"};
}

}  // namespace

CaptureQueue::CaptureQueue(CaptureFile file, mad::Link link, bool has_thread)
    : link_(link), has_thread_(has_thread), path_(file.path()), file_(std::move(file)) {
  queued_.emplace_back(link).add_file_header();
  ++added_;
}

Result<std::shared_ptr<CaptureQueue>> CaptureQueue::start(CaptureFile file, mad::Link link,
                                                          bool has_thread) {
  // The thread owns it too, since a stalled write may outlast every port.
  const auto shared = std::make_shared<CaptureQueue>(std::move(file), link, has_thread);
  if (has_thread) shared->thread_ = os::start_thread([shared] { shared->write_until_closed(); });
  OpenQueues::get().add(shared);
  std::shared_ptr<CaptureQueue> queue{shared.get(), [shared](CaptureQueue*) { shared->close(); }};
  Lock held{queue->mutex_};
  queue->await_all(held);
  if (queue->failure_) return as_unusable_capture(*queue->failure_);
  return queue;
}

bool CaptureQueue::has_room() const {
  return queued_.size() < (has_thread_ ? kMostBuffers : 1) ||
         queued_.back().bytes().size() < kBufferSize;
}

CaptureQueue::Lock CaptureQueue::lock_with_room(WhenFull when_full) {
  if (origin_.is_inherited()) return {};
  Lock held{mutex_};
  while (is_recording() && !has_room()) {
    const bool may_wait = when_full == WhenFull::kWait || !has_thread_;
    if (!may_wait || !await_write(held, kStallOfTraffic)) has_overflowed_ = true;
  }
  return held;
}

// Null if the packet is not to be recorded.
CaptureRecords* CaptureQueue::open_buffer(const Lock& held) {
  if (!held) return nullptr;
  if (!is_recording()) {
    ++missed_;
    return nullptr;
  }
  if (!queued_.empty() && queued_.back().bytes().size() < kBufferSize) return &queued_.back();
  if (!queued_.empty()) has_work_.notify_one();
  if (spare_.empty()) return &queued_.emplace_back(link_);
  queued_.push_back(std::move(spare_.back()));
  spare_.pop_back();
  return &queued_.back();
}

void CaptureQueue::add(const Lock& held, Time time, const mad::Packet& packet) {
  CaptureRecords* buffer = open_buffer(held);
  if (buffer == nullptr) return;
  if (buffer->add(time, packet)) {
    ++added_;
  } else {
    failure_ = cannot_record(path_, EMSGSIZE);
  }
}

void CaptureQueue::add_frame(const Lock& held, Time time, const Path& path, Bytes frame) {
  CaptureRecords* buffer = open_buffer(held);
  if (buffer == nullptr) return;
  buffer->add_frame(time, path, frame);
  ++added_;
}

void CaptureQueue::flush() {
  if (origin_.is_inherited()) return;
  if (has_thread_) return has_work_.notify_one();
  Lock held{mutex_};
  await_all(held);
}

void CaptureQueue::flush_and_linger() {
  flush();
  if (origin_.is_inherited()) return;
  Lock held{mutex_};
  if (queued_.size() > 1) return;
  has_written_.wait_until(held, writing_since_.value_or(Clock::now()) + kMoment,
                          [this, wanted = added_] { return written_ >= wanted; });
}

bool CaptureQueue::has_stalled_for(Duration time) const {
  return writing_since_ && Clock::now() - *writing_since_ >= time;
}

Result<> CaptureQueue::outcome(bool has_stalled) const {
  if (failure_) return *failure_;
  if (has_stalled || missed_ > 0) return capture_is_short(path_, added_ - written_ + missed_);
  return {};
}

Result<> CaptureQueue::health() {
  if (origin_.is_inherited()) return {};
  Lock held{mutex_};
  if (!has_thread_ || !is_recording()) return outcome(!await_all(held));
  has_work_.notify_one();
  has_written_.wait_until(held, writing_since_.value_or(Clock::now()) + kWaitOfHealth,
                          [this, wanted = added_] { return written_ >= wanted; });
  return outcome(false);
}

Result<> CaptureQueue::finish_writing(const std::function<bool()>& must_hurry) {
  if (origin_.is_inherited()) return {};
  Lock held{mutex_};
  while (!await_all(held)) {
    if (!is_recording() || must_hurry() || has_stalled_for(kStallOfEnd)) return outcome(true);
  }
  return outcome(false);
}

// False if the file has stalled.
bool CaptureQueue::await_write(Lock& held, Duration patience) {
  if (!has_thread_) {
    write_oldest(held);
    return true;
  }
  has_work_.notify_one();
  const auto has_moved = [this, before = written_] { return written_ != before; };
  // The time may have passed while the whole process was stopped.
  return has_written_.wait_until(held, writing_since_.value_or(Clock::now()) + patience,
                                 has_moved) ||
         has_written_.wait_for(held, kMoment, has_moved);
}

bool CaptureQueue::await_all(Lock& held) {
  for (const std::uint64_t wanted = added_; written_ < wanted;) {
    if (!await_write(held, kStallOfPort)) return false;
  }
  return true;
}

void CaptureQueue::write_oldest(Lock& held) {
  CaptureRecords records = std::move(queued_.front());
  queued_.pop_front();
  writing_since_ = Clock::now();
  if (has_thread_) held.unlock();
  const Result<> result = file_->write(records);
  if (has_thread_) held.lock();
  writing_since_.reset();
  written_ += records.count();
  if (!result) {
    failure_ = result.error();
    queued_.clear();
    written_ = added_;
  }
  records.clear();
  spare_.push_back(std::move(records));
  has_written_.notify_all();
}

void CaptureQueue::write_until_closed() {
  Lock held{mutex_};
  while (true) {
    has_work_.wait(held, [this] { return is_closed_ || !queued_.empty(); });
    if (queued_.empty()) break;
    write_oldest(held);
  }
  file_.reset();  // Its reader need not wait for `finish_captures`.
  spare_.clear();
}

void CaptureQueue::close() {
  if (origin_.is_inherited()) return;
  Lock held{mutex_};
  const bool has_stalled = !await_all(held);
  const bool has_news = has_stalled || (has_thread_ && !is_recording());
  is_closed_ = true;
  held.unlock();
  if (!has_news) OpenQueues::get().remove(*this);
  if (!has_thread_) return;
  has_work_.notify_one();
  if (has_stalled) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

Result<> finish_captures(const std::function<bool()>& must_hurry) {
  Result<> all;
  for (const auto& [key, queue] : OpenQueues::get().take_all()) {
    if (auto finished = queue->finish_writing(must_hurry); !finished) all = std::move(finished);
  }
  return all;
}

}  // namespace fpgacm::port
