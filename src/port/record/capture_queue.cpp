#include "port/record/capture_queue.hpp"

#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <set>
#include <utility>

#include "judge/finding.hpp"
#include "os/threads.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

// A file has stalled if one buffer takes this long. The first is well within a sender's retries.
constexpr std::chrono::seconds kStallOfTraffic{1};
constexpr std::chrono::seconds kStallOfEnd{2};
constexpr std::chrono::milliseconds kMoment{100};

// A program may exit without destroying its Host.
class OpenQueues {
 public:
  // It is never destroyed, since a Host may be a global too.
  static OpenQueues& get() {
    static auto* const kOnly = new OpenQueues;
    return *kOnly;
  }

  void add(CaptureQueue& queue) {
    const std::scoped_lock held{mutex_};
    queues_.insert(&queue);
  }
  void remove(CaptureQueue& queue) {
    const std::scoped_lock held{mutex_};
    queues_.erase(&queue);
  }

 private:
  OpenQueues() {
    const auto unlock = [] { get().mutex_.unlock(); };
    pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
    std::atexit([] { get().finish_all(); });
  }

  void finish_all() {
    const std::scoped_lock held{mutex_};
    for (CaptureQueue* queue : queues_) static_cast<void>(queue->finish_writing());
  }

  std::mutex mutex_;
  std::set<CaptureQueue*> queues_;
};

Error capture_is_short(const std::string& path, std::uint64_t packets) {
  return {ErrorCode::kSystem,
          fmt::format("cannot record to {}: it did not keep up, and lacks up to {} at its end",
                      text::quote(path), judge::counted(packets, "packet")),
          "Record to a faster disk, or keep reading the pipe"};
}

}  // namespace

CaptureQueue::CaptureQueue(CaptureFile file, mad::Link link, bool has_thread)
    : link_(link), has_thread_(has_thread), file_(std::move(file)) {
  queued_.emplace_back(link).add_file_header();
  ++added_;
}

Result<std::shared_ptr<CaptureQueue>> CaptureQueue::start(CaptureFile file, mad::Link link,
                                                          bool has_thread) {
  // The thread owns it too, since a stalled write may outlast every port.
  const auto shared = std::make_shared<CaptureQueue>(std::move(file), link, has_thread);
  if (has_thread) shared->thread_ = os::start_thread([shared] { shared->write_until_closed(); });
  OpenQueues::get().add(*shared);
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
    failure_ = cannot_record(file_.path(), EMSGSIZE);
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

Result<> CaptureQueue::finish_writing() {
  if (origin_.is_inherited()) return {};
  Lock held{mutex_};
  const bool has_stalled = !await_all(held);
  if (failure_) return *failure_;
  if (has_stalled || missed_ > 0)
    return capture_is_short(file_.path(), added_ - written_ + missed_);
  return {};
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
    if (!await_write(held, kStallOfEnd)) return false;
  }
  return true;
}

void CaptureQueue::write_oldest(Lock& held) {
  CaptureRecords records = std::move(queued_.front());
  queued_.pop_front();
  writing_since_ = Clock::now();
  if (has_thread_) held.unlock();
  const Result<> result = file_.write(records);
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
    if (is_closed_) return;
    write_oldest(held);
  }
}

void CaptureQueue::close() {
  OpenQueues::get().remove(*this);
  if (origin_.is_inherited()) return;
  Lock held{mutex_};
  const bool has_stalled = !await_all(held);
  is_closed_ = true;
  held.unlock();
  if (!has_thread_) return;
  has_work_.notify_one();
  if (has_stalled) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

}  // namespace fpgacm::port
