#include "cli/stand_in.hpp"

#include <csignal>

#include "host/api/access.hpp"
#include "host/core.hpp"

namespace fpgacm::cli {
namespace {

// Well inside a peer's retries, and too seldom to slow a transfer.
constexpr Milliseconds kInterval{10};

}  // namespace

StandIn::StandIn(Host& host) : thread_([this, &host] { run(host); }) {}

StandIn::~StandIn() {
  set(ending_, true);
  ended_.notify_one();
  thread_.join();
}

Result<> StandIn::during(const std::function<Result<>()>& slow) {
  set(on_duty_, true);
  Result<> result = slow();
  set(on_duty_, false);
  return result;
}

void StandIn::run(Host& host) {
  sigset_t all;  // Signals are for the other thread, whose waits they must end.
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::unique_lock lock{mutex_};
  while (!ended_.wait_for(lock, kInterval, [this] { return ending_; })) {
    if (on_duty_) host::Access::core(host)->service();
  }
}

void StandIn::set(bool& flag, bool value) {
  const std::lock_guard lock{mutex_};
  flag = value;
}

}  // namespace fpgacm::cli
