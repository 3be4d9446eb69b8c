// Service ID resolution: what answering a SIDR_REQ takes, for a host and a device alike.
#pragma once

#include <algorithm>
#include <span>

#include "mad/cm_codec.hpp"

namespace fpgacm::mad {

/// The Q_Key of the RDMA IP CM. A Linux client in its port spaces accepts no other.
inline constexpr QKey kDatagramQKey{0x0123'4567};
inline constexpr std::size_t kMaxSidrRepData = sizeof(SidrRep::private_data);

/// What a lookup of one service is told.
struct SidrOffer {
  ServiceId service;
  Qpn qpn;  ///< Or the number of an XRC SRQ.
  QKey qkey = kDatagramQKey;
  Bytes private_data;  ///< Borrowed; at most `kMaxSidrRepData` bytes.
};

/// Of any class version.
constexpr bool is_sidr(const Header& header) {
  const CmAttribute attribute = cm_attribute(header);
  return header.mgmt_class == MadClass::kCm &&
         (attribute == CmAttribute::kSidrReq || attribute == CmAttribute::kSidrRep);
}

/// From the first offer of the service; with status 1 if there is none, and 3 if it does not fit.
constexpr SidrRep sidr_rep_for(const SidrReq& req, std::span<const SidrOffer> offers) {
  SidrRep rep{.request_id = req.request_id,
              .status = SidrStatus::kUnknownService,
              .service_id = req.service_id};
  const auto offer = std::find_if(offers.begin(), offers.end(), [&](const SidrOffer& each) {
    return each.service == req.service_id;
  });
  if (offer == offers.end()) return rep;
  rep.status = SidrStatus::kNoQp;
  if (!offer->qpn.fits() || offer->private_data.size() > kMaxSidrRepData) return rep;
  rep.status = SidrStatus::kSuccess;
  rep.qpn = offer->qpn;
  rep.qkey = offer->qkey;
  std::copy(offer->private_data.begin(), offer->private_data.end(), rep.private_data.begin());
  return rep;
}

/// `rep`, on its way back to the sender of `request`.
constexpr Datagram sidr_reply(const Datagram& request, const SidrRep& rep) {
  Datagram reply{.path = request.path};
  static_cast<void>(encode_cm(rep, header_of(request.mad).tid, reply.mad));  // The QPN fits.
  return reply;
}

}  // namespace fpgacm::mad
