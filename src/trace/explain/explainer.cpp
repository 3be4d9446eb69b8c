#include "trace/explain/explainer.hpp"

#include "mad/cm_codec.hpp"
#include "trace/explain/checks.hpp"
#include "trace/explain/queries.hpp"

namespace fpgacm::trace {

void Explainer::feed(const Message& message) {
  cases_.advance(message);
  Story* story = message.is_mad() ? follow_mad(message) : follow_data(message);
  check_packet(story != nullptr ? *story : cases_.other_traffic(), message);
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
