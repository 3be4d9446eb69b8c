#include "tools/export/icrc_vectors.hpp"

#include <array>
#include <numeric>

#include "mad/frame.hpp"
#include "tools/export/scenarios.hpp"

namespace fpgacm::exports {
namespace {

struct Form {
  mad::Link link;
  std::string_view headers;
};

constexpr auto kForms = std::to_array<Form>({{mad::Link::kInfiniBand, "lrh"},
                                             {mad::Link::kInfiniBand, "lrh_grh"},
                                             {mad::Link::kRoceV1, "grh"},
                                             {mad::Link::kRoceV2, "ipv4"},
                                             {mad::Link::kRoceV2, "ipv6"}});

// The fields that the ICRC masks are neither zeros nor ones, so that a wrong mask shows.
Path path_for(const Form& form) {
  const auto address = [&](std::uint32_t host) {
    return form.headers == "ipv4" ? Gid::from_ipv4(0xc000'0200 + host)
                                  : Gid::from(0x2001'0db8'0000'0000, Guid{host});
  };
  return {.local_gid = address(1),
          .remote_gid = address(2),
          .flow_label = 0x1'2345,
          .local_lid = Lid{2},
          .remote_lid = Lid{3},
          .sl = 5,
          .traffic_class = 0x6a,
          .hop_limit = static_cast<std::uint8_t>(form.headers == "lrh" ? 0 : 64)};
}

IcrcVector vector_of(const Form& form, const mad::Packet& packet) {
  mad::Octets<mad::kMaxFrameSize> buffer{};
  const Bytes bytes = *mad::encode_frame({form.link, 0xc123}, packet, buffer);
  const mad::Frame frame = *mad::decode_frame(form.link, bytes);
  return {form.link,
          form.headers,
          frame.packet.bth.pad_count,
          frame.stored_icrc(),
          {bytes.begin(), bytes.end()}};
}

}  // namespace

std::vector<IcrcVector> icrc_vectors() {
  mad::Octets<16> payload{};
  std::iota(payload.begin(), payload.end(), std::uint8_t{0xa0});
  const mad::Mad req = scenarios().front().steps.front().mad;
  std::vector<IcrcVector> vectors;
  for (const Form& form : kForms) {
    mad::Packet packet{.path = path_for(form),
                       .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kSendOnly),
                               .becn = true,
                               .destination_qp = Qpn{0x100},
                               .acknowledge_request = true,
                               .psn = Psn{0x55'6677}}};
    for (std::size_t pad = 0; pad < 4; ++pad) {
      packet.payload = Bytes{payload}.first(payload.size() - pad);
      vectors.push_back(vector_of(form, packet));
    }
    const mad::Datagram datagram{.path = packet.path, .mad = req};
    vectors.push_back(vector_of(form, mad::packet_of(datagram)));
  }
  return vectors;
}

}  // namespace fpgacm::exports
