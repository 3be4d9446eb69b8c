// The steps of a connection's normal life, which scenarios are made of.
#include <algorithm>

#include "text/format.hpp"
#include "tools/check/prober.hpp"

namespace fpgacm::check {
namespace {

constexpr int kFarewells = 3;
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
  do {
    send_req(call);
    if (auto answer = next(call, std::min(resend_time(), deadline - now()))) return answer;
  } while (now() + beat() < deadline && call.time_wanted == Duration{} && last_heard_.empty());
  return next(call,
              std::max(deadline - now(), Duration{}) + std::min(call.time_wanted, kLongestGrace));
}

void Prober::renew(Call& call) {
  settle(call, beat());
  call.req.local_comm_id = random_.comm_id();
}

std::optional<mad::Mad> Prober::ask(Call& call, Duration wait) {
  // While it holds none of ours, a device has no lasting reason to be full.
  const bool holds_ours = std::ranges::any_of(calls_, &Call::open);
  const Time give_up = now() + (holds_ours ? quiet_time() : patience());
  for (;;) {
    auto answer = ask_once(call, wait);
    if (!answer || !says_full(*answer) || now() >= give_up) return answer;
    // A second copy of the REQ may have got in.
    if (auto rep = await(call, mad::CmAttribute::kRep, beat())) return rep;
    call.req.local_comm_id = random_.comm_id();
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
  if (!call.rep) request(call);
  send(call, call.rtu());
  call.confirmed = true;
  return call;
}

void Prober::disconnect(Call& call) {
  std::optional<mad::Drep> drep;
  for (const Time deadline = now() + patience(); !drep && now() < deadline;) {
    send(call, call.dreq());
    drep = await<mad::Drep>(call, resend_time());
  }
  require(drep.has_value(), last_heard(), "DREP");
  call.open = false;
  require(drep->local_comm_id == call.theirs(), last_heard(),
          fmt::format("local_comm_id={}", call.theirs()));
}

void Prober::close_all() {
  int farewells = kFarewells;
  for (Call& call : calls_) {
    call.answers_dreq = true;
    if (call.open && !call.rep) send(call, call.cancel());
    for (int attempt = 0; attempt < farewells && call.open && call.rep; ++attempt) {
      // The plainest way, which even a faulty device is likely to know.
      if (!call.confirmed) establish(call);
      send(call, call.dreq());
      if (await<mad::Drep>(call, beat())) call.open = false;
    }
    // A device that has fallen silent must not cost that long for each of many connections.
    if (call.open && call.rep) farewells = 1;
    call.open = false;
  }
}

}  // namespace fpgacm::check
