#include "cli/signals.hpp"

#include <csignal>
#include <ctime>

namespace fpgacm::cli {
namespace {

constexpr timespec kNudgeInterval{.tv_sec = 0, .tv_nsec = 20'000'000};

volatile std::sig_atomic_t requested = 0;
timer_t nudge_timer{};

void set_handler(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;  // Without SA_RESTART, so that it ends a wait.
  sigaction(number, &action, nullptr);
}

bool is_ignored(int number) {
  struct sigaction action {};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void nudge_every(timespec interval) {
  const itimerspec setting{.it_interval = interval, .it_value = interval};
  timer_settime(nudge_timer, 0, &setting, nullptr);
}

// A signal that lands just ahead of poll(2) would not wake it, and the waits are the library's,
// not ours to turn into ppoll. So a timer goes on raising SIGALRM until the program has noticed.
void on_stop(int /*number*/) {
  requested = 1;
  set_handler(SIGINT, SIG_DFL);
  set_handler(SIGTERM, SIG_DFL);
  nudge_every(kNudgeInterval);
}

}  // namespace

void handle_signals() {
  set_handler(SIGPIPE, SIG_IGN);
  set_handler(SIGXFSZ, SIG_IGN);
  set_handler(SIGALRM, [](int) {});
  sigevent alarm{};
  alarm.sigev_notify = SIGEV_SIGNAL;
  alarm.sigev_signo = SIGALRM;
  timer_create(CLOCK_MONOTONIC, &alarm, &nudge_timer);
  set_handler(SIGINT, on_stop);
  set_handler(SIGTERM, on_stop);
  if (!is_ignored(SIGHUP)) set_handler(SIGHUP, on_stop);  // As it is under nohup(1).
}

bool stop_requested() { return requested != 0; }

void begin_shutdown() { nudge_every({}); }

}  // namespace fpgacm::cli
