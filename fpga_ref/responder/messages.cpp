#include "fpga_ref/responder/messages.hpp"

#include <algorithm>

#include "mad/cm_codec.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::ref {
namespace {

// Every value came off the wire or passed `find_fault`, so each fits its field.
template <class Message>
void write(const Message& message, std::uint64_t tid, mad::Datagram& out) {
  static_cast<void>(mad::encode_cm(message, tid, out.mad));
}

template <class Message>
void add_private_data(const Slot& slot, Message& message) {
  std::copy_n(slot.private_data, slot.private_data_size, message.private_data.begin());
}

[[gnu::noinline]] mad::Rep make_rep(const Config& config, const Slot& slot, Qpn qpn) {
  const Request& peer = slot.peer;
  mad::Rep rep{
      .local_comm_id = slot.comm_id,
      .remote_comm_id = peer.comm_id,
      .starting_psn = slot.starting_psn,
      .responder_resources = std::min(peer.initiator_depth, config.responder_resources),
      .initiator_depth = std::min(peer.responder_resources, config.initiator_depth),
      .target_ack_delay = config.ack_delay,
      .failover = peer.has_alternate_path ? mad::Failover::kUnsupported : mad::Failover::kAccepted,
      .rnr_retry_count = config.rnr_retry_count,
      .local_ca_guid = config.ca_guid};
  mad::set_qp(rep, peer.type, qpn);
  return rep;
}

void write_rep(const Config& config, const Slot& slot, Qpn qpn, mad::Datagram& out) {
  mad::Rep rep = make_rep(config, slot, qpn);
  add_private_data(slot, rep);
  write(rep, slot.peer.tid, out);
}

void write_rej(const Config& config, const Slot& slot, mad::Datagram& out) {
  mad::Rej rej{.local_comm_id = slot.comm_id,
               .remote_comm_id = slot.peer.comm_id,
               .message_rejected = mad::Rejected::kOther,
               .reason = RejectReason::kConsumer};
  if (slot.send == Send::kRefusal) {
    rej.local_comm_id = CommId{};  // The peer never learnt it.
    rej.message_rejected = mad::Rejected::kReq;
    rej.reason = slot.reason;
    add_private_data(slot, rej);
  } else if (slot.send == Send::kGiveUp) {
    rej.reason = RejectReason::kTimeout;
    mad::set_ari(rej, config.ca_guid);
  }
  write(rej, slot.peer.tid, out);
}

}  // namespace

Request keep_request(const Config& config, const mad::Datagram& datagram, const mad::Req& req) {
  const Path& arrival = datagram.path;
  Path path = mad::passive_path(req, arrival);
  if (arrival.is_global()) {
    // A slot has room for one pair of GIDs. The REQ's own may differ from those of the packet that
    // carried it, and only the packet's are known to reach the sender.
    path.local_gid = arrival.local_gid;
    path.remote_gid = arrival.remote_gid;
  }
  return {.tid = mad::header_of(datagram.mad).tid,
          .ca_guid = req.local_ca_guid,
          .path = path,
          .comm_id = req.local_comm_id,
          .qpn = req.local_qpn,
          .starting_psn = req.starting_psn,
          .source_lid = arrival.remote_lid,
          .destination_lid = arrival.local_lid,
          .pkey = arrival.pkey,
          .sl = arrival.sl,
          .type = *mad::qp_type_of(req),
          .responder_resources = req.responder_resources,
          .initiator_depth = req.initiator_depth,
          .retry_count = req.retry_count,
          .rnr_retry_count = req.rnr_retry_count,
          .ack_timeout = req.primary.local_ack_timeout,
          .response_timeout = std::min(req.local_cm_response_timeout, config.max_response_timeout),
          .max_retries = std::min(req.max_cm_retries, config.max_retries),
          .has_alternate_path = mad::has_alternate_path(req)};
}

void write_message(const Config& config, const Slot& slot, Qpn qpn, mad::Datagram& out) {
  const Request& peer = slot.peer;
  out.path = peer.path;
  out.path.remote_lid = peer.source_lid;
  out.path.local_lid = peer.destination_lid;
  out.path.pkey = peer.pkey;
  out.path.sl = peer.sl;

  if (slot.send == Send::kRep) {
    write_rep(config, slot, qpn, out);
  } else if (slot.send == Send::kDreq) {
    const std::uint64_t tid = slot.comm_id.value;  // A new transaction, so the choice is ours.
    write(mad::Dreq{slot.comm_id, peer.comm_id, peer.qpn}, tid, out);
  } else {
    write_rej(config, slot, out);
  }
}

void write_reply(const Config& config, const Reply& reply, const mad::Datagram& received,
                 mad::Datagram& out) {
  const std::uint64_t tid = mad::header_of(received.mad).tid;
  out.path = received.path;

  if (reply.send == Send::kDrep) {
    write(mad::Drep{reply.local_comm_id, reply.remote_comm_id}, tid, out);
  } else if (reply.send == Send::kApr) {
    write(mad::Apr{.local_comm_id = reply.local_comm_id,
                   .remote_comm_id = reply.remote_comm_id,
                   .status = mad::AprStatus::kUnsupported},
          tid, out);
  } else {
    mad::Rej rej{.remote_comm_id = reply.remote_comm_id,
                 .message_rejected = mad::Rejected::kReq,
                 .reason = reply.reason};
    if (reply.reason == RejectReason::kInvalidMtu) mad::set_ari(rej, config.mtu);
    write(rej, tid, out);
  }
}

QpAttributes qp_attributes_of(const Config& config, const Slot& slot, Qpn qpn) {
  const Request& peer = slot.peer;
  return mad::passive_attributes({peer.type, peer.qpn, peer.starting_psn, peer.retry_count,
                                  peer.rnr_retry_count, peer.ack_timeout},
                                 make_rep(config, slot, qpn), peer.path);
}

}  // namespace fpgacm::ref
