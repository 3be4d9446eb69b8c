#include "tools/explain/explainer.hpp"

#include <algorithm>

#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "tools/explain/queries.hpp"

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

void Explainer::feed(const Message& seen) {
  const Message& message = cases_.evidence.restore(seen);
  cases_.advance(message);
  cases_.link_events.take(message);
  cases_.coverage.take(seen, cases_.other_traffic());
  const mad::Service service = mad::service_of(message.packet.bth.opcode);
  if (service == mad::Service::kRc || service == mad::Service::kUc ||
      service == mad::Service::kXrc) {
    return follow_connected(message);
  }
  Story& story = follow_unconnected(message);
  check_headers(story, message);
  if (message.is_mad()) check_mad_qp(story, message);
}

judge::Fate Explainer::check_headers(Story& story, const Message& message) {
  const judge::Fate alone = cases_.evidence.check(story, message);
  const judge::Fate on_link = cases_.neighbours.check(message, story, story.suspected);
  return cases_.evidence.weigh(story, message, std::max(alone, on_link));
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

void Explainer::follow_connected(const Message& message) {
  if (const Match match = connections_.owner_of_data(message); match.connection != nullptr) {
    const judge::Fate fate = check_headers(match.connection->story, message);
    return match.connection->on_data(message, match.from, fate, cases_.share());
  }
  QueuePair& owner = queue_pairs_.owner_of(message);
  owner.on_packet(message, check_headers(owner.story, message), cases_.share());
}

Story& Explainer::follow_unconnected(const Message& message) {
  const mad::Service service = mad::service_of(message.packet.bth.opcode);
  if (judge::is_smp(message.packet)) return sweeps_.follow(message, cases_.other_traffic());
  if (message.is_mad()) {
    if (Story* story = follow_mad(message)) return *story;
  } else if (service == mad::Service::kUd &&
             message.packet.bth.destination_qp > mad::kManagementQp) {
    Story* story = follow_datagram(cases_, message);
    return story != nullptr ? *story : follow_unnamed_datagram(cases_, message);
  } else if (service != mad::Service::kCongestion) {
    Coverage::pass_over(message, cases_.other_traffic());
  }
  return cases_.other_traffic();
}

}  // namespace fpgacm::trace
