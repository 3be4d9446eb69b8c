// Checks of what only a trace shows: a packet's partition, and the order of its frames.
#pragma once

#include <cstdint>

#include "judge/cm_fields.hpp"
#include "tools/explain/story.hpp"

namespace fpgacm::trace {

using judge::byte_swapped_service;

/// False if it is in another partition.
bool check_pkey(Story& story, const Message& message, PKey of_request);
/// The partition that a REQ names, against the one that it travels in.
void check_named_pkey(Story& story, const Message& message, PKey named);

Finding out_of_step(std::uint64_t frame, std::string_view sign);

}  // namespace fpgacm::trace
