#include "host/common/private_data.hpp"

#include "mad/ip_cm.hpp"
#include "port/interfaces.hpp"
#include "text/format.hpp"

namespace fpgacm::host {

Result<> check_room(Bytes data, std::size_t room, std::string_view message) {
  if (data.size() <= room) return {};
  return text::invalid_argument(
      fmt::format("the private data is {} bytes, but {} holds {}", data.size(), message, room),
      "Shorten it, or send the rest once connected");
}

Result<> check_request_room(Bytes data, std::size_t room, ServiceId service) {
  if (!mad::port_space(service)) return check_room(data, room, "the request");
  return check_room(data, room - mad::IpCmHeader::kSize, "a request with an IP CM header");
}

std::vector<std::uint8_t> with_ip_cm_header(ServiceId service, const Path& path,
                                            std::uint16_t source_port, Bytes data,
                                            const std::optional<Gid>& ipv4) {
  std::vector<std::uint8_t> bytes;
  if (mad::port_space(service)) {
    bytes.resize(mad::IpCmHeader::kSize);
    // Linux wants a source that it would answer by the same interface. If we have no address
    // there, the server's own is the only one that is sure to pass.
    const bool ipoib = ipv4 && path.remote_lid != Lid{};
    const Gid source = ipoib ? port::ipoib_source(*ipv4).value_or(*ipv4) : path.local_gid;
    const auto header =
        mad::make_ip_cm_header(source, source_port, ipoib ? *ipv4 : path.remote_gid);
    static_cast<void>(mad::encode_at(header, bytes));  // No value of it can be too wide.
  }
  bytes.insert(bytes.end(), data.begin(), data.end());
  return bytes;
}

}  // namespace fpgacm::host
