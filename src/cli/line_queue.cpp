#include "cli/line_queue.hpp"

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// A signal's handler cannot notify a condition variable, so `close` looks this often.
constexpr std::chrono::milliseconds kLook{100};
constexpr int kLooksInAHurry = 10;

bool has_room(Priority priority, std::size_t queued) {
  switch (priority) {
    case Priority::kStatus: return queued < PIPE_BUF;
    case Priority::kProgress: return queued < LineQueue::kProgressLimit;
    case Priority::kNormal: return queued < LineQueue::kLimit;
    case Priority::kFinal: break;
  }
  return true;
}

}  // namespace

Result<std::shared_ptr<LineQueue>> LineQueue::start(Sink sink) {
  auto queue = std::make_shared<LineQueue>();
  Result<std::shared_ptr<LineQueue>> started = queue;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    std::thread{[queue, sink = std::move(sink)] { queue->run(sink); }}.detach();
  } catch (const std::system_error& error) {
    started = text::system_error("cannot start a thread", error.code().value());
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

bool LineQueue::push(int fd, std::string_view text, Priority priority) {
  std::unique_lock lock{mutex_};
  if (!has_room(priority, bytes_)) {
    if (priority != Priority::kStatus)
      dropped_ += static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
    return false;
  }
  if (batches_.empty() || dropped_ > 0 || batches_.back().fd != fd ||
      batches_.back().text.size() + text.size() > PIPE_BUF) {
    batches_.push_back({.dropped_before = std::exchange(dropped_, 0), .fd = fd});
  }
  batches_.back().text += text;
  bytes_ += text.size();
  lock.unlock();
  pushed_.notify_one();
  return true;
}

void LineQueue::run(const Sink& sink) {
  std::unique_lock lock{mutex_};
  while (true) {
    pushed_.wait(lock, [&] { return !batches_.empty() || dropped_ > 0 || closing_; });
    Batch batch;
    if (!batches_.empty()) {
      batch = std::move(batches_.front());
      batches_.pop_front();
      bytes_ -= batch.text.size();
    } else if (dropped_ > 0) {
      batch.dropped_before = std::exchange(dropped_, 0);
    } else {
      break;
    }
    lock.unlock();
    if (batch.dropped_before > 0) sink.report_dropped(batch.dropped_before);
    if (!batch.text.empty()) sink.write(batch.fd, batch.text);
    lock.lock();
    ++writes_;
  }
  finished_ = true;
  written_.notify_all();
}

bool LineQueue::close(const std::function<bool()>& in_a_hurry) {
  std::unique_lock lock{mutex_};
  closing_ = true;
  pushed_.notify_one();
  for (int idle_looks = 0; idle_looks < kLooksInAHurry;) {
    const std::uint64_t writes = writes_;
    if (written_.wait_for(lock, kLook, [&] { return finished_; })) return true;
    idle_looks = writes_ == writes && in_a_hurry() ? idle_looks + 1 : 0;
  }
  return false;
}

}  // namespace fpgacm::cli
