#include "data/worker/worker.hpp"

#include <poll.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

#include "os/sleep.hpp"
#include "os/threads.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

/// While a path has a backlog, the descriptors are looked at once in this many rounds.
constexpr unsigned kRoundsPerPoll = 4;

/// A worker's paths, and what each waits for.
class PollSet {
 public:
  PollSet(int waker, std::vector<std::shared_ptr<DataPath>> paths) {
    descriptors_.push_back({.fd = waker, .events = POLLIN});
    for (auto& path : paths) {
      const std::size_t first = descriptors_.size();
      for (const int fd : path->descriptors()) descriptors_.push_back({.fd = fd, .events = POLLIN});
      entries_.push_back({std::move(path), first});
    }
  }

  /// Steps each path that is readable or due, and gives the time of the next round.
  Time step(Time now) {
    Time next = kNever;
    for (Entry& entry : entries_) {
      const bool is_readable = take_readable(entry);
      if (is_readable || entry.due <= now) step(entry, now, is_readable);
      next = std::min(next, entry.due);
    }
    return next;
  }

  /// True if the waker is readable.
  bool poll(Time deadline) {
    return ::poll(descriptors_.data(), descriptors_.size(), os::poll_timeout(deadline)) > 0 &&
           descriptors_.front().revents != 0;
  }

  [[nodiscard]] bool is_empty() const { return entries_.empty(); }

  /// The control side or a reader may have changed any of them.
  void make_all_due() {
    for (Entry& entry : entries_) entry.due = Time{};
  }

 private:
  struct Entry {
    std::shared_ptr<DataPath> path;
    std::size_t first = 0;  ///< Of its descriptors.
    Time due{};
  };

  std::span<pollfd> descriptors_of(const Entry& entry) {
    return std::span{descriptors_}.subspan(entry.first, entry.path->descriptors().size());
  }

  bool take_readable(const Entry& entry) {
    bool is_readable = false;
    for (pollfd& each : descriptors_of(entry)) {
      // An adapter that was unplugged would be readable for ever.
      if ((each.revents & (POLLHUP | POLLNVAL)) != 0) each.fd = -1;
      is_readable |= std::exchange(each.revents, 0) != 0;
    }
    return is_readable;
  }

  void step(Entry& entry, Time now, bool is_readable) {
    const std::optional<Time> due = entry.path->step(now, is_readable);
    entry.due = due.value_or(kNever);
    for (pollfd& each : descriptors_of(entry)) each.events = due ? POLLIN : 0;
  }

  std::vector<pollfd> descriptors_;
  std::vector<Entry> entries_;
};

Result<> pin(std::thread& thread, int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_SET(cpu, &set);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof set, &set) == 0) return {};
  return text::invalid_argument(
      fmt::format("a data worker cannot be pinned to CPU {}: this process may not use it", cpu),
      "See Cpus_allowed_list in /proc/self/status");
}

}  // namespace

Result<std::unique_ptr<Worker>> Worker::start(std::optional<int> cpu, bool spins) {
  std::unique_ptr<Worker> worker{new Worker};
  if (worker->waker_->descriptor() < 0) return text::system_error("cannot start a worker", errno);
  worker->thread_ = os::start_thread([self = worker.get(), spins] { self->run(spins); });
  pthread_setname_np(worker->thread_.native_handle(), "fpgacm-data");
  if (auto pinned = cpu ? pin(worker->thread_, *cpu) : Result<>{}; !pinned) return pinned.error();
  return worker;
}

Worker::~Worker() {
  if (!thread_.joinable()) return;
  is_ending_ = true;
  waker_->wake();
  thread_.join();
}

void Worker::add(std::shared_ptr<DataPath> path) {
  const std::lock_guard held{mutex_};
  paths_.push_back(std::move(path));
  has_changed_ = true;
  waker_->wake();
}

void Worker::remove(const std::shared_ptr<DataPath>& path) {
  const std::lock_guard held{mutex_};
  std::erase(paths_, path);
  has_changed_ = true;
  waker_->wake();
}

std::optional<std::vector<std::shared_ptr<DataPath>>> Worker::take_changed_paths() {
  const std::lock_guard held{mutex_};
  return std::exchange(has_changed_, false) ? std::optional{paths_} : std::nullopt;
}

void Worker::run(bool spins) {
  PollSet set{waker_->descriptor(), {}};
  for (unsigned round = 0; !is_ending_; ++round) {
    const Time now = os::steady_now();
    const Time next = set.step(now);
    if ((next <= now && round % kRoundsPerPoll != 0) ||
        !set.poll(spins && !set.is_empty() ? now : next))
      continue;
    waker_->clear();
    if (auto paths = take_changed_paths()) set = PollSet{waker_->descriptor(), std::move(*paths)};
    set.make_all_due();
  }
}

}  // namespace fpgacm::data
