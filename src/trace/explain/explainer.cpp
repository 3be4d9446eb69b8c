#include "trace/explain/explainer.hpp"

#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "trace/explain/queries.hpp"

namespace fpgacm::trace {

namespace {

bool invites_other_qp(const Message& message) {
  const mad::Mad mad = message.datagram().mad;
  const mad::Header header = mad::header_of(mad);
  const bool cm_redirects =
      mad::cm_attribute(header) == mad::CmAttribute::kRej &&
      mad::decode_cm<mad::Rej>(mad).reason == RejectReason::kPortAndCmRedirect;
  const bool sidr_redirects =
      mad::cm_attribute(header) == mad::CmAttribute::kSidrRep &&
      mad::decode_cm<mad::SidrRep>(mad).status == mad::SidrStatus::kRedirect;
  return cm_redirects || sidr_redirects || (header.status & mad::kStatusRedirect) != 0 ||
         message.packet.deth.source_qp != mad::kManagementQp;
}

}  // namespace

void Explainer::feed(const Message& message) {
  cases_.advance(message);
  Story* story = message.is_mad() ? follow_mad(message) : follow_data(message);
  if (story == nullptr) story = &cases_.other_traffic();
  packets_.feed(*story, message);
  if (message.is_mad()) check_mad_qp(*story, message);
}

void Explainer::check_mad_qp(Story& story, const Message& message) {
  const Qpn qpn = message.packet.bth.destination_qp;
  if (qpn != mad::kManagementQp && !other_qps_in_use_) {
    story.fault({"wrong_mad_qp", message.frame, "bth.destination_qp",
                 fmt::format("the MAD is sent to QP {}, where no CM or SA receives it", qpn),
                 "Send every MAD to QP 1. The QPN in a REQ or REP is for data only"});
  }
  other_qps_in_use_ = other_qps_in_use_ || invites_other_qp(message);
}

Story* Explainer::follow_mad(const Message& message) {
  using mad::CmAttribute;
  const auto header = mad::decode_at<mad::Header>(message.packet.payload);
  if (header.mgmt_class == mad::MadClass::kSa) return follow_sa(cases_, message);
  const CmAttribute attribute = mad::cm_attribute(header);
  if (attribute < CmAttribute::kReq || attribute > CmAttribute::kApr) return nullptr;
  if (attribute == CmAttribute::kReq) return connections_.on_req(message);
  if (attribute == CmAttribute::kSidrReq) return follow_sidr_req(cases_, message);
  if (attribute == CmAttribute::kSidrRep) return follow_sidr_rep(cases_, message);
  return connections_.on_message(message);
}

Story* Explainer::follow_data(const Message& message) {
  switch (mad::service_of(message.packet.bth.opcode)) {
    case mad::Service::kUd: return follow_datagram(cases_, message);
    case mad::Service::kRc:
    case mad::Service::kUc:
    case mad::Service::kXrc: return connections_.on_data(message);
    default: return nullptr;
  }
}

}  // namespace fpgacm::trace
