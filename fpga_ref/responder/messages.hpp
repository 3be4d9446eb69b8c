// What a responder reads in a message, and how it fills in each that it sends.
#pragma once

#include <cstddef>
#include <cstdint>

#include "fpga_ref/config.hpp"
#include "fpga_ref/responder/slot.hpp"
#include "mad/cm_messages.hpp"
#include "mad/header.hpp"

namespace fpgacm::ref {

/// Any message. Only the members that its kind has mean anything.
struct Heard {
  Request request;  ///< Every kind has the `tid` and the `comm_id`.
  ServiceId service;
  Guid ari_guid;
  std::uint32_t preamble = 0;  ///< The header's versions, class and method.
  CommId our_id;
  Qpn our_qpn;
  mad::CmAttribute attribute{};
  RejectReason reason{};
  Lid alternate_lid;
  mad::TransportService transport{};
  mad::ExtendedTransport extended_transport{};
  mad::Acknowledged acknowledged{};
  std::uint8_t service_timeout = 0;
  std::uint8_t ari_length = 0;
};

/// An answer to the message just received. It needs no slot.
struct Reply {
  Send send = Send::kNothing;  ///< kRefusal, kDrep or kApr.
  RejectReason reason{};
};

/// False unless it is a CM Send of version 2. The QP type of a REQ may be none that exists.
bool hear(const Config& config, const mad::Datagram& datagram, Heard& heard);

/// Writes the message that `slot.send` names.
void write_message(const Config& config, const Slot& slot, Qpn qpn, mad::Datagram& out);

void write_reply(const Config& config, Reply reply, const mad::Datagram& received,
                 mad::Datagram& out);

void set_qp_attributes(const Slot& slot, Qpn qpn, QpAttributes& qp);

}  // namespace fpgacm::ref
