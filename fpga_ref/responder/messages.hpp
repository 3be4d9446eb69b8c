// Which fields of a REQ to keep, and how to fill in each message that a responder sends.
#pragma once

#include <cstdint>

#include <fpgacm/qp_attributes.hpp>

#include "fpga_ref/config.hpp"
#include "fpga_ref/responder/slot.hpp"
#include "mad/cm_messages.hpp"
#include "mad/header.hpp"

namespace fpgacm::ref {

/// An answer to the message just received. It needs no slot.
struct Reply {
  Send send = Send::kNothing;  ///< kRefusal, kDrep or kApr.
  RejectReason reason{};
  CommId local_comm_id;
  CommId remote_comm_id;
};

/// `req` is the body of `datagram`, and has a known QP type.
Request keep_request(const Config& config, const mad::Datagram& datagram, const mad::Req& req);

/// Writes the message that `slot.send` names.
void write_message(const Config& config, const Slot& slot, Qpn qpn, mad::Datagram& out);

void write_reply(const Config& config, const Reply& reply, const mad::Datagram& received,
                 mad::Datagram& out);

QpAttributes qp_attributes_of(const Config& config, const Slot& slot, Qpn qpn);

}  // namespace fpgacm::ref
