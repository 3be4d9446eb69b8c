// Data packets, held against what the handshake settled.
#include "mad/qp_rules.hpp"
#include "mad/syndrome.hpp"
#include "rules/byte_order.hpp"
#include "text/format.hpp"
#include "trace/explain/checks.hpp"
#include "trace/explain/connection.hpp"

namespace fpgacm::trace {
namespace {

using fmt::format;
using mad::Operation;

mad::Service service_for(QpType type) {
  if (type == QpType::kRc) return mad::Service::kRc;
  return type == QpType::kUc ? mad::Service::kUc : mad::Service::kXrc;
}

bool must_fill_mtu(Operation op) {
  return op == Operation::kSendFirst || op == Operation::kSendMiddle ||
         op == Operation::kWriteFirst || op == Operation::kWriteMiddle ||
         op == Operation::kReadResponseFirst || op == Operation::kReadResponseMiddle;
}

// The R_Key to invalidate is decoded as the start of the payload.
std::size_t data_size(const mad::Packet& packet) {
  const Operation op = mad::operation_of(packet.bth.opcode);
  const bool has_key = op == Operation::kSendLastInvalidate || op == Operation::kSendOnlyInvalidate;
  return packet.payload.size() - (has_key && packet.payload.size() >= 4 ? 4 : 0);
}

std::string_view advertiser(Role sender) { return sender == Role::kActive ? "REP" : "REQ"; }

}  // namespace

void Connection::on_data(const Message& message, Role from) {
  story.add_data(message, from);
  if (stage == Stage::kOver) return;  // Its QPNs may be in other hands by now.
  const mad::Bth& bth = message.packet.bth;
  check_destination(message, from);
  check_pkey(story, message, req->pkey);
  check_size(message);
  if (const auto type = mad::qp_type_of(*req);
      type && service_for(*type) != mad::service_of(bth.opcode)) {
    story.fault(
        {"wrong_opcode", message.frame, "bth.opcode",
         format("opcode {:#04x} is not one of {}, which the REQ asked for", bth.opcode, *type),
         "The top three bits of the opcode are 000 for RC, 001 for UC and 101 for XRC"});
  }
  if (mad::is_response(mad::operation_of(bth.opcode))) {
    check_acknowledgement(message, from);
    side[from].has_responded = true;
    return;
  }
  check_first_psn(message, from);
  side[from].has_requested = true;
  if (from == Role::kActive && stage == Stage::kReplied) enter(Stage::kEstablished, message);
}

void Connection::check_destination(const Message& message, Role from) {
  const Qpn seen = message.packet.bth.destination_qp;
  const Qpn right = side[other(from)].qpn;
  if (seen == right) return;
  const bool swapped = rules::is_byte_swap(seen, right);
  const std::string_view whose = seen == side[from].qpn ? ", which is its own" : "";
  story.fault(
      {swapped ? "byte_swapped_qpn" : "wrong_qpn", message.frame, "bth.destination_qp",
       format("the {} side sends to QPN {}{}, but the {} gave {}", side_name(from), seen,
              swapped ? ", which is byte-swapped" : whose, advertiser(from), right),
       format("Send to the QPN in the peer's {}, most significant byte first", advertiser(from))});
}

void Connection::check_first_psn(const Message& message, Role from) {
  const Psn seen = message.packet.bth.psn;
  const Psn right = side[other(from)].advertised_psn;
  if (skipped_first_psn_[from] && seen == right) {
    skipped_first_psn_[from] = false;
    if (!skipped_first_psn_[other(from)]) {
      story.excuse("wrong_first_psn", "the first packet was lost or late, and came afterwards");
    }
  }
  if (side[from].has_requested || seen == right) return;
  std::string_view code = "wrong_first_psn";
  std::string_view why;
  if (seen == side[from].advertised_psn) {
    code = "other_sides_psn";
    why = ": that is the other side's first PSN, which this side advertised and is to receive";
  } else if (rules::is_byte_swap(seen, right)) {
    code = "byte_swapped_psn";
    why = ": one of the two is byte-swapped";
  } else {
    skipped_first_psn_[from] = true;
  }
  story.fault({code, message.frame, "bth.psn",
               format("the {} side's first data has PSN {}, but the {} asked for {}{}",
                      side_name(from), seen, advertiser(from), right, why),
               format("Send from the Starting PSN in the peer's {}, most significant byte first",
                      advertiser(from))});
}

void Connection::check_size(const Message& message) {
  const std::size_t mtu = mtu_bytes(req->path_mtu);
  const std::size_t size = data_size(message.packet);
  const bool too_short = size < mtu && must_fill_mtu(mad::operation_of(message.packet.bth.opcode));
  if (mtu == 0 || (size <= mtu && !too_short)) return;
  story.fault({too_short ? "data_below_mtu" : "data_above_mtu", message.frame, "payload",
               format("the packet carries {} bytes{}, but the REQ's path MTU is {}", size,
                      too_short ? " and is not its message's last" : "", mtu),
               "Cut messages at exactly the path MTU of the REQ"});
}

void Connection::check_acknowledgement(const Message& message, Role from) {
  const mad::Packet& packet = message.packet;
  const std::uint8_t syndrome = packet.aeth.syndrome;
  if (!mad::extensions_of(packet.bth.opcode).aeth || mad::syndrome::is_ack(syndrome)) return;
  const auto nak = [&](std::string_view code, std::string_view meaning, std::string fix) {
    return Finding{code, message.frame, "aeth.syndrome",
                   format("the {} side answers PSN {} with NAK {:#04x}: {}", side_name(from),
                          packet.bth.psn, syndrome, meaning),
                   std::move(fix)};
  };
  if (mad::syndrome::is_rnr(syndrome)) {
    story.note(nak("receiver_not_ready", "it has no receive posted", "Post receives sooner"));
  } else if (syndrome == mad::syndrome::kSequence) {
    story.note(nak("sequence_nak", "it missed that packet", "If this is frequent, look for loss"));
  } else if (syndrome == mad::syndrome::kAccess) {
    story.fault(nak("fatal_nak", "remote access error",
                    "Check the R_Key, address and length, and the region's access rights"));
  } else {
    story.fault(
        nak("fatal_nak",
            syndrome == mad::syndrome::kInvalid ? "invalid request" : "it could not do that",
            "Check the request's opcode and length, and the size of the posted receive"));
  }
}

}  // namespace fpgacm::trace
