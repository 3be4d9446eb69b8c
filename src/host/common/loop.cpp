#include "host/common/loop.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "host/common/failures.hpp"
#include "os/threads.hpp"

namespace fpgacm::host {
namespace {

// Our thread steps in once the user's have been away for this long. That is well inside a peer's
// first resend, and a program that comes back sooner never pays for a switch of threads.
constexpr Duration kAbsence = std::chrono::milliseconds{2};

}  // namespace

Loop::Loop(Served& served, port::Transport& transport) : served_(served), transport_(transport) {
  transport_.sleep_with([this](std::span<const int> descriptors, Time deadline) {
    const Lock held = lock();
    const os::Woken woken = mutex_.watch(descriptors, deadline);
    signalled_ = woken == os::Woken::kSignal;
    return signalled_ ? os::Woken::kReadable : woken;
  });
}

Loop::~Loop() {
  if (!thread_.joinable()) return;
  {
    const Lock held = lock();
    ending_ = true;
  }
  thread_.join();
}

void Loop::wake() noexcept {
  mutex_.wake();
  events_.notify(os::EventCount::kAll);
}

bool Loop::answer_wake(std::uint32_t answered) {
  const std::uint32_t wakes = mutex_.wakes();
  if (wakes != answered) wakes_answered_ = wakes;
  return wakes != answered;
}

void Loop::service() {
  if (is_inherited()) return;
  ++services_;
  served_.do_what_is_due();
}

bool Loop::run_until(const std::function<bool()>& done, Time deadline, OnSignal on_signal) {
  const Lock held = lock();
  if (is_inherited()) return false;
  const std::uint32_t answered = wakes_answered_;
  service();
  mutex_.notify();  // The caller has started something that a watcher does not know of.
  while (!done()) {
    if (transport_.now() >= deadline || port_is_gone() || answer_wake(answered)) return false;
    if (mutex_.has_watcher()) {
      mutex_.follow(deadline);
      continue;
    }
    if (!sleep(deadline)) return false;
    const bool interrupted = signalled_ && on_signal == OnSignal::kReturn;
    service();
    if (interrupted) return done();
  }
  return true;
}

/// False if nothing can ever happen again.
bool Loop::sleep(Time deadline) {
  signalled_ = false;
  const std::uint64_t slept_before = mutex_.watches();
  if (!transport_.wait(std::min(deadline, served_.next_deadline()), served_.own_descriptors())) {
    return false;
  }
  // A transport with packets in hand does not sleep, and the other threads still need the lock.
  if (mutex_.watches() == slept_before) mutex_.yield();
  return true;
}

// A recording that failed is unhealthy too, but its port still has something to wait on.
bool Loop::port_is_gone() const { return transport_.descriptor() < 0 && !transport_.health(); }

Error Loop::interruption() const {
  if (is_inherited()) return inherited_host();
  return port_is_gone() ? transport_.health().error() : interrupted_wait();
}

bool Loop::take_wake_for_user() {
  mutex_.clear();
  const std::uint32_t wakes = mutex_.wakes();
  return std::exchange(wakes_shown_, wakes) != wakes;
}

void Loop::start_thread() {
  if (!thread_.joinable()) thread_ = os::start_thread([this] { serve_in_background(); });
}

void Loop::serve_in_background() {
  const Lock held = lock();
  while (!ending_ && !port_is_gone()) {
    std::uint64_t seen = services_;
    if (mutex_.has_watcher()) mutex_.follow(kNever);
    mutex_.rest(kAbsence);
    while (!ending_ && services_ == seen && !mutex_.has_watcher() && !port_is_gone()) {
      service();
      seen = services_;
      if (!sleep(kNever)) break;  // To rest: spinning here would keep the lock for good.
    }
  }
}

}  // namespace fpgacm::host
