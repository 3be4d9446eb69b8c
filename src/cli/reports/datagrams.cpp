#include "cli/reports/datagrams.hpp"

#include "cli/reports/report.hpp"
#include "sim/device/datagram_service.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {

void report_lookup(Output& output, ServiceId service, const LookupResult& found) {
  const auto& [path, qpn, qkey] = found.address;
  const std::string data = text::hex(text::without_trailing_zeros(found.private_data));
  output.result(event("lookup")
                    .add("service_id", service)
                    .add("qpn", qpn)
                    .add("qkey", qkey)
                    .add("private_data", text::hex(found.private_data))
                    .add("path", json_of(path)),
                fmt::format("{} at {}: QPN {}, Q_Key {}, MTU {}{}", text::service_name(service),
                            address_words(path.remote_lid, path.remote_gid), qpn, qkey,
                            mtu_bytes(path.mtu), data.empty() ? "" : ", private data " + data));
}

void report_datagram(Output& output, const ReceivedDatagram& datagram) {
  const DatagramAddress& from = datagram.sender;
  const std::string data = text::hex(datagram.bytes);
  text::Json json = event("datagram");
  json.add("qpn", from.qpn).add("data", data).add("path", json_of(from.path));
  if (datagram.immediate) json.add("immediate", *datagram.immediate);
  output.result(json, fmt::format("{} bytes from QPN {} at {}: {}", datagram.bytes.size(), from.qpn,
                                  address_words(from.path.remote_lid, from.path.remote_gid), data));
}

Result<> offer_datagrams(Host& host, std::span<const ServiceId> services,
                         const AcceptOptions& options) {
  ServeOptions answer{.ends_wait = true};
  if (options.qp.handshake_only) answer.qpn = device::kDatagramQpn;
  if (options.private_data.size() <= mad::kMaxSidrRepData)
    answer.private_data = options.private_data;
  Result<> outcome;
  bool any = false;
  for (const ServiceId service : device::datagram_services(services)) {
    outcome = host.serve_datagrams(service, answer);
    if (!outcome && outcome.error().code != ErrorCode::kUnsupported) return outcome;
    any = any || outcome;
  }
  return any ? Result<>{} : outcome;
}

void show_datagrams(Host& host, Output& output, bool echo) {
  constexpr std::size_t kMostAtOnce = 64;  // So that a flood cannot starve the connections.
  for (std::size_t i = 0; i < kMostAtOnce; ++i) {
    const auto datagram = host.receive_from(Milliseconds{0});
    if (!datagram) return;
    report_datagram(output, *datagram);
    if (!echo) continue;
    const auto sent = host.send_to(datagram->sender, datagram->bytes, datagram->immediate);
    if (!sent) Output::note(words_of(sent.error()));
  }
}

}  // namespace fpgacm::cli
