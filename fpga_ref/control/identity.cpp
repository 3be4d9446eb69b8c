#include "fpga_ref/control/identity.hpp"

#include "mad/ecn.hpp"
#include "mad/sidr.hpp"

namespace fpgacm::ref {

static_assert(mad::Identity::kSize == mad::kMaxSidrRepData);

bool asks_identity(const mad::Datagram& request) {
  const mad::Header header = mad::header_of(request.mad);
  if (!mad::is_cm_message(header) || mad::cm_attribute(header) != mad::SidrReq::kAttribute)
    return false;
  const ServiceId service = mad::decode_cm<mad::SidrReq>(request.mad).service_id;
  return service == kControlService || service == kIdentityIpService;
}

mad::Datagram answer_identity(const mad::Datagram& request, const mad::Identity& identity) {
  const auto req = mad::decode_cm<mad::SidrReq>(request.mad);
  mad::SidrRep rep{.request_id = req.request_id,
                   .status = mad::SidrStatus::kSuccess,
                   .qpn = kIdentityQpn,
                   .service_id = req.service_id,
                   .qkey = mad::kDatagramQKey};
  static_cast<void>(mad::encode_at(identity, rep.private_data));  // Each is as wide as its field.
  mad::Datagram answer = mad::sidr_reply(request, rep);
  mad::clear_ecn(answer.path);
  return answer;
}

void describe(const Responder& responder, mad::Identity& identity) {
  const Config& config = responder.config();
  const Counters& count = responder.counters();
  identity.guid = config.ca_guid;
  if ((config.qp_types & mask_of(QpType::kRc)) != 0) identity.capabilities |= mad::capability::kRc;
  if ((config.qp_types & mask_of(QpType::kUc)) != 0) identity.capabilities |= mad::capability::kUc;
  identity.connections += count.established;
  identity.refusals += count.rejected_service + count.rejected_qp_type + count.rejected_qpn +
                       count.rejected_mtu + count.rejected_stale + count.rejected_full;
  identity.bad_packets += count.dropped_malformed + count.dropped_wrong_qpn;
}

void describe(const DataCounters& counters, mad::Identity& identity) {
  identity.naks += counters.sequence_naks + counters.rnr_naks;
  identity.timeouts += counters.timeouts;
  identity.bad_packets += counters.access_errors + counters.invalid_requests;
}

void describe_stream(const Slot& slot, mad::Identity& identity) {
  if (identity.streams == 0) {
    identity.stream_lid = slot.peer.path.remote_lid;
    identity.stream_gid = slot.peer.path.remote_gid;
  }
  if (identity.streams < UINT8_MAX) ++identity.streams;
}

}  // namespace fpgacm::ref
