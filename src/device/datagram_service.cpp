#include "device/datagram_service.hpp"

#include <algorithm>

#include "device/device.hpp"
#include "mad/ip_cm.hpp"

namespace fpgacm::device {
namespace {

/// SIDR can name a connection's SRQs, since each has the same ones. SRQ n is at port 7480 + n.
void offer_srqs(const Options& options, std::vector<mad::SidrOffer>& offers) {
  constexpr std::uint32_t kSrqPorts = 7480;
  if (std::ranges::count(options.qp_types, QpType::kXrc) == 0) return;
  for (std::uint32_t i = 0; i < Session::kSrqs; ++i) {
    const std::uint32_t srq = data::SoftEndpoint::kFirstSrq.value + i;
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

DatagramService::DatagramService(transport::Transport& transport, const Options& options)
    : transport_(transport),
      offers_(options.sidr_offers),
      qp_(kDatagramQpn, mad::kDatagramQKey, std::min(options.mtu, transport.port().mtu)),
      enabled_(options.datagrams),
      echo_(options.echo_datagrams) {
  offer_srqs(options, offers_);
  if (!enabled_) return;
  const Bytes data =
      options.private_data.size() <= mad::kMaxSidrRepData ? options.private_data : Bytes{};
  for (const ServiceId service : datagram_services(options.services)) {
    offers_.push_back({.service = service, .qpn = kDatagramQpn, .private_data = data});
  }
}

bool DatagramService::take(const mad::Packet& packet) {
  if (enabled_ && ref::UdQueuePair::takes(packet)) {
    const auto message = qp_.receive(packet);
    if (const auto echo = message && echo_ ? qp_.send(*message) : std::nullopt) send(*echo);
    return true;
  }
  const auto request = mad::datagram_of(packet);
  const auto reply = request ? ref::answer_sidr(offers_, *request) : std::nullopt;
  if (!reply) return false;
  ++lookups_;
  send(mad::packet_of(*reply));
  return true;
}

void DatagramService::send(const mad::Packet& packet) {
  if (!transport_.send(packet)) ++send_failures_;
}

}  // namespace fpgacm::device
