#include "tools/check/runner.hpp"

#include <algorithm>

#include "host/common/failures.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::check {
namespace {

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

// What a scenario has left behind in the device must not fail the next one.
void await_free_slot(Prober& host) {
  const Time give_up = host.now() + 3 * host.patience();
  for (Call& call = host.call();; host.renew(call)) {
    const mad::Mad answer = must_answer(host, call);
    if (attribute_of(answer) != mad::CmAttribute::kRej) return;
    if (host.now() < give_up) continue;
    throw Abort{text::rejection_error(to_string(host.target().path.remote_gid),
                                      text::rejection_of(mad::decode_cm<mad::Rej>(answer)))};
  }
}

class Runner {
 public:
  Runner(port::Transport& port, const Target& target, const RunOptions& options)
      : port_(port), target_(target), options_(options), random_(options.seed) {}

  // A peer that is not there at all should be one error, and not a failure of every scenario.
  void meet() {
    target_.beat = measure_beat();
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
      Prober host{port_, target_, random_};
      play(host, options_, [&](Prober&) {
        Call& call = host.call();
        variety_.*part = host.ask(call, host.patience()).has_value();
        // Its REP may have gone astray, and only that tells us what to close.
        host.vary({});
        if (!(variety_.*part)) host.ask(call, host.patience());
      });
    }
  }

  void examine(const Scenario& scenario) {
    port_.vary(variety_);
    Prober host{port_, target_, random_};
    const Time start = port_.now();
    const Verdict verdict = play(host, options_, scenario.run);
    options_.on_report({scenario, verdict, port_.now() - start, host.log()});
    if (verdict.grade != Grade::kPass) make_sure_it_survived(scenario);
  }

 private:
  std::uint8_t measure_beat() {
    Prober host{port_, target_, random_};
    Duration lag{};
    play(host, options_, [&](Prober&) { lag = greet(host, target_); });
    return std::max(kQuickestBeat, mad::exponent_of(2 * lag));
  }

  void make_sure_it_survived(const Scenario& scenario) {
    Prober host{port_, target_, random_};
    try {
      play(host, options_, [&](Prober&) { await_free_slot(host); });
    } catch (Abort& abort) {
      Error& error = abort.error;
      if (error.code == ErrorCode::kTimedOut || error.code == ErrorCode::kRejected)
        error.cause =
            fmt::format("the device has stopped after {}: {}", scenario.name, error.cause);
      throw;
    }
  }

  port::Transport& port_;
  Target target_;
  const RunOptions& options_;
  mad::Random random_;
  port::Variety variety_;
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
