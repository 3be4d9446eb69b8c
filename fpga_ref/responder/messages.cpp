#include "fpga_ref/responder/messages.hpp"

#include <algorithm>

#include "mad/mapping.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::ref {
namespace {

using mad::Header, mad::Req, mad::ReqPath, mad::Rep, mad::Rej, mad::place_of;

constexpr mad::Place kPreamble = place_of(&Header::base_version).first(32);
constexpr std::uint32_t kCmSend =
    mad::kBaseVersion << 24U | static_cast<unsigned>(mad::MadClass::kCm) << 16U |
    mad::kClassVersion << 8U | static_cast<unsigned>(mad::Method::kSend);
constexpr mad::Place kPrimary = place_of(&Req::primary);
constexpr auto kNoQpType = static_cast<QpType>(3);

// Every message but a REQ has its two IDs where a REP does. A REQ's path is its sender's view.
constexpr auto kHeard = std::to_array<mad::small::Field>(
    {FPGACM_MAPPED(Heard, preamble, kPreamble),
     FPGACM_MAPPED(Heard, attribute, place_of(&Header::attribute_id)),
     FPGACM_MAPPED(Heard, request.tid, place_of(&Header::tid)),
     FPGACM_MAPPED(Heard, request.comm_id, place_of(&Rep::local_comm_id)),
     FPGACM_MAPPED(Heard, our_id, place_of(&Rep::remote_comm_id)),
     FPGACM_MAPPED(Heard, our_qpn, place_of(&mad::Dreq::remote_qpn)),
     FPGACM_MAPPED(Heard, acknowledged, place_of(&mad::Mra::message_acknowledged)),
     FPGACM_MAPPED(Heard, service_timeout, place_of(&mad::Mra::service_timeout)),
     FPGACM_MAPPED(Heard, reason, place_of(&Rej::reason)),
     FPGACM_MAPPED(Heard, ari_length, place_of(&Rej::ari_length)),
     FPGACM_MAPPED(Heard, ari_guid, place_of(&Rej::ari).first(64)),
     FPGACM_MAPPED(Heard, service, place_of(&Req::service_id)),
     FPGACM_MAPPED(Heard, transport, place_of(&Req::transport_service_type)),
     FPGACM_MAPPED(Heard, extended_transport, place_of(&Req::extended_transport_type)),
     FPGACM_MAPPED(Heard, alternate_lid, place_of(&ReqPath::local_lid, place_of(&Req::alternate))),
     FPGACM_MAPPED(Heard, request.ca_guid, place_of(&Req::local_ca_guid)),
     FPGACM_MAPPED(Heard, request.qpn, place_of(&Req::local_qpn)),
     FPGACM_MAPPED(Heard, request.starting_psn, place_of(&Req::starting_psn)),
     FPGACM_MAPPED(Heard, request.reads_issued, place_of(&Req::responder_resources)),
     FPGACM_MAPPED(Heard, request.reads_served, place_of(&Req::initiator_depth)),
     FPGACM_MAPPED(Heard, request.retry_count, place_of(&Req::retry_count)),
     FPGACM_MAPPED(Heard, request.rnr_retry_count, place_of(&Req::rnr_retry_count)),
     FPGACM_MAPPED(Heard, request.response_timeout, place_of(&Req::local_cm_response_timeout)),
     FPGACM_MAPPED(Heard, request.max_retries, place_of(&Req::max_cm_retries)),
     FPGACM_MAPPED(Heard, request.ack_timeout, place_of(&ReqPath::local_ack_timeout, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.pkey, place_of(&Req::pkey)),
     FPGACM_MAPPED(Heard, request.path.mtu, place_of(&Req::path_mtu)),
     FPGACM_MAPPED(Heard, request.path.local_gid, place_of(&ReqPath::remote_gid, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.remote_gid, place_of(&ReqPath::local_gid, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.local_lid, place_of(&ReqPath::remote_lid, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.remote_lid, place_of(&ReqPath::local_lid, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.flow_label, place_of(&ReqPath::flow_label, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.sl, place_of(&ReqPath::sl, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.traffic_class, place_of(&ReqPath::traffic_class, kPrimary)),
     FPGACM_MAPPED(Heard, request.path.rate, place_of(&ReqPath::packet_rate, kPrimary))});

// Any message. The kinds' fields overlap, so those that it lacks must stay zero.
struct Said {
  mad::CmAttribute attribute{};
  RejectReason reason{};
  mad::Rejected rejected{};
  std::uint8_t ari_length = 0;
  Mtu ari_mtu{};
  mad::AprStatus apr_status{};
  std::uint8_t reads_served = 0;
  std::uint8_t reads_issued = 0;
  std::uint8_t ack_delay = 0;
  bool lacks_failover = false;
  std::uint8_t rnr_retry_count = 0;
  bool has_srq = false;
  std::uint32_t preamble = 0;
  CommId our_id;
  CommId peer_id;
  Qpn our_qpn;
  Qpn our_xrc_qpn;
  Qpn peer_qpn;
  Psn psn;
  std::uint64_t tid = 0;
  Guid ca_guid;
  Guid ari_guid;
};

static_assert(static_cast<int>(mad::Failover::kUnsupported) == 1);
constexpr auto kSaid = std::to_array<mad::small::Field>(
    {FPGACM_MAPPED(Said, preamble, kPreamble),
     FPGACM_MAPPED(Said, attribute, place_of(&Header::attribute_id)),
     FPGACM_MAPPED(Said, tid, place_of(&Header::tid)),
     FPGACM_MAPPED(Said, our_id, place_of(&Rep::local_comm_id)),
     FPGACM_MAPPED(Said, peer_id, place_of(&Rep::remote_comm_id)),
     FPGACM_MAPPED(Said, our_qpn, place_of(&Rep::local_qpn)),
     FPGACM_MAPPED(Said, our_xrc_qpn, place_of(&Rep::local_eecn)),
     FPGACM_MAPPED(Said, psn, place_of(&Rep::starting_psn)),
     FPGACM_MAPPED(Said, reads_served, place_of(&Rep::responder_resources)),
     FPGACM_MAPPED(Said, reads_issued, place_of(&Rep::initiator_depth)),
     FPGACM_MAPPED(Said, ack_delay, place_of(&Rep::target_ack_delay)),
     FPGACM_MAPPED(Said, lacks_failover, place_of(&Rep::failover)),
     FPGACM_MAPPED(Said, rnr_retry_count, place_of(&Rep::rnr_retry_count)),
     FPGACM_MAPPED(Said, has_srq, place_of(&Rep::srq)),
     FPGACM_MAPPED(Said, ca_guid, place_of(&Rep::local_ca_guid)),
     FPGACM_MAPPED(Said, reason, place_of(&Rej::reason)),
     FPGACM_MAPPED(Said, rejected, place_of(&Rej::message_rejected)),
     FPGACM_MAPPED(Said, ari_length, place_of(&Rej::ari_length)),
     FPGACM_MAPPED(Said, ari_mtu, place_of(&Rej::ari).first(4)),
     FPGACM_MAPPED(Said, ari_guid, place_of(&Rej::ari).first(64)),
     FPGACM_MAPPED(Said, peer_qpn, place_of(&mad::Dreq::remote_qpn)),
     FPGACM_MAPPED(Said, apr_status, place_of(&mad::Apr::status))});

// A reply has the TID and the IDs of the message that it answers.
constexpr auto kAnswered =
    std::to_array<mad::small::Field>({FPGACM_MAPPED(Said, tid, place_of(&Header::tid)),
                                      FPGACM_MAPPED(Said, peer_id, place_of(&Rep::local_comm_id)),
                                      FPGACM_MAPPED(Said, our_id, place_of(&Rep::remote_comm_id))});

// Every value came off the wire or passed `find_fault`, so each fits its field.
void say(Send send, Said& said, mad::Mad& mad) {
  using enum mad::CmAttribute;
  static constexpr std::array kAttributes{kRej, kRep, kRej, kRej, kRej, kDreq, kDrep, kApr};
  said.preamble = kCmSend;
  said.attribute = kAttributes[static_cast<std::size_t>(send)];
  if (send == Send::kRefusal) said.our_id = {};  // The peer never learnt it.
  static_cast<void>(mad::small::write(kSaid, &said, mad));
}

void fill_rep(const Config& config, const Slot& slot, Qpn qpn, Said& rep) {
  const Request& peer = slot.peer;
  rep.has_srq = peer.type == QpType::kXrc;
  (rep.has_srq ? rep.our_xrc_qpn : rep.our_qpn) = qpn;
  rep.psn = slot.starting_psn;
  rep.reads_served = peer.reads_served;
  rep.reads_issued = peer.reads_issued;
  rep.ack_delay = config.ack_delay;
  rep.lacks_failover = peer.has_alternate_path;
  rep.rnr_retry_count = config.rnr_retry_count;
  rep.ca_guid = config.ca_guid;
}

void lower(std::uint8_t& value, std::uint8_t most) { value = std::min(value, most); }

}  // namespace

bool hear(const Config& config, const mad::Datagram& datagram, Heard& heard) {
  mad::small::read(kHeard, datagram.mad.data(), &heard);
  Request& request = heard.request;
  const Path& arrival = datagram.path;
  request.type = mad::qp_type_of(heard.transport, heard.extended_transport).value_or(kNoQpType);
  request.has_alternate_path = heard.alternate_lid != Lid{};
  lower(request.reads_served, config.responder_resources);
  lower(request.reads_issued, request.type == QpType::kXrc ? 0 : config.initiator_depth);
  lower(request.response_timeout, config.max_response_timeout);
  lower(request.max_retries, config.max_retries);

  request.source_lid = arrival.remote_lid;
  request.destination_lid = arrival.local_lid;
  request.pkey = arrival.pkey;
  request.sl = arrival.sl;
  request.path.packet_lifetime = mad::packet_lifetime_of(request.ack_timeout);
  mad::fit_to_arrival(request.path, arrival);
  if (arrival.is_global()) {
    // A slot has room for one pair of GIDs. The REQ's own may differ from those of the packet that
    // carried it, and only the packet's are known to reach the sender.
    request.path.local_gid = arrival.local_gid;
    request.path.remote_gid = arrival.remote_gid;
  }
  return heard.preamble == kCmSend;
}

void write_message(const Config& config, const Slot& slot, Qpn qpn, mad::Datagram& out) {
  const Request& peer = slot.peer;
  out.path = peer.path;
  out.path.remote_lid = peer.source_lid;
  out.path.local_lid = peer.destination_lid;
  out.path.pkey = peer.pkey;
  out.path.sl = peer.sl;

  Said said{.our_id = slot.comm_id, .peer_id = peer.comm_id, .tid = peer.tid};
  std::size_t private_room = 0;
  if (slot.send == Send::kRep) {
    fill_rep(config, slot, qpn, said);
    private_room = sizeof(Rep::private_data);
  } else if (slot.send == Send::kRefusal) {
    said.reason = slot.reason;
    private_room = sizeof(Rej::private_data);
  } else if (slot.send == Send::kDreq) {
    said.tid = slot.comm_id.value;  // A new transaction, so the choice is ours.
    said.peer_qpn = peer.qpn;
  } else {
    said.rejected = mad::Rejected::kOther;
    said.reason = RejectReason::kConsumer;
  }
  if (slot.send == Send::kGiveUp) {
    said.reason = RejectReason::kTimeout;
    said.ari_length = sizeof(Guid);
    said.ari_guid = config.ca_guid;
  }
  say(slot.send, said, out.mad);
  if (private_room > 0)
    std::copy_n(slot.private_data, slot.private_data_size, out.mad.end() - private_room);
}

void write_reply(const Config& config, Reply reply, const mad::Datagram& received,
                 mad::Datagram& out) {
  out.path = received.path;
  Said said{.reason = reply.reason};
  mad::small::read(kAnswered, received.mad.data(), &said);
  if (reply.send == Send::kApr) said.apr_status = mad::AprStatus::kUnsupported;
  if (reply.reason == RejectReason::kInvalidMtu) {
    said.ari_length = 1;
    said.ari_mtu = config.mtu;
  }
  say(reply.send, said, out.mad);
}

void set_qp_attributes(const Slot& slot, Qpn qpn, QpAttributes& qp) {
  const Request& peer = slot.peer;
  qp.type = peer.type;
  qp.role = Role::kPassive;
  qp.qp_num = qpn;
  qp.remote_read = peer.reads_served > 0;
  qp.path = peer.path;
  qp.dest_qp_num = peer.qpn;
  qp.rq_psn = slot.starting_psn;
  qp.max_dest_rd_atomic = peer.reads_served;
  qp.sq_psn = peer.starting_psn;
  qp.max_rd_atomic = peer.reads_issued;
  qp.retry_cnt = peer.retry_count;
  qp.rnr_retry = peer.rnr_retry_count;
  qp.timeout = static_cast<std::uint8_t>(peer.path.packet_lifetime + 1);
  mad::clear_what_the_type_lacks(qp);
}

}  // namespace fpgacm::ref
