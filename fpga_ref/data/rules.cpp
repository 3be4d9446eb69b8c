#include "fpga_ref/data/rules.hpp"

#include <algorithm>

namespace fpgacm::ref {
namespace {

// SEND has six opcodes, and WRITE the next six in the same order.
enum Place : std::uint8_t {
  kFirst,
  kMiddle,
  kLast,
  kLastImmediate,
  kOnly,
  kOnlyImmediate,
  kPlaces
};

}  // namespace

mad::Service Context::service() const {
  if (qp.type == QpType::kXrc) return mad::Service::kXrc;
  return reliable() ? mad::Service::kRc : mad::Service::kUc;
}

std::uint32_t Context::packets_for(std::size_t length) const {
  const std::uint32_t each = mtu();
  return length == 0 || each == 0 ? 1 : static_cast<std::uint32_t>((length - 1) / each + 1);
}

MutableBytes Context::slice(MutableBytes message, std::uint32_t index, std::uint32_t count) const {
  const MutableBytes rest = message.subspan(index * mtu());
  return rest.first(std::min<std::size_t>(rest.size(), count * mtu()));
}

mad::Packet Context::packet(mad::Operation operation, Psn psn) const {
  mad::Packet packet{.path = qp.path};
  packet.bth.opcode = mad::opcode(service(), operation);
  packet.bth.destination_qp = qp.dest_qp_num;
  packet.bth.psn = psn;
  return packet;
}

Ticks rnr_ticks(unsigned code, std::uint32_t tick_ns) {
  // In units of 10 us the scale runs 1, 2, 3, 4, 6, 8, 12, ..., and code 0 stands for step 32.
  constexpr std::uint32_t kUnitNs = 10'000;
  constexpr unsigned kLongestStep = 32;
  const unsigned step = code == 0 ? kLongestStep : code;
  const std::uint32_t units = step == 1 ? 1 : (2 + step % 2) << (step / 2 - 1);
  return (units * kUnitNs - 1) / tick_ns + 1;
}

std::optional<Segment> segment_of(mad::Operation operation) {
  if (operation > mad::Operation::kWriteOnlyImmediate) return std::nullopt;
  const unsigned place = static_cast<unsigned>(operation) % kPlaces;
  return Segment{.op = operation < mad::Operation::kWriteFirst ? Work::Op::kSend : Work::Op::kWrite,
                 .first = place == kFirst || place >= kOnly,
                 .last = place >= kLast,
                 .immediate = place == kLastImmediate || place == kOnlyImmediate};
}

mad::Operation operation_of(Segment segment) {
  unsigned code = segment.first ? kFirst : kMiddle;
  if (segment.last) code = (segment.first ? kOnly : kLast) + (segment.immediate ? 1 : 0);
  return static_cast<mad::Operation>(segment.op == Work::Op::kWrite ? code + kPlaces : code);
}

}  // namespace fpgacm::ref
