#include "mad/packet.hpp"

#include <algorithm>

namespace fpgacm::mad {
namespace {

constexpr std::uint8_t kUdSend = opcode(Service::kUd, Operation::kSendOnly);

std::size_t pad_for(std::size_t payload_size) { return -payload_size % 4; }

// Calls `visit` with each extension header of the packet, in wire order.
template <class AnyPacket, class Visit>
void for_each_extension(AnyPacket& packet, Visit visit) {
  const Extensions has = extensions_of(packet.bth.opcode);
  if (has.deth) visit(packet.deth);
  if (has.xrceth) visit(packet.xrceth);
  if (has.reth) visit(packet.reth);
  if (has.aeth) visit(packet.aeth);
  if (has.immediate) visit(packet.immediate);
}

std::size_t headers_size(const Packet& packet) {
  std::size_t size = Bth::kSize;
  for_each_extension(packet, [&]<class T>(const T&) { size += T::kSize; });
  return size;
}

}  // namespace

Extensions extensions_of(std::uint8_t code) {
  using Op = Operation;
  const Service service = service_of(code);
  const Operation op = operation_of(code);
  if (service == Service::kRd || service == Service::kCongestion || service > Service::kXrc) {
    return {};
  }
  return {
      .deth = service == Service::kUd,
      .xrceth = service == Service::kXrc && !is_response(op),
      .reth = op == Op::kWriteFirst || (op >= Op::kWriteOnly && op <= Op::kReadRequest),
      .aeth = is_response(op) && op != Op::kReadResponseMiddle,
      .immediate = op == Op::kSendLastImmediate || op == Op::kSendOnlyImmediate ||
                   op == Op::kWriteLastImmediate || op == Op::kWriteOnlyImmediate,
  };
}

std::size_t encoded_size(const Packet& packet) {
  return headers_size(packet) + packet.payload.size() + pad_for(packet.payload.size());
}

Encoded encode_packet(const Packet& packet, MutableBytes out) {
  Bth bth = packet.bth;
  bth.pkey = packet.path.pkey;
  bth.pad_count = static_cast<std::uint8_t>(pad_for(packet.payload.size()));
  Encoded result = encode_at(bth, out);
  std::size_t offset = Bth::kSize;
  for_each_extension(packet, [&]<class T>(const T& header) {
    if (result) result = encode_at(header, out, offset);
    offset += T::kSize;
  });
  auto* pad = std::copy(packet.payload.begin(), packet.payload.end(), out.data() + offset);
  std::fill_n(pad, bth.pad_count, std::uint8_t{0});
  return result;
}

bool decode_packet(Bytes bytes, Packet& packet) {
  if (bytes.size() < Bth::kSize) return false;
  packet.bth = decode_at<Bth>(bytes);
  const std::size_t pad = packet.bth.pad_count;
  std::size_t offset = Bth::kSize;
  for_each_extension(packet, [&]<class T>(T& header) {
    if (offset + T::kSize <= bytes.size()) header = decode_at<T>(bytes, offset);
    offset += T::kSize;
  });
  if (offset + pad > bytes.size()) return false;
  packet.path.pkey = packet.bth.pkey;
  packet.payload = bytes.subspan(offset, bytes.size() - offset - pad);
  return true;
}

std::optional<Packet> decode_packet(Bytes bytes) {
  Packet packet;
  if (!decode_packet(bytes, packet)) return std::nullopt;
  return packet;
}

Packet packet_of(const Datagram& datagram) {
  return {.path = datagram.path,
          .bth = {.opcode = kUdSend, .destination_qp = datagram.remote_qp},
          .deth = {.qkey = datagram.qkey, .source_qp = kManagementQp},
          .payload = datagram.mad};
}

bool is_management(const Packet& packet) {
  return packet.bth.opcode == kUdSend && packet.bth.destination_qp == kManagementQp;
}

std::optional<Datagram> datagram_of(const Packet& packet) {
  if (!is_management(packet) || packet.deth.qkey != kManagementQKey) return std::nullopt;
  if (packet.payload.size() != kMadSize) return std::nullopt;
  // Answers go to QP 1 whatever the source QP was, as Linux sends them.
  Datagram datagram{.path = packet.path};
  std::copy(packet.payload.begin(), packet.payload.end(), datagram.mad.begin());
  return datagram;
}

}  // namespace fpgacm::mad
