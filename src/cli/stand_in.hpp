// Serves a Host while its own thread is stuck in a slow disk or a full pipe. On the udp back end
// nothing else acknowledges the peer's packets, and the peer would soon give us up for dead.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include <fpgacm/host.hpp>

namespace fpgacm::cli {

class StandIn {
 public:
  explicit StandIn(Host& host);
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  /// Runs `slow` on the caller's thread. It must not touch the Host or its queue pairs.
  Result<> during(const std::function<Result<>()>& slow);

 private:
  void run(Host& host);
  void set(bool& flag, bool value);

  std::mutex mutex_;  // Held while the Host is served.
  std::condition_variable ended_;
  bool on_duty_ = false;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace fpgacm::cli
