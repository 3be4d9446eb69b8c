// Hex text marks no ends, so its messages are told apart by what they hold.
#pragma once

#include <cstddef>
#include <optional>

#include "tools/trace/message.hpp"
#include "tools/trace/read/link_layer.hpp"

namespace fpgacm::trace {

struct Carving {
  enum class Kind : std::uint8_t { kFrame, kPacket, kMad };  ///< A packet starts at its BTH.

  Kind kind = Kind::kFrame;
  LinkType type{};           ///< Of a frame.
  std::size_t size = 0;      ///< Can exceed the bytes that there are.
  std::size_t preamble = 0;  ///< Those of them ahead of an Ethernet frame, as on a GMII bus.
  bool is_proven = false;    ///< Its ICRC is right, so its bytes were surely read as was meant.
};

/// What `bytes` start with, if that is a MAD or an InfiniBand or RoCE packet.
std::optional<Carving> carve(Bytes bytes);

/// Of a carving that is no frame. It borrows `bytes`.
Message bare_message(const Carving& carving, Bytes bytes);

}  // namespace fpgacm::trace
