// The reference device with one mistake each, made by changing what it hears and says.
#pragma once

#include <vector>

#include "tools/check/distorted.hpp"

namespace fpgacm::check {

inline void swap_psns(Wire& wire) {
  const std::uint32_t shift = wire.rep.starting_psn.value - wire.req.starting_psn.value;
  Psn& psn = wire.packet.bth.psn;
  psn.value = (wire.inbound ? psn.value + shift : psn.value - shift) & Psn::kMax;
}

inline void ignore_service_id(Wire& wire) {
  wire.on<mad::Req>([](mad::Req& req) { req.service_id = kDefaultService; });
}

inline void repeats_open_a_connection(Wire& wire) {
  wire.on<mad::Req>([&](mad::Req& req) { req.local_ca_guid.value += wire.count<mad::Req>(); });
}

inline void never_sends_again(Wire& wire) {
  if (wire.is_mad || wire.inbound) return;
  wire.drop_if(wire.seen_before(std::uint64_t{wire.rep.local_comm_id.value} << 24U |
                                wire.packet.bth.psn.value));
}

// NOLINTNEXTLINE(readability-function-size): it is one table.
inline std::vector<FaultyDevice> faulty_devices() {
  using namespace mad;
  return {
      {"ConstantCommunicationId", "fresh-id",
       [](Wire& wire) {
         const auto rename = [&](auto& message) {
           (wire.inbound ? message.remote_comm_id : message.local_comm_id) =
               wire.inbound ? wire.rep.local_comm_id : CommId{1};
         };
         wire.on<Rep>(rename), wire.on<Rtu>(rename), wire.on<Dreq>(rename), wire.on<Drep>(rename);
       }},
      {"NoRepResend", "rtu-lost",
       [](Wire& wire) {
         wire.on<Rep>([&](Rep& rep) { wire.drop_if(wire.seen_before(rep.local_comm_id.value)); });
       }},
      {"PsnTheWrongWayRound", "first-data", swap_psns},
      {"PsnTheWrongWayRoundAndNoNak", "first-data",
       [](Wire& wire) {
         swap_psns(wire);
         wire.drop_if(!wire.is_mad && wire.packet.aeth.syndrome >= 0x20);
       }},
      {"PsnTheWrongWayRoundAndAcksEchoIt", "first-data",
       [](Wire& wire) {
         if (wire.inbound) wire.data_psn = wire.packet.bth.psn;
         swap_psns(wire);
         if (!wire.inbound) wire.packet.bth.psn = wire.data_psn;
       }},
      {"NoServiceIdCheck", "unknown-service", ignore_service_id},
      {"ComparesHalfTheServiceId", "unknown-service",
       [](Wire& wire) {
         wire.on<Req>([](Req& req) {
           if (static_cast<std::uint32_t>(req.service_id.value ^ kDefaultService.value) == 0)
             req.service_id = kDefaultService;
         });
       }},
      {"ComparesAll64TidBits", "tid-high-half",
       [](Wire& wire) {
         wire.on<Rtu>([&](Rtu&) { wire.drop_if(wire.header.tid != wire.req_tid); });
       }},
      {"NoDrepForAnUnknownDreq", "dreq-unknown",
       [](Wire& wire) {
         wire.on<Drep>(
             [&](Drep& drep) { wire.drop_if(drep.local_comm_id != wire.rep.local_comm_id); });
       }},
      {"OneDrepOnly", "dreq-repeated",
       [](Wire& wire) {
         wire.on<Drep>(
             [&](Drep& drep) { wire.drop_if(wire.seen_before(drep.local_comm_id.value)); });
       }},
      {"IgnoresTheDreqsQpn", "dreq-wrong-qpn",
       [](Wire& wire) {
         wire.on<Dreq>([&](Dreq& dreq) { dreq.remote_qpn = wire.rep.local_qpn; });
       }},
      {"ARepeatedReqLooksStale", "req-late",
       [](Wire& wire) {
         wire.on<Req>([&](Req& req) {
           req.starting_psn.value ^= wire.seen_before(req.local_comm_id.value) ? 1 : 0;
         });
       }},
      {"IgnoresMra", "mra", [](Wire& wire) { wire.on<Mra>([&](Mra&) { wire.drop_if(true); }); }},
      {"IgnoresRej", "rej-of-rep",
       [](Wire& wire) { wire.on<Rej>([&](Rej&) { wire.drop_if(wire.inbound); }); }},
      {"IgnoresTheAriOfRej4", "rej-cancels-req",
       [](Wire& wire) {
         wire.on<Rej>([&](Rej& rej) {
           if (wire.inbound) rej.ari_length = 0;
         });
       }},
      {"AnyRejEndsTheConnection", "rej-for-another",
       [](Wire& wire) {
         wire.on<Rej>([&](Rej& rej) {
           if (wire.inbound) rej = {wire.req.local_comm_id, wire.rep.local_comm_id};
         });
       }},
      {"IgnoresRtu", "rtu-stops-rep",
       [](Wire& wire) { wire.on<Rtu>([&](Rtu&) { wire.drop_if(true); }); }},
      {"InsistsOnNoEce", "ece",
       [](Wire& wire) { wire.drop_if(wire.is_mad && wire.header.attribute_modifier != 0); }},
      {"InsistsOnZeroReservedBits", "reserved-bits",
       [](Wire& wire) {
         wire.on<Req>([&](Req&) { wire.drop_if(wire.mad[Header::kSize + 4] != 0); });
       }},
      {"NoClassVersionCheck", "class-version", [](Wire& wire) { wire.mad[2] = kClassVersion; }},
      {"ComparesHalfTheAttribute", "unknown-attribute", [](Wire& wire) { wire.mad[16] = 0; }},
      {"TakesEveryTypeForRc", "transport-type",
       [](Wire& wire) {
         wire.on<Req>([](Req& req) { req.transport_service_type = TransportService::kRc; });
       }},
      {"StaleByQpnAlone", "two-hosts-same-qpn",
       [](Wire& wire) { wire.on<Req>([](Req& req) { req.local_ca_guid = Guid{1}; }); }},
      {"LocksOutARebootedHost", "host-reboots",
       [](Wire& wire) {
         wire.on<Req>([&](Req& req) { wire.drop_if(wire.seen_before(req.local_qpn.value)); });
       }},
      {"SilentWhenFull", "many-connections",
       [](Wire& wire) {
         wire.on<Rej>([&](Rej& rej) { wire.drop_if(rej.reason == RejectReason::kNoQp); });
       }},
      {"NoCaGuid", "rep-identifies",
       [](Wire& wire) { wire.on<Rep>([](Rep& rep) { rep.local_ca_guid = {}; }); }},
      {"XrcQpnInTheRcPlace", "xrc",
       [](Wire& wire) {
         wire.on<Rep>([](Rep& rep) {
           if (rep.srq) std::swap(rep.local_qpn, rep.local_eecn);
         });
       }},
      {"NoDrep", "connect", [](Wire& wire) { wire.on<Drep>([&](Drep&) { wire.drop_if(true); }); }},
      {"ADreqFreesNothing", "reconnect",
       [](Wire& wire) {
         wire.on<Dreq>([](Dreq& dreq) { dreq.remote_comm_id.value ^= 1U; });
         wire.on<Drep>([](Drep& drep) { drep.local_comm_id.value ^= 1U; });
       }},
      {"NoQpnForUc", "uc",
       [](Wire& wire) {
         wire.on<Rep>([&](Rep& rep) {
           if (wire.req.transport_service_type == TransportService::kUc) rep.local_qpn = {};
         });
       }},
      {"NoQKey", "sidr", [](Wire& wire) { wire.on<SidrRep>([](SidrRep& rep) { rep.qkey = {}; }); }},
      {"NoServiceIdCheckInSidr", "sidr-unknown-service",
       [](Wire& wire) {
         wire.on<SidrReq>([](SidrReq& req) { req.service_id = kDefaultService; });
       }},
      {"ARepeatedReqOpensAConnection", "req-repeated", repeats_open_a_connection},
      {"ALateReqEndsTheConnectionInSilence", "req-late",
       [](Wire& wire) {
         wire.on<Req>([&](Req&) {
           if (wire.count<Req>() == 2) wire.become_rej();
         });
       }},
      {"ANewPsnInEachRep", "rep-lost",
       [](Wire& wire) {
         wire.on<Rep>([&](Rep& rep) { rep.starting_psn.value ^= wire.count<Rep>(); });
       }},
      {"ASecondRtuIsAnError", "rtu-repeated",
       [](Wire& wire) {
         wire.on<Rtu>([&](Rtu&) {
           if (wire.count<Rtu>() == 2) wire.become_rej();
         });
       }},
      {"ALateRtuRevivesTheSlot", "rtu-late",
       [](Wire& wire) {
         wire.on<Rtu>([&](Rtu&) {
           if (wire.count<Dreq>() > 0) wire.become(wire.req);
         });
       }},
      {"IgnoresMraAndHasASlowTimer", "mra",
       [](Wire& wire) {
         wire.on<Req>([](Req& req) { req.local_cm_response_timeout = 18; });
         wire.on<Mra>([&](Mra&) { wire.drop_if(true); });
       }},
      {"AnMrasTimerOutlivesTheRtu", "mra-late",
       [](Wire& wire) { wire.on<Rtu>([&](Rtu&) { wire.drop_if(wire.count<Mra>() > 0); }); }},
      {"OneRejOnly", "rej-lost",
       [](Wire& wire) { wire.on<Rej>([&](Rej&) { wire.drop_if(wire.count<Rej>() > 1); }); }},
      {"MatchesADreqByQpnAlone", "dreq-late",
       [](Wire& wire) {
         wire.on<Dreq>([&](Dreq& dreq) {
           dreq = {wire.req.local_comm_id, wire.rep.local_comm_id, dreq.remote_qpn};
         });
       }},
      {"NoDreqBeforeTheRtu", "dreq-before-rtu",
       [](Wire& wire) { wire.on<Dreq>([&](Dreq&) { wire.drop_if(wire.count<Rtu>() == 0); }); }},
      {"DeafWhileItAwaitsADrep", "dreq-crossed",
       [](Wire& wire) {
         wire.on<Dreq>([&](Dreq&) { wire.drop_if(wire.inbound && wire.count<Dreq>() > 1); });
       }},
      {"WaitsForEverForADrep", "drep-lost",
       [](Wire& wire) {
         wire.on<Req>([&](Req& req) {
           if (wire.seen[req.local_qpn.value]++ > 1) req.service_id = {};
         });
       },
       Grade::kWarning},
      {"KeepsTheSlotsOfDeadHosts", "host-vanishes",
       [](Wire& wire) {
         int& held = wire.seen[0];
         wire.on<Req>([&](Req& req) {
           if (held >= 2) req.service_id = {};
         });
         wire.on<Rep>([&](Rep&) { held += wire.count<Rep>() == 1 ? 1 : 0; });
         wire.on<Drep>([&](Drep&) { held = 0; });
       }},
      {"TakesAnyPsn", "takes-lost-packet",
       [](Wire& wire) {
         if (wire.is_mad) return;
         Psn& psn = wire.packet.bth.psn;
         if (wire.inbound) wire.data_psn = psn;
         const int taken = wire.seen[wire.rep.local_comm_id.value] += wire.inbound ? 1 : 0;
         psn = wire.inbound ? Psn{(wire.rep.starting_psn.value + taken - 1) & Psn::kMax}
                            : wire.data_psn;
       }},
      {"SilentToADuplicate", "takes-lost-ack", never_sends_again},
      {"WholeWordsOnly", "takes-pad-lengths",
       [](Wire& wire) { wire.drop_if(wire.packet.payload.size() % 4 != 0); }, Grade::kWarning},
      {"AcknowledgesAnyRKey", "takes-wrong-rkey",
       [](Wire& wire) { wire.packet.aeth.syndrome = 0x1f; }, Grade::kWarning},
      {"AWrongRKey", "sends-first-write", [](Wire& wire) { wire.packet.reth.rkey ^= 0x100U; }},
      {"AWrongRethLength", "sends-first-write",
       [](Wire& wire) { wire.packet.reth.dma_length -= 4; }},
      {"DataToItsOwnQpn", "sends-first-write",
       [](Wire& wire) {
         if (!wire.is_mad) wire.packet.bth.destination_qp = wire.rep.local_qpn;
       }},
      {"LeavesOutTheLastPsn", "sends-psn-wrap",
       [](Wire& wire) {
         Psn& psn = wire.packet.bth.psn;
         if (!wire.is_mad && !wire.inbound && psn != wire.req.starting_psn)
           psn.value = (psn.value + 1) & Psn::kMax;
       }},
      {"NoResendAfterANak", "sends-lost-packet", never_sends_again},
      {"NoAckTimer", "sends-lost-ack", never_sends_again},
      {"NoResendAfterRnr", "sends-rnr", never_sends_again},
      {"IgnoresAFatalNak", "sends-refused",
       [](Wire& wire) { wire.drop_if(!wire.is_mad && wire.packet.aeth.syndrome == 0x62); },
       Grade::kWarning},
      {"AnyDrepEndsTheConnection", "drep-unasked",
       [](Wire& wire) {
         wire.on<Drep>([&](Drep&) {
           if (wire.inbound) wire.become_rej();
         });
       },
       Grade::kWarning},
      {"NoRejOnceEstablished", "rej-after-rtu",
       [](Wire& wire) { wire.on<Rej>([&](Rej&) { wire.drop_if(wire.count<Rtu>() > 0); }); },
       Grade::kWarning},
      {"ATidOfItsOwn", "rep-echoes-tid", [](Wire& wire) { wire.mad[15] ^= wire.inbound ? 0 : 1; },
       Grade::kWarning},
      {"AFixedInitiatorDepth", "read-depths",
       [](Wire& wire) { wire.on<Rep>([](Rep& rep) { rep.initiator_depth = 4; }); },
       Grade::kWarning},
      {"AConstantPsn", "fresh-psn",
       [](Wire& wire) { wire.on<Rep>([](Rep& rep) { rep.starting_psn = {}; }); }, Grade::kWarning},
      {"NoDataBeforeTheRtu", "data-before-rtu",
       [](Wire& wire) { wire.drop_if(!wire.is_mad && wire.count<Rtu>() == 0); }, Grade::kWarning},
      {"AShortFixedTimer", "rep-timer",
       [](Wire& wire) { wire.on<Req>([](Req& req) { req.local_cm_response_timeout = 16; }); },
       Grade::kWarning},
      {"AFixedRetryCount", "rep-retry-count",
       [](Wire& wire) { wire.on<Req>([](Req& req) { req.max_cm_retries = 7; }); }, Grade::kWarning},
      {"HoldsAHalfOpenSlotForLong", "half-open-freed",
       [](Wire& wire) { wire.on<Req>([](Req& req) { req.local_cm_response_timeout = 20; }); },
       Grade::kWarning},
      {"NoSmallMtu", "mtu-smallest",
       [](Wire& wire) {
         wire.on<Req>([](Req& req) {
           if (req.path_mtu == Mtu::k256) req.path_mtu = {};
         });
       },
       Grade::kWarning},
      {"SendsAtOneMtu", "mtu-smallest",
       [](Wire& wire) { wire.on<Req>([](Req& req) { req.path_mtu = Mtu::k1024; }); }},
      {"SendsAtOneMtuBelowTheLargest", "mtu-largest",
       [](Wire& wire) { wire.on<Req>([](Req& req) { req.path_mtu = Mtu::k1024; }); }},
      {"NoMtuInRej26", "mtu-largest",
       [](Wire& wire) {
         wire.on<Req>([](Req& req) {
           if (req.path_mtu == Mtu::k4096) req.path_mtu = {};
         });
         wire.on<Rej>([](Rej& rej) { rej.ari_length = 0; });
       },
       Grade::kWarning},
  };
}

}  // namespace fpgacm::check
