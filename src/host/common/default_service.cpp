#include "host/common/default_service.hpp"

#include "host/common/private_data.hpp"
#include "mad/cm_messages.hpp"

namespace fpgacm::host {
namespace {

// On Ethernet every GID is an IP address; on InfiniBand only one that maps IPv4 is.
bool is_ip_peer(const Peer& peer, Lid own_lid) {
  const Gid* gid = std::get_if<Gid>(&peer);
  return gid != nullptr && (gid->is_ipv4() || own_lid == Lid{});
}

// A board may serve `kDefaultService` alone, whatever its address. Linux's CM cannot listen on
// that one, so there a peer that goes by its GUID has `kDefaultIbPortService` instead.
ServiceChoice well_known(bool by_ip, ServiceId of_ip_peer, Bytes private_data, std::size_t room) {
  // A service in an IP range gives up some of the room to the IP CM header.
  const bool only_default_has_room = !check_request_room(private_data, room, of_ip_peer) &&
                                     check_request_room(private_data, room, kDefaultService);
  if (only_default_has_room) return {kDefaultService, std::nullopt};
  if (by_ip) return {of_ip_peer, kDefaultService};
  return {kDefaultService, kDefaultIbPortService};
}

}  // namespace

ServiceChoice choose_service(ServiceId asked, const Peer& peer, Lid own_lid,
                             const ConnectOptions& options) {
  if (asked != kAutoService) return {asked, std::nullopt};
  return well_known(is_ip_peer(peer, own_lid),
                    options.qp_type == QpType::kRc ? kDefaultIpService : kDefaultIbPortService,
                    options.private_data, sizeof(mad::Req::private_data));
}

ServiceChoice choose_service(ServiceId asked, const Peer& peer, Lid own_lid,
                             const LookupOptions& options) {
  if (asked != kAutoService) return {asked, std::nullopt};
  return well_known(is_ip_peer(peer, own_lid), kDefaultIpDatagramService, options.private_data,
                    sizeof(mad::SidrReq::private_data));
}

// On Ethernet a GUID stands for a link-local address, and Linux's CM there has only IP services.
ServiceChoice control_service(const Peer& peer, Lid own_lid, bool for_lookup) {
  const ServiceId by_ip = for_lookup ? kIdentityIpService : kControlIpService;
  if (own_lid == Lid{} || is_ip_peer(peer, own_lid)) return {by_ip, kControlService};
  return {kControlService, by_ip};
}

bool lacks_service(const Error& error) {
  if (error.rejection) return error.rejection->reason == RejectReason::kInvalidServiceId;
  return error.code == ErrorCode::kRejected;  // A lookup.
}

bool adds_nothing(const Error& of_fallback) {
  return lacks_service(of_fallback) || of_fallback.code == ErrorCode::kUnsupported;
}

}  // namespace fpgacm::host
