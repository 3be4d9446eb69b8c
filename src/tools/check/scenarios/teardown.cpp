// The ways that a connection ends: REJ at each stage, and DREQ.
#include "tools/check/scenario.hpp"

namespace fpgacm::check {
namespace {

using namespace mad;

// The message must harm a connection neither before its RTU nor after.
template <class Message>
void expect_no_effect(Prober& host, Call& call, const Message& message, Grade otherwise) {
  host.send(call, message);
  host.establish(call);
  host.send(call, message);
  expect_alive(host, call, otherwise);
}

const auto kTeardown = std::to_array<Scenario>({
    {"rej-cancels-req",
     "A host that gives up before the REP can name only itself: its ID and CA GUID.",
     [](Prober& host) {
       Call& call = repeating_call(host);
       host.send(call, call.cancel());
       expect_reps_to_stop(host, call);
     }},

    {"rej-of-rep", "A host that cannot use the REP rejects it, and the device must forget it.",
     [](Prober& host) {
       Call& call = repeating_call(host);
       host.send(call, call.rej(Rejected::kRep));
       expect_reps_to_stop(host, call);
     }},

    {"rej-after-rtu", "A REJ can end an established connection too.",
     [](Prober& host) {
       Call& call = host.establish();
       host.send(call, call.rej(Rejected::kOther));
       host.settle(call, host.quiet_time());
       const bool rejected = host.knock(call_again(host, call)).has_value();
       host.require(!rejected, host.last_heard(), "a REP, since that QPN is free", Grade::kWarning);
     }},

    {"rej-for-another", "A late REJ of an old connection must not end this one.",
     [](Prober& host) {
       Call& call = host.call();
       host.request(call);
       const Rej rej{CommId{host.random()}, CommId{host.random()}, Rejected::kRep, 0,
                     RejectReason::kConsumer};
       expect_no_effect(host, call, rej, Grade::kFail);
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

    {"dreq-late", "A copy of an old connection's DREQ must not end the next one on the same QPs.",
     [](Prober& host) {
       Call& first = host.establish();
       host.hang_up(first);
       Call& second = call_again(host, first);
       host.request(second);
       expect_no_effect(host, second, first.dreq(), Grade::kFail);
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
       host.expect_no<Drep>(call, host.quiet_time());
       expect_alive(host, call);
     }},

    {"dreq-crossed", "When both sides disconnect at once, each still waits for a DREP.",
     [](Prober& host) {
       Call& call = host.establish();
       call.answers_dreq = false;
       // The one way to make any device disconnect: show it that the connection is stale.
       Call& reborn = call_again(host, call);
       host.settle(call, host.beat());
       host.send(reborn, reborn.req);
       if (!host.await<Dreq>(call))
         Prober::not_applicable("it sends no DREQ for a stale connection");
       host.disconnect(call);
       host.send(call, call.drep());
     },
     Profile::kFull},

    {"drep-lost", "A device that waits for ever for a DREP locks out the host's QP.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.local_cm_response_timeout = host.target().beat;
       call.req.max_cm_retries = 2;
       call.answers_dreq = false;
       expect_way_back(host, host.establish(call), Grade::kWarning);
     },
     Profile::kFull},

    {"drep-unasked", "A late DREP must not end a connection that is in use.",
     [](Prober& host) {
       Call& call = host.call();
       host.request(call);
       expect_no_effect(host, call, call.drep(), Grade::kWarning);
     }},
});

}  // namespace

std::span<const Scenario> teardown_scenarios() { return kTeardown; }

}  // namespace fpgacm::check
