// A packet whose end the capture lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "judge/layout.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

/// The bytes that a frame lacks, by lengths that agree. 0 if it is whole, or they cannot be right.
std::size_t shortfall(const judge::Layout& layout, Bytes bytes);

/// Fills in `message.packet`, which borrows `storage`, from a frame that lacks up to `missing`
/// bytes. False if too little is left: a request needs its BTH, an answer its syndrome too, a
/// datagram all its headers, and a MAD all but its ICRC.
bool decode_cut(mad::Link link, Bytes bytes, std::size_t missing,
                std::vector<std::uint8_t>& storage, Message& message);

}  // namespace fpgacm::trace
