// The BTH, the padding, and what surrounds the body of a MAD.
#include "judge/byte_order.hpp"
#include "judge/headers.hpp"
#include "mad/cm_codec.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"

namespace fpgacm::judge {
namespace {

using mad::Operation;
using mad::Service;

// Later versions of the protocol add FLUSH and ATOMIC WRITE.
constexpr Operation kFlush{0x1c};
constexpr Operation kAtomicWrite{0x1d};

bool is_defined(std::uint8_t opcode) {
  const Operation op = mad::operation_of(opcode);
  switch (mad::service_of(opcode)) {
    case Service::kUc: return op <= Operation::kWriteOnlyImmediate;
    case Service::kUd: return op == Operation::kSendOnly || op == Operation::kSendOnlyImmediate;
    case Service::kRc:
    case Service::kXrc:
      return op <= Operation::kFetchAdd || op == Operation::kSendLastInvalidate ||
             op == Operation::kSendOnlyInvalidate || op == kFlush || op == kAtomicWrite;
    default: return true;  // Not ours to judge.
  }
}

bool is_to_reserved_qp(const mad::Packet& packet) {
  const Qpn qpn = packet.bth.destination_qp;
  const Service service = mad::service_of(packet.bth.opcode);
  if (service == Service::kUd) {
    const bool has_lids = packet.path.local_lid != Lid{} || packet.path.remote_lid != Lid{};
    return qpn == Qpn{0} && !has_lids && !packet.path.remote_gid.is_zero();
  }
  return !mad::is_data_qp(qpn) && service <= Service::kXrc && service != Service::kCongestion;
}

std::optional<Finding> bth_fault(const mad::Packet& packet) {
  const mad::Bth& bth = packet.bth;
  if (bth.version != 0) {
    return Finding{
        "bad_bth_version", 0, "bth.version",
        fmt::format("the BTH's version is {}, so the receiver drops the packet", bth.version),
        "Send version 0, in the low four bits of the BTH's second byte"};
  }
  if (!is_defined(bth.opcode)) {
    return Finding{"wrong_opcode", 0, "bth.opcode",
                   fmt::format("opcode {:#04x} is no operation of its QP type", bth.opcode),
                   "UC has SEND and WRITE alone, and UD only SEND ONLY (0x64, 0x65)"};
  }
  if (is_to_reserved_qp(packet)) {
    return Finding{"reserved_qpn", 0, "bth.destination_qp",
                   fmt::format("data goes to QPN {}, which is reserved, so the receiver drops it",
                               bth.destination_qp),
                   "Send to the QPN of the peer's queue pair, which is 2 or more"};
  }
  // QP 0 is in every partition.
  if (const PKey pkey = packet.path.pkey; !mad::same_partition(pkey, pkey) &&
                                          bth.destination_qp != Qpn{0} &&
                                          mad::service_of(bth.opcode) != Service::kCongestion) {
    return Finding{
        "wrong_pkey", 0, "bth.pkey",
        fmt::format("P_Key {} names no partition, so the receiver drops the packet", pkey),
        "Use an entry of the port's P_Key table; the default is 0xffff"};
  }
  return std::nullopt;
}

std::optional<Finding> mad_fault(const mad::Packet& packet) {
  const Bytes mad = packet.payload;
  const bool is_cm = mad.size() > 1 && mad::MadClass{mad[1]} == mad::MadClass::kCm;
  const bool to_qp_1 = mad::is_management(packet);
  if (to_qp_1 && packet.deth.qkey != mad::kManagementQKey) {
    const bool swapped = is_byte_swap(packet.deth.qkey, mad::kManagementQKey);
    return Finding{"wrong_qkey", 0, "deth.qkey",
                   fmt::format("the Q_Key is {}{}, so QP 1 drops the MAD", packet.deth.qkey,
                               swapped ? ", byte-swapped" : ""),
                   fmt::format("Send MADs with Q_Key {}", mad::kManagementQKey)};
  }
  if (!is_cm || packet.deth.qkey != mad::kManagementQKey) return std::nullopt;
  if (mad.size() != mad::kMadSize) {
    if (!to_qp_1) return std::nullopt;
    return Finding{"bad_mad_size", 0, "payload", fmt::format("the MAD has {} bytes", mad.size()),
                   "Fill every MAD up to 256 bytes with zeros"};
  }
  const auto header = mad::decode_at<mad::Header>(mad);
  if (mad::is_cm_message(header) || header.attribute_id == mad::kClassPortInfoAttribute)
    return std::nullopt;
  std::string_view field = "method";
  if (header.class_version != mad::kClassVersion) field = "class_version";
  if (header.base_version != mad::kBaseVersion) field = "base_version";
  return Finding{
      "bad_mad_header", 0, field,
      fmt::format("base version {}, class version {} and method {:#04x}: Linux drops this MAD",
                  header.base_version, header.class_version, static_cast<unsigned>(header.method)),
      "Send every CM message, replies too, with versions 1 and 2 and method 0x03"};
}

void check_padding(const mad::Packet& packet, std::uint64_t number, Findings& found) {
  const std::size_t size = packet.payload.size();
  const unsigned pad = packet.bth.pad_count;
  if ((size + pad) % 4 == 0) return;
  found.fault(
      {"bad_pad_count", number, "bth.pad_count",
       fmt::format("the payload has {} bytes and a pad count of {}, so it does not end on "
                   "a multiple of 4",
                   size, pad),
       fmt::format("Add {0} pad bytes ahead of the ICRC, and send pad count {0}", -size % 4)});
}

}  // namespace

Fate check_packet(const mad::Packet& packet, std::uint64_t number, Findings& found) {
  std::optional<Finding> fault = bth_fault(packet);
  if (!fault && mad::service_of(packet.bth.opcode) == Service::kUd) fault = mad_fault(packet);
  if (!fault) {
    check_padding(packet, number, found);  // That draws a NAK, so the packet still counts.
    return Fate::kTaken;
  }
  fault->frame = number;
  found.fault(std::move(*fault));
  return Fate::kDropped;
}

}  // namespace fpgacm::judge
