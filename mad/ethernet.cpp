#include "mad/ethernet.hpp"

#include <algorithm>

namespace fpgacm::mad {

std::optional<EthernetFrame> decode_ethernet(Bytes bytes) {
  if (bytes.size() < EthernetHeader::kSize) return std::nullopt;
  const auto header = decode_at<EthernetHeader>(bytes);
  if (header.type != EtherType::kVlan) {
    return EthernetFrame{{header.destination, header.source, header.type},
                         bytes.subspan(EthernetHeader::kSize)};
  }
  if (bytes.size() < kMaxEthernetHeaders) return std::nullopt;
  const auto tag = decode_at<VlanTag>(bytes, EthernetHeader::kSize);
  return EthernetFrame{{header.destination, header.source, tag.type, tag.id, tag.priority},
                       bytes.subspan(kMaxEthernetHeaders)};
}

Encoded encode_envelope(const Envelope& envelope, MutableBytes out) {
  const EtherType type = envelope.is_tagged() ? EtherType::kVlan : envelope.type;
  const Encoded header =
      encode_at(EthernetHeader{envelope.destination, envelope.source, type}, out);
  if (!header || !envelope.is_tagged()) return header;
  const VlanTag tag{.priority = envelope.priority, .id = envelope.vlan, .type = envelope.type};
  return encode_at(tag, out, EthernetHeader::kSize);
}

Bytes seal_ethernet(const Envelope& envelope, std::size_t payload_size, MutableBytes out) {
  const std::size_t end = envelope.size() + payload_size;
  const std::size_t padded = std::max(end, kShortestEthernetFrame);
  if (padded > out.size() || !encode_envelope(envelope, out)) return {};
  std::fill_n(out.data() + end, padded - end, std::uint8_t{0});
  return out.first(padded);
}

}  // namespace fpgacm::mad
