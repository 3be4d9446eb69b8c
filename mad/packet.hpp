// A packet from its BTH through its payload: the part that is the same on every link.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "mad/header.hpp"
#include "mad/packet_headers.hpp"

namespace fpgacm::mad {

/// An opcode is a service plus an operation.
enum class Service : std::uint8_t {
  kRc = 0x00,
  kUc = 0x20,
  kRd = 0x40,
  kUd = 0x60,
  kCongestion = 0x80,
  kXrc = 0xa0,
};

enum class Operation : std::uint8_t {
  kSendFirst = 0x00,
  kSendMiddle = 0x01,
  kSendLast = 0x02,
  kSendLastImmediate = 0x03,
  kSendOnly = 0x04,
  kSendOnlyImmediate = 0x05,
  kWriteFirst = 0x06,
  kWriteMiddle = 0x07,
  kWriteLast = 0x08,
  kWriteLastImmediate = 0x09,
  kWriteOnly = 0x0a,
  kWriteOnlyImmediate = 0x0b,
  kReadRequest = 0x0c,
  kReadResponseFirst = 0x0d,
  kReadResponseMiddle = 0x0e,
  kReadResponseLast = 0x0f,
  kReadResponseOnly = 0x10,
  kAcknowledge = 0x11,
  kAtomicAcknowledge = 0x12,
  kCompareSwap = 0x13,
  kFetchAdd = 0x14,
  kSendLastInvalidate = 0x16,
  kSendOnlyInvalidate = 0x17,
};

constexpr std::uint8_t opcode(Service service, Operation operation) {
  return static_cast<std::uint8_t>(service) | static_cast<std::uint8_t>(operation);
}
constexpr Service service_of(std::uint8_t code) { return static_cast<Service>(code & 0xe0U); }
constexpr Operation operation_of(std::uint8_t code) { return static_cast<Operation>(code & 0x1fU); }

/// True for what a responder sends: read responses and acknowledgements.
constexpr bool is_response(Operation operation) {
  return operation >= Operation::kReadResponseFirst && operation <= Operation::kAtomicAcknowledge;
}

/// The headers that follow the BTH, in their order on the wire. Those that we never act on
/// (atomics, invalidation) stay at the start of the payload.
struct Extensions {
  bool deth : 1 = false;
  bool xrceth : 1 = false;
  bool reth : 1 = false;
  bool aeth : 1 = false;
  bool immediate : 1 = false;
};
Extensions extensions_of(std::uint8_t code);

inline constexpr std::size_t kMaxPayload = 4096;

/// Only the headers that the opcode calls for have meaning. As in `Datagram`, `path` is seen from
/// this end. Encoding takes the BTH's P_Key from `path` and its pad count from `payload`.
struct Packet {
  Path path;
  Bth bth;
  Deth deth;
  Xrceth xrceth;
  Reth reth;
  Aeth aeth;
  Immediate immediate;
  Bytes payload;                  ///< Borrowed, and without the pad.
  std::uint8_t virtual_lane = 0;  ///< On InfiniBand. Lane 15 is for QP 0, and for nothing else.
};

/// In bytes, from the BTH through the pad.
std::size_t encoded_size(const Packet& packet);

/// `out` must hold `encoded_size(packet)` bytes.
Encoded encode_packet(const Packet& packet, MutableBytes out);

/// `bytes` runs from the BTH through the pad. Of the path, only the P_Key is filled in.
/// Empty if the bytes are too few for the headers and pad that they announce.
std::optional<Packet> decode_packet(Bytes bytes);
/// In place, leaving alone the rest of the path and the headers that the opcode lacks.
bool decode_packet(Bytes bytes, Packet& packet);

/// The packet borrows the datagram's MAD.
Packet packet_of(const Datagram& datagram);

/// True for a UD SEND to QP 1, whatever its payload and Q_Key.
bool is_management(const Packet& packet);

/// Empty unless the packet is a whole MAD for QP 1 with the management Q_Key.
std::optional<Datagram> datagram_of(const Packet& packet);

}  // namespace fpgacm::mad
