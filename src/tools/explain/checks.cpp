#include "tools/explain/checks.hpp"

#include "judge/byte_order.hpp"
#include "mad/cm_codec.hpp"
#include "mad/ip_cm.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

void check_identity(Story& story, std::uint64_t frame, CommId id, Guid ca) {
  if (id == CommId{}) {
    story.fault({"zero_comm_id", frame, "local_comm_id",
                 "the communication ID is 0, which peers take for 'not known yet'",
                 "Use IDs that are never 0, and that differ from one boot to the next"});
  }
  if (ca == Guid{}) {
    story.fault({"zero_ca_guid", frame, "local_ca_guid",
                 "the CA GUID is zero, so a peer cannot tell this node from others like it",
                 "Send the node GUID, which must be different on every board"});
  }
}

// An adapter numbers its ports on from its node GUID.
bool is_port_of(const Gid& port, Guid ca) { return port.guid().value - ca.value <= 2; }

}  // namespace

bool check_pkey(Story& story, const Message& message, PKey of_request) {
  const PKey pkey = message.packet.path.pkey;
  if (!message.link || mad::same_partition(pkey, of_request)) return true;
  story.fault({"wrong_pkey", message.frame, "bth.pkey",
               fmt::format("the P_Key is {}, but the request's was {}", pkey, of_request),
               "Stay in the request's partition: the receiver drops packets of any other"});
  return false;
}

Finding out_of_step(std::uint64_t frame, std::string_view sign) {
  return {"clocks_disagree", frame, "",
          fmt::format("{}, so the two directions are out of step, and less can be checked", sign),
          "Capture both directions on one clock"};
}

Finding byte_swapped_service(std::uint64_t frame, ServiceId seen, ServiceId meant) {
  return {"byte_swapped_service_id", frame, "service_id",
          fmt::format("ServiceID {} is {} byte-swapped", seen, text::service_name(meant)),
          fmt::format("Send it most significant byte first, as {}", meant)};
}

void check_service(Story& story, std::uint64_t frame, ServiceId service, Bytes private_data) {
  const auto space = mad::port_space(service);
  for (const ServiceId meant : judge::byte_swaps_of(service)) {
    const auto meant_space = mad::port_space(meant);
    const bool known =
        meant == kDefaultService || (meant_space && meant_space != PortSpace::kIpoib);
    if (!space && known) story.fault(byte_swapped_service(frame, service, meant));
  }
  if (!space || mad::find_ip_cm_header(service, private_data)) return;
  // Two AF_IB ends need no header, and they meet in the IB port space.
  const bool could_be_af_ib = space == PortSpace::kIb && private_data[0] == 0;
  story.fault(
      {"bad_ip_cm_header", frame, "private_data",
       fmt::format("{} is an IP CM service, but the private data starts with {}, which is no IP "
                   "CM header: a Linux listener on an IP address rejects that",
                   text::service_name(service), text::hex(private_data.first(2))),
       "Start it with the 36-byte header: 00, 40 (IPv4) or 60 (IPv6), the source port, and "
       "the source and destination addresses",
       could_be_af_ib ? Severity::kNote : Severity::kFault});
}

void check_qpn(Story& story, std::uint64_t frame, std::string_view field, Qpn qpn) {
  if (mad::is_data_qp(qpn)) return;
  story.fault(
      {"reserved_qpn", frame, field,
       fmt::format("QPN {} is reserved for {}", qpn, qpn.value > 1 ? "multicast" : "management"),
       field == "local_eecn" ? "With XRC, put the QPN in the REP's Local EECN field"
                             : "Number data QPs from 2 to 0xfffffe"});
}

void check_req(Story& story, const Message& message, const mad::Req& req) {
  const std::uint64_t frame = message.frame;
  check_identity(story, frame, req.local_comm_id, req.local_ca_guid);
  check_service(story, frame, req.service_id, req.private_data);
  check_qpn(story, frame, "local_qpn", req.local_qpn);
  if (!is_valid(req.path_mtu)) {
    story.fault({"bad_path_mtu", frame, "path_mtu",
                 fmt::format("{} is the code of no MTU", static_cast<unsigned>(req.path_mtu)),
                 "Use 1 to 5 for 256 to 4096 bytes, in the top four bits of byte 50"});
  }
  if (!mad::qp_type_of(req)) {
    story.fault({"bad_qp_type", frame, "transport_service_type",
                 "the REQ asks for a QP type that is not RC, UC or XRC",
                 "Use 0 for RC, 1 for UC, or 3 with extended type 1 for XRC"});
  }
  if (!mad::same_partition(req.pkey, req.pkey)) {
    story.fault({"wrong_pkey", frame, "pkey", fmt::format("P_Key {} names no partition", req.pkey),
                 "Send the path's P_Key; the default is 0xffff"});
  } else if (message.link && !mad::same_partition(req.pkey, message.packet.path.pkey)) {
    story.note({"wrong_pkey", frame, "pkey",
                fmt::format("the REQ names P_Key {}, but travels with {}", req.pkey,
                            message.packet.path.pkey),
                "Use the path's P_Key for both, unless the partitions differ on purpose"});
  }
}

void check_rep(Story& story, std::uint64_t frame, const mad::Req& req, const mad::Rep& rep) {
  check_identity(story, frame, rep.local_comm_id, rep.local_ca_guid);
  const QpType type = mad::qp_type_of(req).value_or(QpType::kRc);
  check_qpn(story, frame, type == QpType::kXrc ? "local_eecn" : "local_qpn",
            mad::qpn_of(rep, type));
  const Guid ca = rep.local_ca_guid;
  const bool one_adapter =
      req.primary.local_gid == req.primary.remote_gid ||
      (is_port_of(req.primary.local_gid, ca) && is_port_of(req.primary.remote_gid, ca));
  if (ca == req.local_ca_guid && ca != Guid{} && !one_adapter) {
    story.fault({"shared_ca_guid", frame, "local_ca_guid",
                 fmt::format("both ends give CA GUID {}", ca),
                 "Unless they are one adapter, send the responder's own node GUID: do not echo "
                 "the REQ's"});
  }
}

}  // namespace fpgacm::trace
