#include "tools/check/runner.hpp"

#include <algorithm>
#include <utility>

#include "host/common/failures.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"
#include "text/reject_text.hpp"
#include "tools/check/recovery.hpp"

namespace fpgacm::check {
namespace {

constexpr int kMostRuns = 3;
// For one run, of which others may be spoilt by a fault that is not the scenario's.
constexpr int kMostAttempts = 8;
constexpr int kMostInquiries = 3;

// Runs a script, and closes what it opened however it ends.
template <class Script>
Verdict play(Prober& host, const RunOptions& options, Script script) {
  Verdict verdict;
  try {
    try {
      script(host);
    } catch (const Verdict& thrown) {
      verdict = thrown;
    }
    host.vary({});  // The plainest way, which even a faulty device is likely to bear.
    host.tag_with(0);
    host.close_all();
  } catch (const Abort&) {
    if (options.before_closing) options.before_closing();
    host.close_all();
    throw;
  }
  return verdict;
}

mad::Mad must_answer(Prober& host, Call& call) {
  if (const auto answer = host.ask(call, host.patience())) return *answer;
  const Path& path = host.target().path;
  Error error = host::no_answer(to_string(path.remote_gid), path, host.patience());
  const judge::Findings dropped = host.drops();
  if (dropped.findings.empty() && host.last_heard() != "nothing")
    error.cause += "; it sent " + host.last_heard();
  throw Abort{port::blame_drops(error, dropped)};
}

// Changes the target so that the next REQ differs from this rejected one. False if nothing helps.
bool adapt(Target& target, mad::Req req, const mad::Rej& rej) {
  Path& path = target.path;
  if (rej.reason == RejectReason::kInvalidMtu && path.mtu != Mtu::k256) {
    path.mtu = static_cast<Mtu>(static_cast<unsigned>(path.mtu) - 1);
    return true;
  }
  if (rej.reason != RejectReason::kConsumer || target.wants_af_ib) return false;
  target.wants_af_ib = mad::rewrite_for_af_ib(target.service, path, req.private_data);
  return target.wants_af_ib;
}

// Gives the round trip of one accepted REQ, and adapts the target until there is one.
Duration greet(Prober& host, Target& target) {
  for (;;) {
    host.aim_at(target);
    Call& call = host.call();
    const mad::Mad answer = must_answer(host, call);
    if (attribute_of(answer) != mad::CmAttribute::kRej) return call.lag.value_or(Duration{});
    const auto rej = mad::decode_cm<mad::Rej>(answer);
    if (!adapt(target, call.req, rej))
      throw Abort{
          text::rejection_error(to_string(target.path.remote_gid), text::rejection_of(rej))};
  }
}

struct Attempt {
  Report report;
  bool had_rep = false;
  bool had_dreq = false;
  bool had_unasked_dreq = false;

  [[nodiscard]] Grade grade() const { return report.verdict.grade; }
};

class Runner {
 public:
  Runner(port::Transport& port, const Target& target, const RunOptions& options)
      : port_(port), target_(target), options_(options), random_(options.seed) {}

  // A peer that is not there at all should be one error, and not a failure of every scenario.
  void meet() {
    target_.beat = measure_beat();
    recover("its first connection");  // Which shows how long its TimeWait is.
    // A first answer may be slow for its own reasons: ARP, or slots to take back.
    if (target_.beat > kQuickestBeat) target_.beat = std::min(target_.beat, measure_beat());
  }

  // Every scenario varies what Linux varies. But a device that cannot bear one of those would then
  // fail them all, so that is left to the scenario which is meant for it.
  void settle_variety() {
    for (const auto part : {&port::Variety::source_port, &port::Variety::ip_identification}) {
      port::Variety wanted;
      wanted.*part = true;
      if (!(port_.vary(wanted).*part)) continue;
      Prober host{port_, target_, random_, known_};
      play(host, options_, [&](Prober&) {
        Call& call = host.call();
        variety_.*part = host.ask(call, host.patience()).has_value();
        // Its REP may have gone astray, and only that tells us what to close.
        host.vary({});
        if (!(variety_.*part)) host.ask(call, host.patience());
      });
    }
  }

