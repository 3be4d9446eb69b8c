// The steps of a connection's normal life, which scenarios are made of.
#include <algorithm>
#include <utility>

#include "tools/check/prober.hpp"

namespace fpgacm::check {
namespace {

constexpr int kFarewells = 3;
constexpr int kMostFreshStarts = 4;
constexpr std::size_t kMostLeftovers = 4;
// An MRA can ask for hours.
constexpr Duration kLongestGrace = std::chrono::seconds{20};

bool says_full(const mad::Mad& mad) {
  if (attribute_of(mad) != mad::CmAttribute::kRej) return false;
  const RejectReason reason = mad::decode_cm<mad::Rej>(mad).reason;
  return reason == RejectReason::kNoQp || reason == RejectReason::kNoResources;
}

}  // namespace

void Prober::send_req(Call& call) {
  mad::Mad mad = mad_of(call, call.req);
  if (call.tamper) call.tamper(mad);
  for (int copy = 0; copy < call.copies; ++copy) send_mad(call, mad);
}

// A device may be deaf for a moment, as just after a disconnect, and no host minds that.
std::optional<mad::Mad> Prober::ask_once(Call& call, Duration wait) {
  call.asked_at = now();
  call.lag.reset();
  const Time deadline = now() + wait;
  // The end of an earlier connection is no answer.
  const auto is_unanswered = [&] {
    return last_heard_.empty() || last_heard_.starts_with(mad::Dreq::kName) ||
           last_heard_.starts_with(mad::Drep::kName);
  };
  do {
    send_req(call);
    if (auto answer = next(call, std::min(resend_time(), deadline - now()))) return answer;
  } while (now() + beat() < deadline && call.time_wanted == Duration{} && is_unanswered());
  return next(call,
              std::max(deadline - now(), Duration{}) + std::min(call.time_wanted, kLongestGrace));
}

void Prober::rename(Call& call) {
  call.req.local_comm_id = random_.comm_id();
  ++call.tid;
}

void Prober::renew(Call& call) {
  settle(call, beat());
  if (!call.rep) rename(call);
}

std::optional<mad::Mad> Prober::ask(Call& call, Duration wait) {
  // While it holds none of ours, a device has no lasting reason to be full.
  const bool holds_ours = std::ranges::any_of(calls_, &Call::open);
  const Time give_up = now() + (holds_ours ? quiet_time() : patience());
  for (;;) {
    // One scenario names twice the usual CM timeout, and so may double a TimeWait.
    auto answer = ask_once(call, wait + known_.deafness * 5 / 2);
    if (!answer || !says_full(*answer) || now() >= give_up) return answer;
    // A second copy of the REQ may have got in.
    if (auto rep = await(call, mad::CmAttribute::kRep, beat())) return rep;
    rename(call);
  }
}

std::optional<mad::Rej> Prober::knock(Call& call) {
  // A device that is full may take a second to make sure of it.
  const auto answer = ask(call, patience() + std::chrono::seconds{1});
  if (answer && attribute_of(*answer) == mad::CmAttribute::kRej)
    return mad::decode_cm<mad::Rej>(*answer);
  require(answer && attribute_of(*answer) == mad::CmAttribute::kRep, last_heard(),
          "a REP or a REJ");
  return std::nullopt;
}

mad::Rep Prober::request(Call& call) {
  if (knock(call)) judge(Grade::kFail, last_heard(), "a REP");
  return *call.rep;
}

Call& Prober::establish(Call& call) {
  // What a scenario has done since the REP we cannot do again. Then the runner starts it anew.
  for (int starts = call.rep && !call.is_for_data ? 1 : kMostFreshStarts; starts > 0; --starts) {
    if (call.was_told_to_go && call.confirmed) {
      if (call.open) send(call, call.drep());
      call = {.req = call.req,
              .tid = call.tid,
              .tamper = call.tamper,
              .answers_dreq = call.answers_dreq};
      rename(call);
      has_had_unasked_dreq_ = false;
    }
    if (!call.rep) request(call);
    send(call, call.rtu());
    call.confirmed = true;
    if (!known_.ends_unasked || stays(call)) return call;
  }
  throw Verdict{.grade = Grade::kNotApplicable,
                .got = "it ends each connection that this needs: see stays-connected",
                .cause = std::string{kUnaskedDreq}};
}

void Prober::disconnect(Call& call) {
  std::optional<mad::Drep> drep;
  for (const Time deadline = now() + patience(); !drep && now() < deadline;) {
    send(call, call.dreq());
    drep = await<mad::Drep>(call, resend_time());
  }
  hold_to({"wrong_comm_id", "swapped_comm_ids"});
  if (!drep) {
    const bool is_spoilt = !last_heard_.empty() && !heard_fault_.empty();
    blame(is_spoilt ? heard_fault_ : "dreq_unanswered", Grade::kFail, last_heard(), "DREP");
  }
  call.open = false;
}

void Prober::say_farewell(Call& call, Duration wait) {
  call.answers_dreq = true;
  const Time deadline = now() + (known_.lacks_drep() ? beat() : wait);
  while (call.open && now() < deadline) {
    // The plainest way, which even a faulty device is likely to know.
    if (!std::exchange(call.confirmed, true)) send(call, call.rtu());
    send(call, call.dreq());
    if (await<mad::Drep>(call, beat())) call.open = false;
  }
  if (!std::exchange(call.open, false)) return;
  known_.has_ignored_dreq = true;
  if (known_.leftovers.size() == kMostLeftovers) known_.leftovers.pop_back();
  known_.leftovers.push_front(call.req);
}

void Prober::hang_up(Call& call) {
  say_farewell(call, patience());
  if (known_.holds_on) evict_leftovers();
}

bool Prober::evict_leftovers() {
  const std::uint64_t signs = signs_of_staleness_;
  for (const mad::Req& old : std::exchange(known_.leftovers, {})) {
    Call& reborn = call();
    reborn.req.local_qpn = old.local_qpn;
    reborn.req.local_ca_guid = old.local_ca_guid;
    ask_once(reborn, beat());
    if (!reborn.rep) settle(reborn, beat());  // For its DREQ.
    if (std::exchange(reborn.open, false))
      send(reborn, reborn.rep ? reborn.rej(mad::Rejected::kRep) : reborn.cancel());
  }
  return signs_of_staleness_ != signs;
}

void Prober::close_all() {
  Duration wait = kFarewells * beat();
  for (Call& call : calls_) {
    call.answers_dreq = true;
    if (call.open && !call.rep) {
      send(call, call.cancel());
      call.open = false;
    }
    const Time start = now();
    say_farewell(call, wait);
    // A device that has fallen silent must not cost that long for each of many connections.
    if (now() - start >= wait) wait = beat();
  }
  if (known_.holds_on) evict_leftovers();
}

}  // namespace fpgacm::check
