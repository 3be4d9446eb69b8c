#include "cli/signals.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <vector>

#include "os/sleep.hpp"
#include "os/waker.hpp"

namespace fpgacm::cli {
namespace {

std::atomic<bool> requested = false;
std::atomic<Host*> host_to_wake = nullptr;
const os::Waker* port_waker = nullptr;
bool ports_released = false;

void set_handler(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;  // Without SA_RESTART, so that it ends a wait.
  sigaction(number, &action, nullptr);
}

bool is_ignored(int number) {
  struct sigaction action {};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

// timeout(1) signals its child and then its whole group, so one request can arrive twice.
constexpr Duration kEcho = std::chrono::milliseconds{500};
std::atomic<Time> first_signal_at{};

void on_stop(int number) {
  const Time now = os::steady_now();
  if (!requested) {
    first_signal_at = now;
  } else if (now - first_signal_at.load() > kEcho) {
    set_handler(number, SIG_DFL);
    raise(number);
  }
  requested = true;
  if (Host* host = host_to_wake) host->wake();
  port_waker->wake();
}

}  // namespace

void handle_signals() {
  set_handler(SIGPIPE, SIG_IGN);
  set_handler(SIGXFSZ, SIG_IGN);
  set_handler(SIGCHLD, SIG_DFL);  // If our parent left it ignored, a child's status would be lost.
  static const os::Waker kWaker;
  port_waker = &kWaker;
  set_handler(SIGINT, on_stop);
  set_handler(SIGTERM, on_stop);
  if (!is_ignored(SIGHUP)) set_handler(SIGHUP, on_stop);  // As it is under nohup(1).
}

void die_on_stop() {
  set_handler(SIGINT, SIG_DFL);
  set_handler(SIGTERM, SIG_DFL);
}

bool stop_requested() { return requested; }

WakeOnStop::WakeOnStop(Host& host) {
  host_to_wake = &host;
  if (stop_requested()) host.wake();
}

WakeOnStop::~WakeOnStop() { host_to_wake = nullptr; }

void begin_shutdown(Host& host) {
  while (stop_requested() && host.wait(Milliseconds{1})) {
  }
}

void interrupt_on_stop(port::Transport& port) {
  port.sleep_with([](std::span<const int> descriptors, Time deadline) {
    if (ports_released) return os::wait_readable(descriptors, deadline);
    std::vector<int> all{port_waker->descriptor()};
    all.insert(all.end(), descriptors.begin(), descriptors.end());
    const os::Woken woken = os::wait_readable(all, deadline);
    return stop_requested() ? os::Woken::kSignal : woken;
  });
}

void release_ports() { ports_released = true; }

}  // namespace fpgacm::cli
