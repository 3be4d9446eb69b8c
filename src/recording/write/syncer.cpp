#include "recording/write/syncer.hpp"

#include "os/threads.hpp"

namespace fpgacm::recording {
namespace {

constexpr std::uint64_t kLongestBacklog = 256 << 20;
/// Each holds two descriptors.
constexpr std::size_t kMostFilesWaiting = 16;

std::uint64_t weight_of(const Checkpoint& checkpoint) {
  return checkpoint.new_bytes + checkpoint.lines.size();
}

Result<> take_to_disk(const Checkpoint& checkpoint) {
  using Next = Checkpoint::Next;
  // Once there is a next file, someone may well be taking this one away.
  Result<> sound =
      checkpoint.next == Next::kOtherFile ? Result<>{} : checkpoint.file->check_presence();
  if (sound && checkpoint.next != Next::kMore)
    sound = checkpoint.file->check_contents(checkpoint.file_size, checkpoint.first_bytes);
  if (!sound) return sound;
  Result<> synced = checkpoint.file->sync(checkpoint.file_size, checkpoint.lines);
  if (checkpoint.next != Next::kMore) checkpoint.file->release_reserve();
  return synced;
}

}  // namespace

Syncer::Syncer() : thread_(os::start_thread([this] { run(); })) {}

Syncer::~Syncer() {
  {
    const std::scoped_lock lock{mutex_};
    is_ending_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

Result<> Syncer::add(Checkpoint checkpoint) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock,
                [&] { return backlog_ < kLongestBacklog && queue_.size() < kMostFilesWaiting; });
  if (!health_) return health_;
  backlog_ += weight_of(checkpoint);
  // One sync serves all that waits of a file.
  if (queue_.size() > 1 && queue_.back().file == checkpoint.file) {
    checkpoint.new_bytes += queue_.back().new_bytes;
    checkpoint.lines = std::move(queue_.back().lines) + checkpoint.lines;
    queue_.pop_back();
  }
  queue_.push_back(std::move(checkpoint));
  changed_.notify_all();
  return {};
}

Result<> Syncer::drain() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return queue_.empty(); });
  return health_;
}

void Syncer::run() {
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [&] { return is_ending_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const Checkpoint& first = queue_.front();
    if (health_) {
      lock.unlock();
      Result<> synced = take_to_disk(first);
      lock.lock();
      health_ = std::move(synced);
    }
    if (health_) synced_ += first.new_bytes;
    backlog_ -= weight_of(first);
    queue_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace fpgacm::recording
