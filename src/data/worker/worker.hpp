// A thread that does nothing but step data paths.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "data/worker/data_path.hpp"

namespace fpgacm::data {

class Worker {
 public:
  static Result<std::unique_ptr<Worker>> start(std::optional<int> cpu, bool spins = false);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// For the paths that it is to have.
  [[nodiscard]] const std::shared_ptr<os::Waker>& waker() const { return waker_; }
  // These three are for one thread at a time, and do not wait for the worker.
  void add(std::shared_ptr<DataPath> path);
  void remove(const std::shared_ptr<DataPath>& path);
  [[nodiscard]] std::size_t paths() const { return paths_.size(); }

 private:
  Worker() = default;
  void run(bool spins);
  std::optional<std::vector<std::shared_ptr<DataPath>>> take_changed_paths();

  std::shared_ptr<os::Waker> waker_ = std::make_shared<os::Waker>();
  std::mutex mutex_;  ///< Guards the next two. The worker takes it only when it has been woken.
  std::vector<std::shared_ptr<DataPath>> paths_;
  bool has_changed_ = false;
  std::atomic<bool> is_ending_ = false;
  std::thread thread_;
};

}  // namespace fpgacm::data
