// The handshake's messages lost, repeated and late, and the timers that mend that.
#include "check/scenario.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"

namespace fpgacm::check {
namespace {

using namespace mad;
using fmt::format;

void expect_same_rep(Prober& host, const Call& call, const Rep& rep) {
  const bool same = rep.local_comm_id == call.theirs() && rep.local_qpn == call.rep->local_qpn &&
                    rep.starting_psn == call.rep->starting_psn;
  host.require(same, host.last_heard(),
               format("the first REP again, with local_comm_id={}", call.theirs()));
}

// A repeat may draw the same REP again, and nothing else.
void expect_no_news(Prober& host, Call& call) {
  const Time end = host.now() + kQuietTime;
  while (const auto mad = host.next(call, end - host.now())) {
    host.require(cm_attribute(header_of(*mad)) == CmAttribute::kRep, host.last_heard(),
                 "nothing new");
    expect_same_rep(host, call, decode_cm<Rep>(*mad));
  }
}

// Counts the REPs that follow the first, until they stop or there are `most`.
int count_resends(Prober& host, Call& call, int most) {
  int count = 0;
  while (count < most && host.await<Rep>(call, 2 * kQuietTime)) ++count;
  return count;
}

const auto kLoss = std::to_array<Scenario>({
    {"req-repeated",
     "A host repeats its REQ when we are slow. That must not open a second connection.",
     [](Prober& host) {
       Call& call = host.call();
       host.send(call, call.req);
       host.request(call);
       expect_no_news(host, call);
     }},

    {"req-late", "A copy of the REQ can arrive after the RTU, and must not end the connection.",
     [](Prober& host) {
       Call& call = host.establish();
       host.send(call, call.req);
       expect_no_news(host, call);
     }},

    {"rep-lost", "If the REP is lost, the host repeats its REQ and waits for the same REP.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.send(call, call.req);
       expect_same_rep(host, call, host.expect<Rep>(call));
     }},

    {"rtu-lost", "Only a repeated REP makes the host send its RTU again.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       expect_same_rep(host, call, host.expect<Rep>(call));
     }},

    {"rtu-stops-rep",
     "A device that misses the RTU gives up on a connection that the host is using.",
     [](Prober& host) { expect_reps_to_stop(host, host.establish(hurried_call(host))); }},

    {"rtu-repeated", "The host answers each repeated REP with another RTU.",
     [](Prober& host) {
       Call& call = host.establish();
       host.send(call, call.rtu());
       expect_no_news(host, call);
     }},

    {"rtu-late", "An RTU that arrives after the disconnect must not revive the connection.",
     [](Prober& host) {
       Call& call = host.establish();
       host.disconnect(call);
       host.send(call, call.rtu());
       Call& next = host.call();
       next.req.local_qpn = call.req.local_qpn;
       host.request(next);
     }},

    {"tid-high-half",
     "Linux replaces the TID's high half on what a program sends, so match by IDs.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       call.tid ^= 0xffff'ffff'0000'0000U;
       expect_reps_to_stop(host, host.establish(call));
     }},

    {"rep-timer", "Resends that come too soon use up the retries before a slow host has answered.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.local_cm_response_timeout = 19;
       host.request(call);
       host.expect_no<Rep>(call, kQuietTime, Grade::kWarning);
     }},

    {"rep-retry-count",
     "A device that resends for ever never frees the slot of a host that has gone.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.local_cm_response_timeout = kQuickTimeout;
       call.req.max_cm_retries = 2;
       host.request(call);
       const int resends = count_resends(host, call, 20);
       host.require(resends < 20, "20 more REPs, and no end", "2 more");
       host.require(resends == 2, format("{} more REPs", resends), "2 more", Grade::kWarning);
     }},

    {"half-open-freed",
     "A host that dies before its RTU must not hold a slot, or its QPN, for ever.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.local_cm_response_timeout = kQuickTimeout;
       call.req.max_cm_retries = 0;
       host.request(call);
       count_resends(host, call, 20);
       Call& next = host.call();
       next.req.local_qpn = call.req.local_qpn;
       host.require(!host.knock(next), host.last_heard(), "a REP", Grade::kWarning);
     }},

    {"mra", "A busy host asks for time with an MRA. A device that ignores it gives up too soon.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.send(call, Mra{call.req.local_comm_id, call.theirs(), Acknowledged::kRep, 20});
       expect_reps_to_stop(host, call);
     }},
});

}  // namespace

std::span<const Scenario> loss_scenarios() { return kLoss; }

}  // namespace fpgacm::check
