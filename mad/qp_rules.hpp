// From a REQ and its REP to what each side programs into its queue pair.
#pragma once

#include <cstdint>
#include <optional>

#include <fpgacm/qp_attributes.hpp>

#include "mad/cm_messages.hpp"

namespace fpgacm::mad {

/// Empty for RD, and for an extended type other than XRC.
constexpr std::optional<QpType> qp_type_of(TransportService service, ExtendedTransport extended) {
  if (service == TransportService::kRc) return QpType::kRc;
  if (service == TransportService::kUc) return QpType::kUc;
  if (service == TransportService::kExtended && extended == ExtendedTransport::kXrc)
    return QpType::kXrc;
  return std::nullopt;
}
std::optional<QpType> qp_type_of(const Req& req);
void set_qp_type(Req& req, QpType type);

/// An XRC target's QPN travels in the EECN field.
constexpr Qpn qpn_of(const Rep& rep, QpType type) {
  return type == QpType::kXrc ? rep.local_eecn : rep.local_qpn;
}

/// Sets the REP's QPN, and the fields that the QP type fixes.
void set_qp(Rep& rep, QpType type, Qpn qpn);

/// QP 0 and QP 1 belong to management, and the highest QPN to multicast.
constexpr bool is_data_qp(Qpn qpn) { return qpn.value > 1 && qpn.value < Qpn::kMax; }

constexpr bool has_alternate_path(const Req& req) { return req.alternate.local_lid.value != 0; }

/// A path as a REQ or a LAP carries it. `ack_delay` is that of the sender's adapter.
template <class WirePath>
WirePath to_wire(const Path& path, std::uint8_t ack_delay);

/// A REQ's or LAP's path as its receiver sees it, with the P_Key and MTU of `like`.
template <class WirePath>
Path from_wire(const WirePath& wire, const Path& like);

/// The passive side's data path. `arrival` is the path that the REQ came by.
Path passive_path(const Req& req, const Path& arrival);
/// Makes that of the path as the REQ states it.
void fit_to_arrival(Path& path, const Path& arrival);

/// From a REQ's or LAP's ACK timeout, where 0 would wait for ever.
constexpr std::uint8_t packet_lifetime_of(std::uint8_t ack_timeout) {
  return ack_timeout > 0 ? static_cast<std::uint8_t>(ack_timeout - 1) : 0;
}

/// UC has no RNR NAKs, and an XRC initiator receives nothing.
constexpr bool has_rnr_timer(const QpAttributes& qp) {
  return qp.type == QpType::kRc || (qp.type == QpType::kXrc && qp.role == Role::kPassive);
}

void clear_what_the_type_lacks(QpAttributes& qp);

/// `path` is the data path as that side sees it. The REQ must have a known QP type.
QpAttributes qp_attributes(Role role, const Req& req, const Rep& rep, const Path& path);

/// Adds an alternate path, which takes the P_Key and MTU of the primary, and its ACK timeout.
void set_alternate(QpAttributes& qp, const Path& path, const Rep& rep);

}  // namespace fpgacm::mad
