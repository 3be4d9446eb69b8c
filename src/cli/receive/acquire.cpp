#include "cli/receive/acquire.hpp"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "cli/receive/board_setup.hpp"
#include "cli/receive/metrics.hpp"
#include "cli/receive/progress.hpp"
#include "cli/signals.hpp"
#include "os/sleep.hpp"
#include "os/threads.hpp"
#include "os/waker.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

/// A signal that comes just ahead of a sleep, or of a write to a pipe, does not end it. So the main
/// thread looks, and interrupts, again after this long.
constexpr Duration kSignalLook = std::chrono::milliseconds{100};

/// One board. Each has a thread, so a file that stalls holds up no other.
struct Job {
  Job(const Acquisition& run, const Peer& peer, std::uint64_t number)
      : report(run, number), board(run, peer) {}

  Result<> prepare(const Acquisition& run, const Peer& peer) {
    RecordOptions options = run.options;
    options.on_event = [this](const RecorderEvent& news) { report.tell(*recorder, news); };
    board.attach(options);
    auto created = Recorder::create(run.host, peer, std::move(options));
    if (!created) return created.error();
    recorder = std::move(*created);
    return {};
  }

  void record() {
    outcome = recorder->run();
    const Result<> torn_down = board.tear_down();
    if (outcome) {
      report.tell_success(*recorder);
      report.tell_goodbye(recorder->close());
      outcome = torn_down;
      if (!outcome) report.tell_failure(*recorder, outcome.error());
    } else {
      if (!torn_down) Output::note(words_of(torn_down.error()));
      report.tell_incomplete(*recorder);
      report.tell_failure(*recorder, outcome.error());
    }
  }

  StreamReport report;
  BoardSetup board;
  std::optional<Recorder> recorder;
  Result<> outcome;
  std::atomic<bool> is_done = false;
  std::thread thread;
};
using Jobs = std::deque<Job>;

void run_all(Jobs& jobs, Progress progress) {
  const os::Waker finished;
  for (Job& job : jobs) {
    job.thread = os::start_interruptible_thread([&] {
      job.record();
      job.is_done = true;
      finished.wake();
    });
  }
  while (!std::ranges::all_of(jobs, [](const Job& job) { return job.is_done.load(); })) {
    progress.show_if_due();
    for (Job& job : jobs) {
      if (!stop_requested() || job.is_done) continue;
      job.recorder->stop();
      os::interrupt(job.thread);
    }
    os::wait_readable(std::array{finished.descriptor()},
                      std::min(progress.next_due(), os::steady_now() + kSignalLook));
    finished.clear();
  }
  for (Job& job : jobs) job.thread.join();
  Output::status_lines({});
}

Result<> verdict_on(const Jobs& jobs) {
  const auto has_failed = [](const Job& job) { return !job.outcome; };
  const auto first = std::ranges::find_if(jobs, has_failed);
  if (first == jobs.end()) return {};
  Error error = first->outcome.error();
  if (jobs.size() > 1) {
    error.cause = fmt::format("{} of {} streams failed, the first from {}, since {}",
                              std::ranges::count_if(jobs, has_failed), jobs.size(),
                              to_string(first->recorder->peer()), error.cause);
  }
  return error;
}

}  // namespace

Result<> acquire(const Acquisition& run, std::span<const Peer> peers) {
  Jobs jobs;
  std::vector<const Recorder*> recorders;
  for (const Peer& peer : peers) {
    Job& job = jobs.emplace_back(run, peer, jobs.size() + 1);
    if (auto prepared = job.prepare(run, peer); !prepared) return prepared;
    recorders.push_back(&*job.recorder);
  }
  MetricsFile metrics{run.flags.metrics, recorders};
  if (auto started = metrics.start(); !started) return started;
  sd_notify(0, "READY=1");  // With no board yet: one that is late must not fail the unit.
  run_all(jobs, Progress{run.output, recorders});
  const Result<> verdict = verdict_on(jobs);
  return verdict ? run.host.health() : verdict;
}

}  // namespace fpgacm::cli
