// Checks that need no more than one message, or a request and its reply.
#pragma once

#include <cstdint>

#include "mad/cm_messages.hpp"
#include "tools/explain/story.hpp"

namespace fpgacm::trace {

/// Of a REQ or SIDR_REQ.
void check_service(Story& story, std::uint64_t frame, ServiceId service, Bytes private_data);
void check_qpn(Story& story, std::uint64_t frame, std::string_view field, Qpn qpn);
/// False if it is in another partition.
bool check_pkey(Story& story, const Message& message, PKey of_request);
void check_req(Story& story, const Message& message, const mad::Req& req);
void check_rep(Story& story, std::uint64_t frame, const mad::Req& req, const mad::Rep& rep);

Finding out_of_step(std::uint64_t frame, std::string_view sign);
Finding byte_swapped_service(std::uint64_t frame, ServiceId seen, ServiceId meant);

}  // namespace fpgacm::trace
