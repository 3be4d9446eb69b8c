// The normal life of a connection, and of many.
#include "mad/qp_rules.hpp"
#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/check/scenario.hpp"

namespace fpgacm::check {
namespace {

using namespace mad;

void expect_ack(Prober& host, const Call& call) {
  host.need_data();
  const Psn psn = call.rep->starting_psn;
  auto answer = host.write_nothing(call, psn);
  const std::string expected = fmt::format("an ACK of PSN {} to QP {}", psn, call.req.local_qpn);
  if (!answer) {
    const std::string sent = host.last_sent();
    if (call.open && psn != call.req.starting_psn)
      answer = host.write_nothing(call, call.req.starting_psn);
    if (call.was_told_to_go) throw Verdict{Grade::kFail, sent, "a DREQ", expected};
    if (!answer) {
      throw Verdict{Grade::kWarning, sent, "nothing, so it may have no data path yet", expected,
                    "never_acknowledged"};
    }
    if (answer->bth.psn != psn) {  // Otherwise it is the first one's, and late.
      throw Verdict{Grade::kFail, sent, "nothing, but it answers the REQ's PSN", expected,
                    "other_sides_psn"};
    }
  }
  const bool is_ack = syndrome::is_ack(answer->aeth.syndrome);
  host.require(is_ack && answer->bth.psn == psn && answer->bth.destination_qp == call.req.local_qpn,
               fmt::format("{} of PSN {} to QP {}", is_ack ? "an ACK" : "a NAK", answer->bth.psn,
                           answer->bth.destination_qp),
               expected);
}

// A QP that expects the REQ's PSN takes one behind that for a repeat, and may well ACK it.
Call& establish_with_psn_ahead(Prober& host) {
  constexpr std::uint32_t kQuarter = Psn::kMax / 4;
  std::optional<Psn> theirs;
  for (int attempt = 0;; ++attempt) {
    Call& call = host.call();
    // Of a device whose PSN is constant, or counts, that spares us more disconnects.
    if (theirs) call.req.starting_psn = Psn{(theirs->value - kQuarter) & Psn::kMax};
    theirs = host.establish(call).rep->starting_psn;
    const std::uint32_t lead = theirs->value - call.req.starting_psn.value;
    if ((lead & Psn::kMax) < Psn::kMax / 2 || attempt == 20) return call;
    host.hang_up(call);
  }
}

Call& call_of_second_host(Prober& host) {
  Call& call = host.call();
  call.req.local_ca_guid.value ^= 0x0200'0000'0000'00ffU;
  return call;
}

void try_type(Prober& host, QpType type) {
  Call& call = host.call();
  set_qp_type(call.req, type);
  if (host.knock(call)) Prober::not_applicable("it answers " + host.last_heard());
  host.hold_to({"reserved_qpn"});
  host.hang_up(host.establish(call));
}

const auto kLife = std::to_array<Scenario>({
    {"connect", "Nothing works unless REQ, REP, RTU, DREQ and DREP do.",
     [](Prober& host) { host.disconnect(host.establish()); }},

    {"rep-identifies", "A host tells connections apart by the REP's ID, QPN and CA GUID.",
     [](Prober& host) {
       host.request(host.call());
       host.hold_to({"zero_comm_id", "reserved_qpn", "zero_ca_guid", "shared_ca_guid"});
     }},

    {"rep-echoes-tid", "Linux ignores the TID, but other hosts match answers by it.",
     [](Prober& host) {
       host.hang_up(host.establish());
       Call& refused = host.call();
       refused.req.service_id = unknown_service(host);
       host.ask(refused, host.quiet_time());
       host.hold_to({"wrong_tid"});
     }},

    {"read-depths", "A device that issues more READs than the host serves breaks the connection.",
     [](Prober& host) {
       Call& call = host.call();
       call.req.responder_resources = 0;
       host.request(call);
       host.hold_to({"depth_above_offer"});
     }},

    {"reconnect", "A host uses its QPN again as soon as it has disconnected.",
     [](Prober& host) {
       Call& first = host.establish();
       host.hang_up(first);
       host.establish(call_again(host, first));
     }},

    {"fresh-id", "With the same ID, a late message of an old connection ends the new one.",
     [](Prober& host) {
       Call& first = host.establish();
       host.hang_up(first);
       host.require(host.establish().theirs() != first.theirs(),
                    fmt::format("local_comm_id={} again", first.theirs()), "a new ID");
     }},

    {"fresh-psn", "With the same PSN, a late packet of an old connection lands in the new one.",
     [](Prober& host) {
       Call& first = host.establish();
       host.hang_up(first);
       const Psn psn = host.establish().rep->starting_psn;
       host.require(psn != first.rep->starting_psn, fmt::format("starting_psn={} again", psn),
                    "a new PSN", Grade::kWarning);
     }},

    {"unknown-service",
     "A host with the wrong ServiceID must be told, not connected or left waiting.",
     [](Prober& host) {
       // The second differs only in its top byte, which a short comparison misses.
       for (const std::uint64_t bits : {std::uint64_t{0x5a5a}, std::uint64_t{0x40} << 56U}) {
         Call& call = host.call();
         call.req.service_id = unknown_service(host, bits);
         const auto rej = host.knock(call);
         host.require(rej.has_value(), host.last_heard(), "REJ 8");
         host.require(rej->reason == RejectReason::kInvalidServiceId, host.last_heard(), "REJ 8",
                      Grade::kWarning);
       }
     }},

    {"many-connections", "Each needs its own ID and QPN, and a device that is full must say so.",
     [](Prober& host) {
       std::vector<const Call*> open{&host.establish()};
       while (open.size() < 20) {
         Call& call = host.call();
         if (host.knock(call)) return;
         for (const Call* other : open) {
           host.require(other->open, "a DREQ for a connection in use", "a REJ for the newcomer",
                        Grade::kWarning);
           host.require(other->theirs() != call.theirs() && other->their_qpn() != call.their_qpn(),
                        host.last_heard(), "an ID and a QPN that are not in use");
         }
         open.push_back(&host.establish(call));
       }
     },
     Profile::kFull},

    {"host-reboots", "A host that crashed comes back with the same QPN, and must get in.",
     [](Prober& host) {
       expect_way_back(host, host.establish(), Grade::kFail);
       host.hold_to({"wrong_qpn", "byte_swapped_qpn", "wrong_comm_id", "swapped_comm_ids"});
     }},

    {"host-vanishes",
     "A host that is switched off sends no DREQ. Its connections must not fill the device for "
     "ever.",
     [](Prober& host) {
       const Grade otherwise =
           host.target().profile == Profile::kFull ? Grade::kFail : Grade::kWarning;
       std::vector<const Call*> dead;
       // One that has ended such a connection has shown that it can.
       while (dead.size() < 20 && std::ranges::none_of(dead, &Call::was_told_to_go)) {
         Call& call = host.call();
         const Time give_up = host.now() + 2 * host.patience();
         // Silence is one more way of being full, which is for many-connections to judge.
         while (host.ask(call, host.patience() + std::chrono::seconds{1}) && !call.rep &&
                host.now() < give_up) {
           host.renew(call);
         }
         host.require(call.rep.has_value(), host.last_heard(),
                      "a REP, once it has ended a connection whose host is silent",
                      dead.empty() ? Grade::kFail : otherwise);
         host.establish(call).confirmed = false;
         call.answers_dreq = false;
         dead.push_back(&call);
       }
     }},

    {"two-hosts-same-qpn",
     "QPNs are per host, so one host must not evict another that has the same.",
     [](Prober& host) {
       Call& first = host.establish();
       Call& control = call_of_second_host(host);
       host.ask(control, host.patience());
       host.settle(first, host.beat());
       if (!control.rep || !first.open)
         Prober::not_applicable("it takes no second host, even one with another QPN");
       host.hang_up(host.establish(control));
       Call& second = call_of_second_host(host);
       second.req.local_qpn = first.req.local_qpn;
       host.request(second);
       expect_alive(host, first);
     },
     Profile::kFull},

    {"first-data",
     "A side receives from the PSN that it advertised. The other way round, no data flows.",
     [](Prober& host) { expect_ack(host, establish_with_psn_ahead(host)); }},

    {"data-before-rtu", "Data can overtake the RTU, so the QP must be ready before the REP leaves.",
     [](Prober& host) {
       Call& call = host.call();
       host.request(call);
       expect_ack(host, call);
     }},

    {"uc", "A UC handshake has the same steps as an RC one.",
     [](Prober& host) { try_type(host, QpType::kUc); }},

    {"xrc", "An XRC host looks for the QPN in the REP's EECN field.",
     [](Prober& host) { try_type(host, QpType::kXrc); }},

    {"sidr", "A host sends its datagrams to the QPN and Q_Key that it is given.",
     [](Prober& host) {
       const SidrRep rep = look_up(host, host.target().service);
       if (rep.status != SidrStatus::kSuccess)
         Prober::not_applicable("it answers " + host.last_heard());
       host.hold_to({"reserved_qpn", "wrong_qkey", "wrong_tid"});
     }},

    {"sidr-unknown-service", "A host with the wrong ServiceID must be told.",
     [](Prober& host) {
       const SidrRep rep = look_up(host, unknown_service(host));
       host.require(rep.status != SidrStatus::kSuccess, host.last_heard(), "status 1");
     }},
});

}  // namespace

std::span<const Scenario> life_scenarios() { return kLife; }

}  // namespace fpgacm::check
