#include "fpga_ref/data/ud_queue_pair.hpp"

#include "mad/ecn.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::ref {
namespace {

constexpr std::uint8_t kSend = mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly);
constexpr std::uint8_t kSendImmediate =
    mad::opcode(mad::Service::kUd, mad::Operation::kSendOnlyImmediate);

}  // namespace

bool UdQueuePair::takes(const mad::Packet& packet) {
  return mad::service_of(packet.bth.opcode) == mad::Service::kUd &&
         packet.bth.destination_qp > mad::kManagementQp;
}

std::optional<UdMessage> UdQueuePair::receive(const mad::Packet& packet) {
  const std::uint8_t opcode = packet.bth.opcode;
  if (packet.bth.destination_qp != qpn_) {
    ++counters_.dropped_wrong_qpn;
  } else if ((opcode != kSend && opcode != kSendImmediate) ||
             !mad::is_data_qp(packet.deth.source_qp)) {
    ++counters_.dropped_malformed;
  } else if (packet.deth.qkey != qkey_) {
    ++counters_.dropped_wrong_qkey;
  } else if (packet.payload.size() > mtu_bytes(mtu_)) {
    ++counters_.dropped_too_long;
  } else {
    ++counters_.received;
    UdMessage message{packet.path, packet.deth.source_qp, qkey_, packet.payload};
    if (opcode == kSendImmediate) message.immediate = packet.immediate.data;
    return message;
  }
  return std::nullopt;
}

std::optional<mad::Packet> UdQueuePair::send(const UdMessage& message) {
  if (message.payload.size() > mtu_bytes(mtu_)) return std::nullopt;
  Path path = message.path;
  mad::clear_ecn(path);
  return mad::Packet{.path = path,
                     .bth = {.opcode = message.immediate ? kSendImmediate : kSend,
                             .destination_qp = message.qpn,
                             .psn = Psn{counters_.sent++ & Psn::kMax}},
                     .deth = {.qkey = message.qkey, .source_qp = qpn_},
                     .immediate = {message.immediate.value_or(0)},
                     .payload = message.payload};
}

}  // namespace fpgacm::ref
