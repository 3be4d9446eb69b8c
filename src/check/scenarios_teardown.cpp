// The ways that a connection ends: REJ at each stage, and DREQ.
#include "check/scenario.hpp"

namespace fpgacm::check {
namespace {

using namespace mad;

const auto kTeardown = std::to_array<Scenario>({
    {"rej-cancels-req",
     "A host that gives up before the REP can name only itself: its ID and CA GUID.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       Rej rej{call.req.local_comm_id, {}, Rejected::kOther, 0, RejectReason::kTimeout};
       set_ari(rej, call.req.local_ca_guid);
       host.send(call, rej);
       expect_reps_to_stop(host, call);
     }},

    {"rej-of-rep", "A host that cannot use the REP rejects it, and the slot must come free.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.send(call, call.rej(Rejected::kRep));
       expect_reps_to_stop(host, call);
     }},

    {"rej-after-rtu", "A REJ can end an established connection too.",
     [](Prober& host) {
       Call& call = host.establish();
       host.send(call, call.rej(Rejected::kOther));
       host.settle(call, kQuietTime);
       Call& next = host.call();
       next.req.local_qpn = call.req.local_qpn;
       host.require(!host.knock(next), host.last_heard(), "a REP, since that QPN is free",
                    Grade::kWarning);
     }},

    {"rej-for-another", "A late REJ of an old connection must not end this one.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.expect<Rep>(call, Grade::kNotApplicable);
       host.send(call, Rej{CommId{host.random()}, CommId{host.random()}, Rejected::kRep, 0,
                           RejectReason::kConsumer});
       host.settle(call, timeout_of(kQuickTimeout));
       host.expect<Rep>(call);
     }},

    {"dreq-unknown",
     "After the device reboots, a host's DREQ hangs for a minute unless it is answered.",
     [](Prober& host) {
       Call& call = host.call();
       call.rep = Rep{.local_comm_id = CommId{host.random()}, .local_qpn = Qpn{0x1234}};
       host.disconnect(call);
     }},

    {"dreq-repeated", "If the DREP is lost, the host repeats its DREQ.",
     [](Prober& host) {
       Call& call = host.establish();
       host.disconnect(call);
       host.disconnect(call);
     }},

    {"dreq-before-rtu", "A DREQ can overtake the RTU, or follow a lost one.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.disconnect(call);
       expect_reps_to_stop(host, call);
     }},

    {"dreq-wrong-qpn", "The QPN guards against a DREQ whose IDs match by chance.",
     [](Prober& host) {
       Call& call = host.establish();
       Dreq dreq = call.dreq();
       dreq.remote_qpn.value ^= 0x5500U;
       host.send(call, dreq);
       host.expect_no<Drep>(call, kQuietTime);
     }},

    {"dreq-crossed", "When both sides disconnect at once, each still waits for a DREP.",
     [](Prober& host) {
       Call& call = host.establish();
       call.answers_dreq = false;
       // The one way to make any device disconnect: show it that the connection is stale.
       Call& reborn = host.call();
       reborn.req.local_qpn = call.req.local_qpn;
       host.settle(call, timeout_of(kQuickTimeout));
       host.send(reborn, reborn.req);
       if (!host.await<Dreq>(call))
         Prober::not_applicable("it sends no DREQ for a stale connection");
       host.disconnect(call);
       host.send(call, call.drep());
     }},

    {"drep-unasked", "A late DREP must not end a connection that is in use.",
     [](Prober& host) {
       Call& call = hurried_call(host);
       host.expect<Rep>(call, Grade::kNotApplicable);
       host.send(call, call.drep());
       host.settle(call, timeout_of(kQuickTimeout));
       host.expect<Rep>(call, Grade::kWarning);
     }},
});

}  // namespace

std::span<const Scenario> teardown_scenarios() { return kTeardown; }

}  // namespace fpgacm::check
