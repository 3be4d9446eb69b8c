#include "judge/cm_fields.hpp"

#include <algorithm>

#include "judge/byte_order.hpp"
#include "judge/control.hpp"
#include "mad/catalog.hpp"
#include "mad/cm_codec.hpp"
#include "mad/ip_cm.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "mad/sidr.hpp"
#include "text/format.hpp"

namespace fpgacm::judge {
namespace {

using mad::CmAttribute;

constexpr unsigned kBody = mad::at(mad::Header::kSize);

const mad::FormatInfo* format_of(const mad::Mad& mad) {
  return mad::find_cm_format(mad::header_of(mad).attribute_id);
}

std::string_view type_of(const mad::Mad& mad) {
  const mad::FormatInfo* format = format_of(mad);
  return format != nullptr ? format->name : "MAD";
}

// `start` is where the field's format begins, in bits.
bool differ_in(const mad::FieldInfo& field, unsigned start, const mad::Mad& a, const mad::Mad& b) {
  const unsigned end = start + field.offset + field.width;
  for (unsigned bit = start + field.offset; bit < end; ++bit) {
    if (((a[bit / 8] ^ b[bit / 8]) & (0x80U >> bit % 8)) != 0) return true;
  }
  return false;
}

Finding unused_field(std::uint64_t frame, std::string_view field, std::string cause) {
  return {"unused_field", frame, field, std::move(cause),
          "Send zeros there: hosts ignore it today, but ECE shows that it may gain a meaning"};
}

void check_reserved(const mad::Mad& mad, std::span<const mad::FieldInfo> fields, unsigned start,
                    std::uint64_t frame, Findings& found) {
  for (const mad::FieldInfo& field : fields) {
    if (field.format != mad::Format::kReserved || !differ_in(field, start, mad, {})) continue;
    found.note(unused_field(frame, "reserved",
                            fmt::format("the {} has reserved bits set, in the field at byte {}",
                                        type_of(mad), (start + field.offset) / 8)));
  }
}

void check_identity(CommId id, Guid ca, std::uint64_t frame, Findings& found) {
  if (id == CommId{}) {
    found.fault({"zero_comm_id", frame, "local_comm_id",
                 "the communication ID is 0, which peers take for 'not known yet'",
                 "Use IDs that are never 0, and that differ from one boot to the next"});
  }
  if (ca == Guid{}) {
    found.fault({"zero_ca_guid", frame, "local_ca_guid",
                 "the CA GUID is zero, so a peer cannot tell this node from others like it",
                 "Send the node GUID, which must be different on every board"});
  }
}

void check_qpn(std::string_view field, Qpn qpn, std::uint64_t frame, Findings& found) {
  if (mad::is_data_qp(qpn)) return;
  found.fault(
      {"reserved_qpn", frame, field,
       fmt::format("QPN {} is reserved for {}", qpn, qpn.value > 1 ? "multicast" : "management"),
       field == "local_eecn" ? "With XRC, put the QPN in the REP's Local EECN field"
                             : "Number data QPs from 2 to 0xfffffe"});
}

// An adapter numbers its ports on from its node GUID.
bool is_port_of(const Gid& port, Guid ca) { return port.guid().value - ca.value <= 2; }

void check_own_guid(const mad::Req& req, Guid ca, std::uint64_t frame, Findings& found) {
  const bool one_adapter =
      req.primary.local_gid == req.primary.remote_gid ||
      (is_port_of(req.primary.local_gid, ca) && is_port_of(req.primary.remote_gid, ca));
  if (ca != req.local_ca_guid || ca == Guid{} || one_adapter) return;
  found.fault({"shared_ca_guid", frame, "local_ca_guid",
               fmt::format("both ends give CA GUID {}", ca),
               "Unless they are one adapter, send the responder's own node GUID: do not echo "
               "the REQ's"});
}

// A note, as Linux sends whatever its application gives. The harm comes only with the READs.
void check_depth(std::string_view field, unsigned depth, std::string_view of_req, unsigned offered,
                 std::uint64_t frame, Findings& found) {
  if (depth <= offered) return;
  found.note({"depth_above_offer", frame, field,
              fmt::format("the REP allows {} READs at once, but the REQ's {} is {}", depth, of_req,
                          offered),
              "Send the lower of the two: more READs than a side serves end the connection"});
}

}  // namespace

void check_req(const mad::Req& req, std::uint64_t frame, Findings& found) {
  check_identity(req.local_comm_id, req.local_ca_guid, frame, found);
  check_service(req.service_id, req.private_data, frame, found);
  check_qpn("local_qpn", req.local_qpn, frame, found);
  if (!is_valid(req.path_mtu)) {
    found.fault({"bad_path_mtu", frame, "path_mtu",
                 fmt::format("{} is the code of no MTU", static_cast<unsigned>(req.path_mtu)),
                 "Use 1 to 5 for 256 to 4096 bytes, in the top four bits of byte 50"});
  }
  if (!mad::qp_type_of(req)) {
    found.fault({"bad_qp_type", frame, "transport_service_type",
                 "the REQ asks for a QP type that is not RC, UC or XRC",
                 "Use 0 for RC, 1 for UC, or 3 with extended type 1 for XRC"});
  }
  if (!mad::same_partition(req.pkey, req.pkey)) {
    found.fault({"wrong_pkey", frame, "pkey", fmt::format("P_Key {} names no partition", req.pkey),
                 "Send the path's P_Key; the default is 0xffff"});
  }
}

void check_rep(const mad::Req& req, const mad::Rep& rep, std::uint64_t frame, Findings& found) {
  check_identity(rep.local_comm_id, rep.local_ca_guid, frame, found);
  const QpType type = mad::qp_type_of(req).value_or(QpType::kRc);
  const bool is_xrc = type == QpType::kXrc;
  check_qpn(is_xrc ? "local_eecn" : "local_qpn", mad::qpn_of(rep, type), frame, found);
  check_own_guid(req, rep.local_ca_guid, frame, found);
  if (is_register_service(req.service_id)) check_window(req, rep, frame, found);
  if (const Qpn spare = is_xrc ? rep.local_qpn : rep.local_eecn;
      spare != Qpn{} && mad::is_data_qp(mad::qpn_of(rep, type))) {
    found.note(unused_field(
        frame, is_xrc ? "local_qpn" : "local_eecn",
        fmt::format("the REP has {} in a field that {} does not use", spare, to_string(type))));
  }
  if (type == QpType::kUc) return;
  check_depth("responder_resources", rep.responder_resources, "initiator_depth",
              req.initiator_depth, frame, found);
  check_depth("initiator_depth", rep.initiator_depth, "responder_resources",
              req.responder_resources, frame, found);
}

void check_service(ServiceId service, Bytes private_data, std::uint64_t frame, Findings& found) {
  const auto space = mad::port_space(service);
  for (const ServiceId meant : byte_swaps_of(service)) {
    const auto meant_space = mad::port_space(meant);
    const bool known = meant == kDefaultService || meant == kControlService ||
                       (meant_space && meant_space != PortSpace::kIpoib);
    if (!space && known) found.fault(byte_swapped_service(frame, service, meant));
  }
  if (!space || mad::find_ip_cm_header(service, private_data)) return;
  // Two AF_IB ends need no header, and they meet in the IB port space.
  const bool could_be_af_ib = space == PortSpace::kIb && private_data[0] == 0;
  found.fault(
      {"bad_ip_cm_header", frame, "private_data",
       fmt::format("{} is an IP CM service, but the private data starts with {}, which is no IP "
                   "CM header: a Linux listener on an IP address rejects that",
                   text::service_name(service), text::hex(private_data.first(2))),
       "Start it with the 36-byte header: 00, 40 (IPv4) or 60 (IPv6), the source port, and "
       "the source and destination addresses",
       could_be_af_ib ? Severity::kNote : Severity::kFault});
}

void check_sidr_rep(ServiceId service, const mad::SidrRep& rep, std::uint64_t frame,
                    Findings& found) {
  if (rep.status != mad::SidrStatus::kSuccess) return;
  if (is_identity_service(service)) {  // No datagram follows, so it needs no queue pair.
    check_who_it_is(service, rep, frame, found);
  } else {
    check_qpn("qpn", rep.qpn, frame, found);
  }
  const bool is_fixed = mad::port_space(service) == PortSpace::kUdp;
  if (is_fixed ? rep.qkey == mad::kDatagramQKey : rep.qkey != QKey{}) return;
  found.fault(
      {"wrong_qkey", frame, "qkey",
       fmt::format("the Q_Key is {}, which a Linux client of this service refuses", rep.qkey),
       is_fixed ? fmt::format("Use {} in the UDP port space", mad::kDatagramQKey)
                : "Send the Q_Key of the service's queue pair, which must not be 0"});
}

void check_dreq(const mad::Dreq& dreq, Qpn senders, Qpn receivers, std::uint64_t frame,
                Findings& found) {
  if (dreq.remote_qpn == receivers) return;
  const bool swapped = is_byte_swap(dreq.remote_qpn, receivers);
  const std::string_view whose = dreq.remote_qpn == senders ? ", its sender's own" : "";
  found.fault({swapped ? "byte_swapped_qpn" : "wrong_qpn", frame, "remote_qpn",
               fmt::format("the DREQ names QPN {}{}, so Linux drops it", dreq.remote_qpn,
                           swapped ? ", which is byte-swapped" : whose),
               fmt::format("Name the receiver's QPN, {}", receivers)});
}

void check_unused(const mad::Mad& mad, std::uint64_t frame, Findings& found) {
  const mad::Header header = mad::header_of(mad);
  for (const auto& [name, value] :
       {std::pair{"status", header.status}, std::pair{"class_specific", header.class_specific}}) {
    if (value == 0) continue;
    found.note(unused_field(
        frame, name, fmt::format("the {}'s MAD header has {} {:#x}", type_of(mad), name, value)));
  }
  check_reserved(mad, mad::kFields<mad::Header>, 0, frame, found);
  if (const mad::FormatInfo* body = format_of(mad))
    check_reserved(mad, body->fields, kBody, frame, found);
}

// Through umad the kernel replaces the high half of a request's, after we have recorded it. So
// there only its loss is certain.
void check_tid(const mad::Mad& answer, std::uint64_t asked, std::uint64_t frame, Findings& found) {
  const std::uint64_t tid = mad::header_of(answer).tid;
  const bool same_low = static_cast<std::uint32_t>(tid ^ asked) == 0;
  if (tid == asked || (same_low && tid >> 32U != 0)) return;
  found.note({"wrong_tid", frame, "tid",
              fmt::format("the {} has TID {:#x}, but what it answers had {:#x}", type_of(answer),
                          tid, asked),
              "Copy all 64 bits: Linux ignores the TID, but other hosts match answers by it"});
}

void check_repeated_rep(const mad::Mad& first, const mad::Mad& again, bool in_handshake,
                        std::uint64_t frame, Findings& found) {
  const auto& fields = mad::kFields<mad::Rep>;
  const auto differs = [&](const mad::FieldInfo& each) {
    return differ_in(each, kBody, first, again);
  };
  const auto changed = std::ranges::find_if(fields, differs);
  if (changed == fields.end()) return;
  const auto was = mad::decode_cm<mad::Rep>(first);
  const auto is = mad::decode_cm<mad::Rep>(again);
  const bool matters = is.local_comm_id != was.local_comm_id || is.local_qpn != was.local_qpn ||
                       is.local_eecn != was.local_eecn || is.starting_psn != was.starting_psn;
  found.fault({"rep_changed", frame, changed->name,
               "this REP differs from the first one to the same REQ",
               "Know a repeated REQ by its CA GUID and ID, and send the same REP again",
               in_handshake && matters ? Severity::kFault : Severity::kNote});
}

bool local_id_fits(CmAttribute attribute, CommId local, const KnownIds& known) {
  return !known.sender || known.sender == local || attribute == CmAttribute::kRep ||
         (attribute == CmAttribute::kRej && local == CommId{});
}

bool remote_id_fits(CmAttribute attribute, Role from, CommId remote, const KnownIds& known) {
  return !known.receiver || known.receiver == remote ||
         (attribute == CmAttribute::kRej && from == Role::kActive && remote == CommId{});
}

Finding wrong_ids(const mad::Mad& mad, Role from, const KnownIds& known, std::uint64_t frame) {
  const auto ids = mad::decode_cm<mad::Rtu>(mad);  // Every message starts as this one does.
  const CommId local = ids.local_comm_id;
  const CommId remote = ids.remote_comm_id;
  if (local == known.receiver && known.sender.value_or(remote) == remote) {
    return {"swapped_comm_ids", frame, "local_comm_id",
            fmt::format("the {}'s communication IDs are swapped: {} is its receiver's",
                        type_of(mad), local),
            "Put the sender's own ID in Local, and the peer's in Remote"};
  }
  const bool is_remote = !remote_id_fits(mad::cm_attribute(mad), from, remote, known);
  const CommId seen = is_remote ? remote : local;
  const CommId right = (is_remote ? known.receiver : known.sender).value_or(CommId{});
  return {"wrong_comm_id", frame, is_remote ? "remote_comm_id" : "local_comm_id",
          fmt::format("the {} has communication ID {} in place of {}{}, so its receiver finds no "
                      "connection",
                      type_of(mad), seen, right, is_byte_swap(seen, right) ? ", byte-swapped" : ""),
          "Repeat both IDs exactly as the REQ and the REP gave them"};
}

Finding wrong_request_id(CommId seen, CommId right, std::uint64_t frame) {
  return {"wrong_comm_id", frame, "request_id",
          fmt::format("the SIDR_REP has ID {} in place of {}{}", seen, right,
                      is_byte_swap(seen, right) ? ", byte-swapped" : ""),
          "Repeat the SIDR_REQ's Request ID"};
}

Finding byte_swapped_service(std::uint64_t frame, ServiceId seen, ServiceId meant) {
  return {"byte_swapped_service_id", frame, "service_id",
          fmt::format("ServiceID {} is {} byte-swapped", seen, text::service_name(meant)),
          fmt::format("Send it most significant byte first, as {}", meant)};
}

}  // namespace fpgacm::judge
