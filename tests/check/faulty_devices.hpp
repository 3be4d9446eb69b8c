// The reference device with one mistake each, made by changing what it hears and says.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "mad/cm_codec.hpp"
#include "mad/packet.hpp"

namespace fpgacm::check {

/// A packet between the fabric and the device, and what the device has been through.
struct Wire {
  /// If the packet is such a message, calls `change` on it. That may `drop` it.
  template <class Message, class Change>
  void on(Change change) {
    if (!is_mad || mad::cm_attribute(header) != Message::kAttribute) return;
    auto message = mad::decode_cm<Message>(mad);
    const Message before = message;
    change(message);
    mad::Octets<Message::kSize> was, is;
    if (mad::encode(before, std::span{was}) && mad::encode(message, std::span{is}) && was != is) {
      std::copy(is.begin(), is.end(), mad.begin() + mad::Header::kSize);
    }
  }
  void drop_if(bool condition) { dropped = dropped || condition; }
  bool seen_before(std::uint64_t key) { return !seen.insert(key).second; }

  bool inbound = false;
  bool is_mad = false;
  bool dropped = false;
  mad::Packet packet;
  mad::Header header;
  mad::Mad mad{};

  // The last of each, as the device itself had it.
  mad::Req req;
  std::uint64_t req_tid = 0;
  mad::Rep rep;
  std::set<std::uint64_t> seen;
};

struct FaultyDevice {
  const char* mistake;
  const char* fails;  ///< The scenario that is meant to catch it.
  void (*distort)(Wire&);
};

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
      {"PsnTheWrongWayRound", "first-data",
       [](Wire& wire) {
         const std::uint32_t shift = wire.rep.starting_psn.value - wire.req.starting_psn.value;
         Psn& psn = wire.packet.bth.psn;
         psn.value = (wire.inbound ? psn.value + shift : psn.value - shift) & Psn::kMax;
       }},
      {"NoServiceIdCheck", "unknown-service",
       [](Wire& wire) { wire.on<Req>([](Req& req) { req.service_id = kDefaultService; }); }},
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
  };
}

}  // namespace fpgacm::check
