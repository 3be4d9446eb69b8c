#include "cli/reports/timing.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

using os::steady_now;

// Well inside the 512 MADs that Linux can receive at once, so that a burst loses none.
constexpr std::size_t kInFlight = 64;
constexpr std::chrono::seconds kGrace{1};
constexpr Milliseconds kLookInterval{100};

struct Step {
  /// Counts one connection's part, which ends now.
  void note(Time since) {
    const Time now = os::steady_now();
    longest = std::max(longest, now - since);
    shortest = std::min(shortest, now - since);
    total = now - start;
  }

  std::string_view name;
  Time start = os::steady_now();
  Duration total{};
  Duration longest{};
  Duration shortest = Duration::max();
};

class Run {
 public:
  Run(Host& host, const TimedRun& plan) : host_(host), plan_(plan) {}

  Result<std::deque<Step>> all_steps() {
    resolve();
    if (!plan_.options.qp.handshake_only) create_queue_pairs();
    connect();
    disconnect();
    destroy();
    if (!failure_) return steps_;
    failure_->cause = fmt::format("with {} of {} connections made: {}", established_, plan_.count,
                                  failure_->cause);
    return *failure_;
  }

 private:
  using Start = std::function<std::optional<ConnectionId>(std::size_t)>;

  Step& begin(std::string_view name) { return steps_.emplace_back(Step{name}); }

  // Once: the connections find the path in the Host's cache, which goes by the service too.
  void resolve() {
    Step& step = begin("resolve path");
    host::Core& core = *host::Access::core(host_);
    const auto path = host::await_resolver<Path>(core, [&](const auto& done) {
      return core.resolver().resolve(plan_.peer, plan_.options.path,
                                     core.deadline_after(plan_.options.timeout), done,
                                     plan_.service);
    });
    if (!path) failure_ = path.error();
    step.note(step.start);
  }

  void create_queue_pairs() {
    Step& step = begin("create qp");
    while (may_go_on() && queue_pairs_.size() < plan_.count) {
      const Time start = os::steady_now();
      auto qp =
          host_.create_qp({.type = plan_.options.qp_type, .send_depth = 0, .receive_depth = 0});
      if (!qp) return fail(qp.error());
      queue_pairs_.push_back(std::move(*qp));
      step.note(start);
    }
  }

  void connect() {
    ConnectOptions options = plan_.options;
    overlap(begin("connect"), plan_.count, [&](std::size_t i) -> std::optional<ConnectionId> {
      if (!may_go_on()) return std::nullopt;
      if (!queue_pairs_.empty()) options.qp.queue_pair = queue_pairs_[i];
      auto connection = host_.start_connect(plan_.peer, plan_.service, options);
      if (connection) return connections_.emplace_back(std::move(*connection)).id();
      fail(connection.error());
      return std::nullopt;
    });
  }

  void disconnect() {
    leave_at_ = kNever;
    overlap(begin("disconnect"), connections_.size(), [&](std::size_t i) {
      Connection& connection = connections_[i];
      // A peer that has gone would cost each one its whole wait. `destroy` still sends the DREQs.
      const bool awaited = !peer_is_silent_ && connection.state() != Connection::State::kClosed;
      if (awaited) connection.start_disconnect(plan_.options.timeout);
      return awaited ? std::optional{connection.id()} : std::nullopt;
    });
  }

  void destroy() {
    Step& step = begin("destroy");
    while (!connections_.empty()) {
      const Time start = os::steady_now();
      connections_.pop_back();
      if (!queue_pairs_.empty()) queue_pairs_.pop_back();
      step.note(start);
    }
  }

  // Keeps `kInFlight` going, each until its next event. `start` gives nothing for one that it
  // skips.
  void overlap(Step& step, std::size_t count, const Start& start) {
    std::unordered_map<ConnectionId, Time> in_flight;
    for (std::size_t next = 0; next < count || !in_flight.empty();) {
      if (must_leave_step()) return;
      if (next < count && in_flight.size() < kInFlight) {
        const Time now = os::steady_now();
        if (const auto id = start(next++)) in_flight.emplace(*id, now);
      } else if (const auto event = host_.wait(kLookInterval)) {
        const auto started = in_flight.extract(event->connection);
        if (started) step.note(started.mapped());
        judge(*event, !started.empty());
      } else if (const auto sound = host_.health(); !sound) {
        return fail(sound.error());
      }
    }
  }

  void judge(const Event& event, bool awaited) {
    if (event.kind == Event::Kind::kEstablished) ++established_;
    if (event.error) {
      peer_is_silent_ |=
          event.kind == Event::Kind::kDisconnected && event.error->code == ErrorCode::kTimedOut;
      fail(*event.error);
    } else if (!awaited) {
      fail({ErrorCode::kDisconnected, "the peer closed a connection by itself"});
    }
  }

  // After a signal, the handshakes under way and then the disconnects each get a moment to end.
  bool must_leave_step() {
    if (!stop_requested()) return false;
    fail({ErrorCode::kCancelled, "interrupted"});
    leave_at_ = std::min(leave_at_, os::steady_now() + kGrace);
    return os::steady_now() >= leave_at_;
  }

  bool may_go_on() {
    if (stop_requested()) fail({ErrorCode::kCancelled, "interrupted"});
    return !failure_;
  }

  void fail(Error error) {
    if (!failure_) failure_ = std::move(error);
  }

  Host& host_;
  const TimedRun& plan_;
  std::deque<Step> steps_;
  std::vector<QueuePair> queue_pairs_;
  std::vector<Connection> connections_;
  std::size_t established_ = 0;
  std::optional<Error> failure_;  // The first.
  Time leave_at_ = kNever;
  bool peer_is_silent_ = false;
};

void report(const std::deque<Step>& steps, std::size_t count, Output& output) {
  const auto us = [](Duration length) { return static_cast<double>(length.count()) / 1e3; };
  const auto each = [&](Duration length) { return us(length) / static_cast<double>(count); };
  std::string words = fmt::format("{:<13}{:>12}{:>12}{:>12}{:>12}\n", "step", "total ms", "max ms",
                                  "min us", "us / conn");
  std::vector<text::Json> rows;
  Duration total{};
  for (const Step& step : steps) {
    total += step.total;
    words +=
        fmt::format("{:<13}{:>12.2f}{:>12.2f}{:>12.2f}{:>12.2f}\n", step.name, us(step.total) / 1e3,
                    us(step.longest) / 1e3, us(step.shortest), each(step.total));
    rows.push_back(text::Json{}
                       .add("name", step.name)
                       .add("total_ns", step.total.count())
                       .add("max_ns", step.longest.count())
                       .add("min_ns", step.shortest.count()));
  }
  words += fmt::format("{} set up and torn down in {}: {:.0f} a second", count,
                       text::duration(total), 1e6 / each(total));
  output.result(
      event("timing").add("connections", count).add("total_ns", total.count()).add("steps", rows),
      words);
}

}  // namespace

Result<> time_connections(Host& host, const TimedRun& run, Output& output) {
  const auto steps = Run{host, run}.all_steps();
  if (!steps) return steps.error();
  report(*steps, run.count, output);
  return host.health();
}

}  // namespace fpgacm::cli
