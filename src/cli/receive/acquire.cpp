#include "cli/receive/acquire.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <vector>

#include "cli/receive/stream_report.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

/// A handshake that succeeds does not wake `wait_any`, so until then we look this often.
constexpr Duration kHandshakeLook = std::chrono::milliseconds{10};

using Intakes = std::deque<Intake>;

Result<std::vector<Destination>> open_destinations(const Acquisition& run,
                                                   std::span<const Peer> peers) {
  const Milliseconds patience = run.options.connect.timeout;
  std::vector<Destination> all;
  for (const Peer& peer : peers) {
    if (std::ranges::count(peers, peer) > 1) {
      return text::invalid_argument(fmt::format("{} is named twice", to_string(peer)));
    }
    const std::string path = run.flags.file_for(peer);
    auto opened = path.empty() ? Destination{} : Destination::open(path, patience);
    if (!opened) return opened.error();
    all.push_back(std::move(*opened));
  }
  return all;
}

void show_progress(Progress& progress, Intakes& intakes) {
  const Time now = os::steady_now();
  if (now < progress.next_due()) return;
  std::vector<Progress::Row> rows;
  for (Intake& intake : intakes) {
    if (!intake.has_begun()) continue;
    rows.push_back({{intake.number(), intake.peer(), intake.saved()}, intake.stream().status()});
  }
  progress.show(now, rows);
}

/// False once every intake is over.
bool await_news(Host& host, Intakes& intakes, Time deadline) {
  const Time now = os::steady_now();
  std::vector<Stream*> streams;
  for (Intake& intake : intakes) {
    if (intake.outcome()) continue;
    streams.push_back(&intake.stream());
    deadline = std::min(
        {deadline, intake.next_deadline(), intake.has_begun() ? kNever : now + kHandshakeLook});
  }
  if (streams.empty()) return false;
  // It fails at the deadline or on a signal, and the caller looks for both.
  static_cast<void>(host.wait_any(streams, std::chrono::ceil<Milliseconds>(deadline - now)));
  return true;
}

void serve(const Acquisition& run, Intakes& intakes) {
  Progress progress{run.output};
  bool interrupted = false;
  while (await_news(run.host, intakes, progress.next_due())) {
    if (stop_requested() && !std::exchange(interrupted, true)) {
      for (Intake& intake : intakes) intake.interrupt();
    }
    for (Intake& intake : intakes) intake.advance();
    show_progress(progress, intakes);
  }
  Output::status_line({});
  begin_shutdown(run.host);
  for (Intake& intake : intakes) intake.close();
}

}  // namespace

Result<> acquire(const Acquisition& run, std::span<const Peer> peers) {
  auto destinations = open_destinations(run, peers);
  if (!destinations) return destinations.error();
  Intakes intakes;
  std::vector<Error> failures;
  for (std::size_t i = 0; i < peers.size(); ++i) {
    auto stream = run.host.start_receive(peers[i], run.options);
    if (stream) {
      intakes.emplace_back(run, i + 1, peers[i], std::move((*destinations)[i]), std::move(*stream));
      continue;
    }
    failures.push_back(stream.error());
    if (run.several) report_failed(run.output, i + 1, stream.error());
  }
  serve(run, intakes);
  for (const Intake& intake : intakes) {
    if (!*intake.outcome()) failures.push_back(intake.outcome()->error());
  }
  if (failures.empty()) return run.host.health();
  if (!run.several) return failures.front();
  Error& first = failures.front();
  first.cause = fmt::format("{} of {} streams failed, the first since {}", failures.size(),
                            peers.size(), first.cause);
  return first;
}

}  // namespace fpgacm::cli
