#include "cli/timed_run.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "cli/idle_qps.hpp"
#include "cli/reports/timing.hpp"
#include "cli/signals.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

using os::steady_now;

// Well inside the 512 MADs that Linux can receive at once, so that a burst loses none.
constexpr std::size_t kInFlight = 64;
constexpr std::chrono::seconds kGrace{1};
constexpr Milliseconds kLookInterval{100};

class Run {
 public:
  Run(Host& host, const TimedRun& plan) : host_(host), plan_(plan) {}

  Result<std::deque<Step>> all_steps() {
    start_up();
    if (plan_.reuse && !failure_) round(/*keeps_qps=*/true);
    const bool is_second_round = plan_.reuse && !failure_;
    if (!failure_) round(plan_.reuse);
    if (!failure_) return steps_;
    if (is_second_round && failure_->rejection)
      failure_->next_step =
          "The first round may be in TimeWait: let the peer hold twice --count connections";
    failure_->cause = fmt::format("with {} of {} connections made: {}", established_, plan_.count,
                                  failure_->cause);
    return *failure_;
  }

 private:
  using Start = std::function<std::optional<ConnectionId>()>;

  // A program does this once, however many connections it makes, so no step includes it.
  void start_up() {
    const bool with_queue_pairs = !plan_.options.qp.handshake_only;
    if (const auto prepared = host_.prepare(with_queue_pairs); !prepared) fail(prepared.error());
  }

  void round(bool keeps_qps) {
    steps_.clear();
    established_ = 0;
    resolve();
    connect();
    disconnect(keeps_qps);
  }

  Step& begin(std::string_view name) { return steps_.emplace_back(Step{name}); }

  // Once: the connections find the path in the Host's cache, which goes by the service too.
  void resolve() {
    Step& step = begin("resolve path");
    const Time start = steady_now();
    const auto path =
        host_.resolve(plan_.peer, plan_.options.path, plan_.options.timeout, plan_.service);
    if (!path) fail(path.error());
    step.total = step.note(start);
  }

  // Each queue pair is made just before its REQ, while the peer works on the earlier ones.
  void connect() {
    Step* making = nullptr;
    if (!plan_.options.qp.handshake_only)
      making = &begin(qps_.has_spares() ? "reset qp" : "create qp");
    Step& step = begin("connect");
    const Time start = steady_now();
    overlap(step, plan_.count, [&] { return may_go_on() ? connect_one(making) : std::nullopt; });
    step.total = steady_now() - start - (making != nullptr ? making->total : Duration{});
  }

  std::optional<ConnectionId> connect_one(Step* making) {
    ConnectOptions options = plan_.options;
    if (making != nullptr) {
      const Time start = steady_now();
      auto qp = qps_.take(host_, options.qp_type);
      making->total += making->note(start);
      if (!qp) return give_up(qp.error());
      options.qp.queue_pair = std::move(*qp);
    }
    started_at_ = steady_now();
    auto connection = host_.start_connect(plan_.peer, plan_.service, options);
    if (!connection) return give_up(connection.error());
    const ConnectionId id = connection->id();
    connections_.emplace(id, std::move(*connection));
    return id;
  }

  // Each is destroyed once its DREP has come, while the peer works on the later ones.
  void disconnect(bool keeps_qps) {
    leave_at_ = kNever;
    Step& step = begin("disconnect");
    Step& destroying = begin("destroy");
    const auto destroy = [&](ConnectionId id) {
      const Time start = steady_now();
      if (keeps_qps) qps_.keep(connections_.at(id));
      connections_.erase(id);
      destroying.total += destroying.note(start);
    };
    const Time start = steady_now();
    auto next = connections_.begin();
    overlap(
        step, connections_.size(), [&] { return disconnect_one(next++->second); }, destroy);
    while (!connections_.empty()) destroy(connections_.begin()->first);
    step.total = steady_now() - start - destroying.total;
  }

  // A peer that has gone would cost each one its whole wait. Destroying them still sends the DREQs.
  std::optional<ConnectionId> disconnect_one(Connection& connection) {
    if (peer_is_silent_ || connection.state() == Connection::State::kClosed) return std::nullopt;
    started_at_ = steady_now();
    connection.start_disconnect(plan_.options.timeout);
    return connection.id();
  }

  // Keeps `kInFlight` going, each until its next event. `start` gives nothing for one that it
  // skips.
  void overlap(Step& step, std::size_t count, const Start& start,
               const std::function<void(ConnectionId)>& then = {}) {
    std::unordered_map<ConnectionId, Time> in_flight;
    for (std::size_t next = 0; next < count || !in_flight.empty();) {
      if (must_leave_step()) return;
      if (next < count && in_flight.size() < kInFlight) {
        ++next;
        if (const auto id = start()) in_flight.emplace(*id, started_at_);
      } else if (const auto event = host_.wait(kLookInterval)) {
        const auto started = in_flight.extract(event->connection);
        if (started) step.note(started.mapped());
        judge(*event, !started.empty());
        if (started && then) then(event->connection);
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

  std::nullopt_t give_up(Error error) {
    fail(std::move(error));
    return std::nullopt;
  }

  Host& host_;
  const TimedRun& plan_;
  std::deque<Step> steps_;
  IdleQps qps_;
  std::map<ConnectionId, Connection> connections_;
  Time started_at_{};  // Of the latest handshake or disconnect.
  std::size_t established_ = 0;
  std::optional<Error> failure_;  // The first.
  Time leave_at_ = kNever;
  bool peer_is_silent_ = false;
};

bool lacks_service(const Error& error) {
  return error.rejection && error.rejection->reason == RejectReason::kInvalidServiceId;
}

// One service is chosen for all, so that no connection's time includes a refusal.
Result<std::deque<Step>> run_on_a_known_service(Host& host, TimedRun plan) {
  if (plan.service != kAutoService) return Run{host, plan}.all_steps();
  const std::vector<ServiceId> services = host.auto_services(plan.peer, plan.options);
  plan.service = services.front();
  auto first = Run{host, plan}.all_steps();
  if (first || services.size() == 1 || !lacks_service(first.error())) return first;
  plan.service = services.back();
  auto second = Run{host, plan}.all_steps();
  const bool adds_nothing =
      !second && (lacks_service(second.error()) || second.error().code == ErrorCode::kUnsupported);
  return adds_nothing ? first : second;
}

}  // namespace

Result<> time_connections(Host& host, const TimedRun& run, Output& output) {
  const auto steps = run_on_a_known_service(host, run);
  if (!steps) return steps.error();
  report_timing(*steps, run.count, output);
  return host.health();
}

}  // namespace fpgacm::cli
