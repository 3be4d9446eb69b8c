// What an opcode says of its packet: the kind of message, and the packet's place in it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "mad/packet.hpp"

namespace fpgacm::trace {

enum class Verb : std::uint8_t { kSend, kWrite, kRead, kAtomic, kReadResponse, kAck, kOther };

struct Shape {
  Verb verb = Verb::kOther;
  bool starts = true;  ///< FIRST or ONLY.
  bool ends = true;    ///< LAST or ONLY.
};

constexpr Shape work_out_shape(std::uint8_t opcode) {
  using enum mad::Operation;
  switch (mad::operation_of(opcode)) {
    case kSendFirst: return {Verb::kSend, true, false};
    case kSendMiddle: return {Verb::kSend, false, false};
    case kSendLast:
    case kSendLastImmediate:
    case kSendLastInvalidate: return {Verb::kSend, false, true};
    case kSendOnly:
    case kSendOnlyImmediate:
    case kSendOnlyInvalidate: return {Verb::kSend};
    case kWriteFirst: return {Verb::kWrite, true, false};
    case kWriteMiddle: return {Verb::kWrite, false, false};
    case kWriteLast:
    case kWriteLastImmediate: return {Verb::kWrite, false, true};
    case kWriteOnly:
    case kWriteOnlyImmediate: return {Verb::kWrite};
    case kReadRequest: return {Verb::kRead};
    case kReadResponseFirst: return {Verb::kReadResponse, true, false};
    case kReadResponseMiddle: return {Verb::kReadResponse, false, false};
    case kReadResponseLast: return {Verb::kReadResponse, false, true};
    case kReadResponseOnly: return {Verb::kReadResponse};
    case kAcknowledge:
    case kAtomicAcknowledge: return {Verb::kAck};
    case kCompareSwap:
    case kFetchAdd: return {Verb::kAtomic};
  }
  return {};
}

inline constexpr auto kShapes = [] {
  std::array<Shape, 32> shapes;
  for (std::size_t i = 0; i < shapes.size(); ++i)
    shapes.at(i) = work_out_shape(static_cast<std::uint8_t>(i));
  return shapes;
}();

constexpr const Shape& shape_of(std::uint8_t opcode) { return kShapes[opcode % kShapes.size()]; }

/// "WRITE FIRST", "READ".
std::string operation_name(std::uint8_t opcode);

/// The payload without the headers that are decoded as its start.
std::size_t data_size(const mad::Packet& packet);
/// The memory that a WRITE, a READ or an atomic names. All zero for other packets.
mad::Reth target_of(const mad::Packet& packet);

}  // namespace fpgacm::trace