  // A failure counts once it has come twice. One that has come once in three runs is a warning.
  void examine(const Scenario& scenario) {
    const Time start = port_.now();
    std::optional<Report> report;
    const auto tell = [&] {
      report->took = port_.now() - start;
      options_.on_report(*report);
    };
    try {
      run_fairly(scenario, report);
      while (report->failures == 1 && report->runs < kMostRuns) {
        std::optional<Report> again;
        run_fairly(scenario, again);
        ++report->runs;
        report->failures += again->failures;
      }
    } catch (const Abort&) {
      if (report) tell();
      throw;
    }
    if (report->failures > 0 && report->cause() == kUnaskedDreq) known_.ends_unasked = true;
    if (report->failures == 1) report->verdict.grade = Grade::kWarning;
    tell();
  }

 private:
  Attempt attempt(const Scenario& scenario) {
    port_.vary(variety_);
    Prober host{port_, target_, random_, known_};
    const Time start = port_.now();
    const Verdict verdict = play(host, options_, scenario.run);
    last_packets_ = host.log();
    const int failures = verdict.grade == Grade::kFail ? 1 : 0;
    return {{scenario, verdict, port_.now() - start, host.log(), 1, failures},
            host.has_had_rep(),
            host.has_had_dreq(),
            host.has_had_unasked_dreq()};
  }

  // `report` is set as soon as there is one, since the device may not survive the scenario.
  void run_fairly(const Scenario& scenario, std::optional<Report>& report) {
    for (int count = 0; count < kMostAttempts; ++count) {
      const Attempt outcome = attempt(scenario);
      report = outcome.report;
      if (outcome.grade() == Grade::kPass || !was_spoilt(outcome)) return;
    }
  }

  // If not, the device has been made ready for the next scenario.
  bool was_spoilt(const Attempt& outcome) {
    const Report& report = outcome.report;
    if (report.packets.empty()) return false;
    // The device has ended the connection, and another disconnect might bring its fault on again.
    if (known_.ends_unasked && (outcome.had_unasked_dreq || report.verdict.cause == kUnaskedDreq))
      return true;
    if (recover(report.scenario.name) != Recovery::kNothing && !outcome.had_rep) return true;
    const bool is_suspect =
        outcome.grade() == Grade::kNotApplicable ? outcome.had_unasked_dreq : outcome.had_dreq;
    return is_suspect && report.scenario.name != kStaysConnected.name && finds_unasked_dreq();
  }

  // Whether plain connections draw a DREQ too, so that the scenario was not its cause.
  bool finds_unasked_dreq() {
    if (known_.ends_unasked || inquiries_++ >= kMostInquiries) return false;
    const Attempt control = attempt(kStaysConnected);
    known_.ends_unasked = control.report.verdict.cause == kUnaskedDreq;
    if (known_.ends_unasked) options_.on_report(control.report);
    return known_.ends_unasked;
  }

  std::uint8_t measure_beat() {
    Prober host{port_, target_, random_, known_};
    Duration lag{};
    play(host, options_, [&](Prober&) { lag = greet(host, target_); });
    return std::max(kQuickestBeat, mad::exponent_of(2 * lag));
  }

  // What a scenario has left behind in the device must not fail the next one.
  Recovery recover(std::string_view after) {
    Prober host{port_, target_, random_, known_};
    Recovery recovery{};
    bool is_news = false;
    try {
      play(host, options_, [&](Prober&) {
        recovery = await_free_slot(host);
        is_news = recovery == Recovery::kOldQpn && !std::exchange(known_.holds_on, true);
      });
    } catch (Abort& abort) {
      Error& error = abort.error;
      if (error.code == ErrorCode::kTimedOut || error.code == ErrorCode::kRejected)
        error.cause = fmt::format("the device has stopped after {}: {}", after, error.cause);
      throw;
    }
    if (is_news) {
      last_packets_.insert(last_packets_.end(), host.log().begin(), host.log().end());
      options_.on_report({kFreesItsSlot, held_on(after), {}, last_packets_, 1, 1});
    }
    return recovery;
  }

  port::Transport& port_;
  Target target_;
  const RunOptions& options_;
  mad::Random random_;
  port::Variety variety_;
  Known known_;
  int inquiries_ = 0;
  std::vector<Logged> last_packets_;
};

}  // namespace

Result<> run(port::Transport& port, const Target& target, std::span<const Scenario> scenarios,
             const RunOptions& options) {
  Runner runner{port, target, options};
  try {
    runner.meet();
    runner.settle_variety();
    for (const Scenario& scenario : scenarios) runner.examine(scenario);
  } catch (const Abort& abort) {
    return abort.error;
  }
  return {};
}

}  // namespace fpgacm::check
