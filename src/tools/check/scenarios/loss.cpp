// The handshake's messages lost, repeated and late, and the timers that mend that.
#include "mad/qp_rules.hpp"
#include "text/format.hpp"
#include "tools/check/scenario.hpp"

namespace fpgacm::check {
namespace {

using namespace mad;

void expect_rep_again(Prober& host, Call& call) {
  if (!host.await<Rep>(call)) {
    host.blame("rep_not_repeated", Grade::kFail,
               fmt::format("one REP, and no other within {}", text::duration(host.patience())),
               fmt::format("the REP again after {}", text::duration(host.beat())));
  }
  host.hold_to({"rep_changed"});
}

// A repeat may draw the same REP again, and nothing else.
void expect_no_news(Prober& host, Call& call) {
  const Time end = host.now() + host.quiet_time();
  while (const auto mad = host.next(call, end - host.now())) {
    host.require(attribute_of(*mad) == CmAttribute::kRep, host.last_heard(), "nothing new");
    host.require(decode_cm<Rep>(*mad).local_comm_id == call.theirs() || !call.confirmed,
                 host.last_heard(), "no second connection");
    host.hold_to({"rep_changed"});
  }
}

// Counts the REPs that follow the first, until they stop or there are `most`.
int count_resends(Prober& host, Call& call, int most) {
  int count = 0;
  while (count < most && host.await<Rep>(call, 2 * host.quiet_time())) ++count;
  return count;
}

Mra mra_of(const Call& call, int timeout) {
  return {call.req.local_comm_id, call.theirs(), Acknowledged::kRep,
          static_cast<std::uint8_t>(std::min<int>(timeout, kMaxExponent))};
}

const auto kLoss = std::to_array<Scenario>({
    {"req-repeated",
     "A host repeats its REQ when we are slow. That must not open a second connection.",
     [](Prober& host) {
       Call& call = host.call();
       call.copies = 2;
       host.request(call);
       expect_no_news(host, call);
     }},

    {"req-late", "A copy of the REQ can arrive after the RTU, and must not end the connection.",
     [](Prober& host) {
       Call& call = host.establish();
       host.send(call, call.req);
       expect_no_news(host, call);
       expect_alive(host, call);
     }},

    {"rep-lost", "If the REP is lost, the host repeats its REQ and waits for the same REP.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.send(call, call.req);
       expect_rep_again(host, call);
     }},

    {"rtu-lost", "Only a repeated REP makes the host send its RTU again.",
     [](Prober& host) { expect_rep_again(host, hurried_call(host)); }},

    {"rtu-stops-rep",
     "A device that misses the RTU gives up on a connection that the host is using.",
     [](Prober& host) { expect_reps_to_stop(host, host.establish(repeating_call(host))); }},

    {"rtu-repeated", "The host answers each repeated REP with another RTU.",
     [](Prober& host) {
       Call& call = host.establish();
       host.send(call, call.rtu());
       expect_no_news(host, call);
       expect_alive(host, call);
     }},

    {"rtu-late", "An RTU that arrives after the disconnect must not revive the connection.",
     [](Prober& host) {
       Call& call = host.establish();
       host.hang_up(call);
       host.send(call, call.rtu());
       host.request(call_again(host, call));
     }},

    {"tid-high-half",
     "Linux replaces the TID's high half on what a program sends, so match by IDs.",
     [](Prober& host) {
       Call& call = repeating_call(host);
       // Through umad we can change only the low half, which a device has more right to compare.
       const bool high = host.writes_whole_packets();
       call.tid ^= high ? 0xffff'ffff'0000'0000U : 0xffff'ffffU;
       expect_reps_to_stop(host, host.establish(call), high ? Grade::kFail : Grade::kWarning);
     }},

    {"rep-timer", "Resends that come too soon use up the retries before a slow host has answered.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.local_cm_response_timeout = 19;
       host.request(call);
       host.expect_no<Rep>(call, timeout_of(17), Grade::kWarning);
     }},

    {"rep-retry-count",
     "A device that resends for ever never ends the connection of a host that has gone.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.local_cm_response_timeout = host.target().beat;
       call.req.max_cm_retries = 2;
       host.request(call);
       const int resends = count_resends(host, call, 20);
       host.require(resends < 20, "20 more REPs, and no end", "2 more");
       host.require(resends == 2, fmt::format("{} more REPs", resends), "2 more", Grade::kWarning);
     }},

    {"half-open-freed",
     "A host that dies before its RTU must not hold a connection, or its QPN, for ever.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.local_cm_response_timeout = host.target().beat;
       call.req.max_cm_retries = 0;
       host.request(call);
       count_resends(host, call, 20);
       const bool rejected = host.knock(call_again(host, call)).has_value();
       host.require(!rejected, host.last_heard(), "a REP", Grade::kWarning);
     }},

    {"mra", "A busy host asks for time with an MRA. A device that ignores it gives up too soon.",
     [](Prober& host) {
       Call& call = repeating_call(host);
       host.send(call, mra_of(call, host.target().beat + 6));
       expect_reps_to_stop(host, call);
     },
     Profile::kFull},

    {"mra-late", "A copy of an MRA can arrive after the RTU, and must not start a timer.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.send(call, mra_of(call, host.target().beat));
       host.establish(call).confirmed = false;  // Another RTU would hide the mistake.
       host.send(call, mra_of(call, host.target().beat));
       expect_reps_to_stop(host, call);
     }},

    {"rej-lost", "If the REJ is lost, the host repeats its REQ and must be told again.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.service_id = unknown_service(host);
       if (!host.knock(call)) Prober::not_applicable("it sends no REJ: see unknown-service");
       host.require(host.knock(call).has_value(), host.last_heard(), "the REJ again");
     }},
});

}  // namespace

std::span<const Scenario> loss_scenarios() { return kLoss; }

}  // namespace fpgacm::check
