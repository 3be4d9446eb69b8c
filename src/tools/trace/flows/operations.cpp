#include "tools/trace/flows/operations.hpp"

#include <algorithm>
#include <array>

namespace fpgacm::trace {

std::string operation_name(std::uint8_t opcode) {
  static constexpr std::array kVerbs{"SEND",          "WRITE", "READ",   "atomic",
                                     "READ response", "ACK",   "request"};
  const Shape shape = shape_of(opcode);
  std::string name = kVerbs.at(static_cast<std::size_t>(shape.verb));
  if (shape.verb > Verb::kWrite && shape.verb != Verb::kReadResponse) return name;
  if (shape.starts) return name + (shape.ends ? " ONLY" : " FIRST");
  return name + (shape.ends ? " LAST" : " MIDDLE");
}

std::size_t data_size(const mad::Packet& packet) {
  using enum mad::Operation;
  const mad::Operation op = mad::operation_of(packet.bth.opcode);
  const Verb verb = shape_of(packet.bth.opcode).verb;
  if (verb == Verb::kAtomic || verb == Verb::kAck || verb == Verb::kOther) return 0;
  const std::size_t key_size = op == kSendLastInvalidate || op == kSendOnlyInvalidate ? 4 : 0;
  return packet.payload.size() - std::min(key_size, packet.payload.size());
}

mad::Reth target_of(const mad::Packet& packet) {
  if (mad::extensions_of(packet.bth.opcode).reth) return packet.reth;
  if (shape_of(packet.bth.opcode).verb != Verb::kAtomic || packet.payload.size() < mad::Reth::kSize)
    return {};
  // An AtomicETH starts as a RETH does.
  auto target = mad::decode_at<mad::Reth>(packet.payload);
  target.dma_length = sizeof(std::uint64_t);
  return target;
}

}  // namespace fpgacm::trace
