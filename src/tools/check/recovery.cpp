#include "tools/check/recovery.hpp"

#include <algorithm>

#include "text/format.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::check {
namespace {

// Our patience covers one beat of a slow device's time, and our REQ's CM timeout is eight of those.
constexpr int kTimeWaitInPatiences = 10;
constexpr int kPlainConnections = 8;

// A device that says it is full gets until `give_up` to change its mind.
std::optional<mad::Mad> ask_for_slot(Prober& host, Call& call, Duration wait, Time give_up) {
  for (;; host.renew(call)) {
    const auto answer = host.ask(call, wait);
    if (!answer || call.rep || host.now() >= give_up) return answer;
  }
}

Error gone_silent(const Prober& host, Duration waited) {
  const std::string heard = host.last_heard();
  return {ErrorCode::kTimedOut,
          fmt::format("{} answered before, but has not answered a REQ for {}{}",
                      to_string(host.target().path.remote_gid), text::duration(waited),
                      heard == "nothing" ? "" : "; it sent " + heard),
          fmt::format("Its CM has hung, or is still in TimeWait, for the {} of its own time that "
                      "our REQ names. Reset it; for a slow simulation, raise the timeout",
                      text::duration(mad::timeout_of(kResponseTimeout)))};
}

void stay_connected(Prober& host) {
  for (int count = 0; count < kPlainConnections; ++count) {
    Call& call = host.establish();
    if (host.await<mad::Dreq>(call, host.beat()))
      host.blame(kUnaskedDreq, Grade::kFail, host.last_heard(), "no DREQ");
    host.hang_up(call);
  }
}

void free_its_slot(Prober& host) {
  Call& first = host.establish();
  host.ask(host.call(), host.quiet_time());  // Some take note of a host that they turn away.
  host.hang_up(first);
  host.close_all();
  if (await_free_slot(host) == Recovery::kOldQpn) throw held_on("a DREQ");
}

}  // namespace

Recovery await_free_slot(Prober& host) {
  Duration& deafness = host.known().deafness;
  const Time start = host.now();
  Call& call = host.call();
  const bool has_refused =
      ask_for_slot(host, call, host.patience(), start + 3 * host.patience()).has_value();
  if (call.rep) {
    if (call.lag > host.beat()) deafness = std::max(deafness, *call.lag);
    return Recovery::kNothing;
  }
  const bool was_stale = host.evict_leftovers();
  if (has_refused) host.renew(call);
  const auto answer = ask_for_slot(host, call, kTimeWaitInPatiences * host.patience(), start);
  if (!answer) throw Abort{gone_silent(host, host.now() - start)};
  if (attribute_of(*answer) == mad::CmAttribute::kRej) {
    throw Abort{text::rejection_error(to_string(host.target().path.remote_gid),
                                      text::rejection_of(mad::decode_cm<mad::Rej>(*answer)))};
  }
  if (was_stale) return Recovery::kOldQpn;
  deafness = std::max(deafness, host.now() - start);
  return Recovery::kLongWait;
}

Verdict held_on(std::string_view after) {
  return {
      Grade::kFail, fmt::format("a new host's REQ, after {}", after),
      "no REP, until a REQ with the QPN of a connection that we had ended showed it to be stale",
      "a REP", "connection_not_freed"};
}

constexpr Scenario kStaysConnected{
    "stays-connected", "What is left of one connection must not end the next.", stay_connected};
constexpr Scenario kFreesItsSlot{
    "frees-its-slot", "A device that holds on to an ended connection locks out every other QP.",
    free_its_slot};

}  // namespace fpgacm::check
