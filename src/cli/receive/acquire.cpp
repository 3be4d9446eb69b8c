#include "cli/receive/acquire.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <utility>
#include <vector>

#include "cli/reports/report.hpp"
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

struct Job {
  explicit Job(const Acquisition& run, std::uint64_t number, const Peer& peer,
               Destination destination, Stream stream)
      : saver(run, number, peer, std::move(destination), std::move(stream)) {}

  Saver saver;
  Result<> outcome;
  std::atomic<bool> is_done = false;
  std::thread thread;
};
using Jobs = std::deque<Job>;

Result<std::vector<Destination>> open_destinations(const Acquisition& run,
                                                   std::span<const Peer> peers) {
  std::vector<Destination> all;
  for (const Peer& peer : peers) {
    if (std::ranges::count(peers, peer) > 1) {
      return text::invalid_argument(fmt::format("{} is named twice", to_string(peer)));
    }
    const std::string path = run.flags.file_for(peer);
    auto opened = path.empty()
                      ? Destination{}
                      : Destination::open(path, run.flags.overwrite, run.options.connect.timeout);
    if (!opened) return opened.error();
    all.push_back(std::move(*opened));
  }
  return all;
}

void show_progress(Progress& progress, const Jobs& jobs) {
  const Time now = os::steady_now();
  if (now < progress.next_due()) return;
  std::vector<Progress::Row> rows;
  for (const Job& job : jobs) {
    if (const auto row = job.saver.progress()) rows.push_back(*row);
  }
  progress.show(now, rows);
}

void run_all(Output& output, Jobs& jobs) {
  const os::Waker finished;
  for (Job& job : jobs) {
    job.thread = os::start_interruptible_thread([&] {
      job.outcome = job.saver.run();
      job.is_done = true;
      finished.wake();
    });
  }
  Progress progress{output};
  while (!std::ranges::all_of(jobs, [](const Job& job) { return job.is_done.load(); })) {
    show_progress(progress, jobs);
    for (Job& job : jobs) {
      if (!stop_requested() || job.is_done) continue;
      job.saver.stop();
      os::interrupt(job.thread);
    }
    os::wait_readable(std::array{finished.descriptor()},
                      std::min(progress.next_due(), os::steady_now() + kSignalLook));
    finished.clear();
  }
  for (Job& job : jobs) job.thread.join();
  Output::status_line({});
}

}  // namespace

Result<> acquire(const Acquisition& run, std::span<const Peer> peers) {
  auto destinations = open_destinations(run, peers);
  if (!destinations) return destinations.error();
  Jobs jobs;
  std::vector<Error> failures;
  for (std::size_t i = 0; i < peers.size(); ++i) {
    auto stream = run.host.start_receive(peers[i], run.options);
    if (stream) {
      jobs.emplace_back(run, i + 1, peers[i], std::move((*destinations)[i]), std::move(*stream));
      continue;
    }
    failures.push_back(stream.error());
    if (run.several) report_failed(run.output, i + 1, stream.error());
  }
  run_all(run.output, jobs);
  for (const Job& job : jobs) {
    if (!job.outcome) failures.push_back(job.outcome.error());
  }
  if (failures.empty()) return run.host.health();
  if (!run.several) return failures.front();
  Error& first = failures.front();
  first.cause = fmt::format("{} of {} streams failed, the first since {}", failures.size(),
                            peers.size(), first.cause);
  return first;
}

}  // namespace fpgacm::cli
