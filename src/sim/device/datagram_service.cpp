#include "sim/device/datagram_service.hpp"

#include <algorithm>

#include "mad/ip_cm.hpp"
#include "sim/device/device.hpp"

namespace fpgacm::device {
namespace {

/// SIDR can name a connection's SRQs, since each has the same ones. SRQ n is at port 7480 + n.
void offer_srqs(const Options& options, std::vector<mad::SidrOffer>& offers) {
  constexpr std::uint32_t kSrqPorts = 7480;
  if (std::ranges::count(options.qp_types, QpType::kXrc) == 0) return;
  for (std::uint32_t i = 0; i < ServedQp::kSrqs; ++i) {
    const std::uint32_t srq = data::EngineEndpoint::kFirstSrq.value + i;
    const auto service = ip_service(PortSpace::kIb, static_cast<std::uint16_t>(kSrqPorts + srq));
    if (std::ranges::count(options.services, service) > 0) continue;
    offers.push_back({.service = service, .qpn = Qpn{srq}});
  }
}

}  // namespace

std::vector<ServiceId> datagram_services(std::span<const ServiceId> services) {
  std::vector<ServiceId> all{services.begin(), services.end()};
  for (const ServiceId service : services) {
    if (mad::port_space(service) != PortSpace::kTcp) continue;
    const ServiceId twin = ip_service(PortSpace::kUdp, mad::service_port(service));
    if (std::find(all.begin(), all.end(), twin) == all.end()) all.push_back(twin);
  }
  return all;
}

std::vector<mad::SidrOffer> offers_of(const Options& options) {
  std::vector<mad::SidrOffer> offers = options.sidr_offers;
  offer_srqs(options, offers);
  if (!options.datagrams) return offers;
  const Bytes data =
      options.private_data.size() <= mad::kMaxSidrRepData ? options.private_data : Bytes{};
  for (const ServiceId service : datagram_services(options.services)) {
    offers.push_back({.service = service, .qpn = kDatagramQpn, .private_data = data});
  }
  return offers;
}

}  // namespace fpgacm::device
