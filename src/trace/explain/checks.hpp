// Checks that need no more than one message, or a request and its reply.
#pragma once

#include <cstdint>

#include "mad/cm_messages.hpp"
#include "trace/explain/story.hpp"

namespace fpgacm::trace {

/// What can be wrong with a packet whatever it carries.
class PacketChecks {
 public:
  /// The ICRC of any packet, and the headers of a MAD.
  void feed(Story& story, const Message& message);
};

/// Of a REQ or SIDR_REQ.
void check_service(Story& story, std::uint64_t frame, ServiceId service, Bytes private_data);
void check_qpn(Story& story, std::uint64_t frame, std::string_view field, Qpn qpn);
void check_pkey(Story& story, const Message& message, PKey of_request);
void check_req(Story& story, const Message& message, const mad::Req& req);
void check_rep(Story& story, std::uint64_t frame, const mad::Req& req, const mad::Rep& rep);

Finding byte_swapped_service(std::uint64_t frame, ServiceId seen, ServiceId meant);
/// "once", "3 times".
std::string times(std::uint64_t count);

}  // namespace fpgacm::trace
