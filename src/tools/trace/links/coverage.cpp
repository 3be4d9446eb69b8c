#include "tools/trace/links/coverage.hpp"

#include <algorithm>
#include <chrono>

#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

// The queues of one network card stamp their packets a little out of order.
constexpr Duration kUsualDisorder = std::chrono::milliseconds{1};

}  // namespace

void Coverage::take(const Message& message, judge::Findings& found) {
  if (message.time && latest_ && *message.time < *latest_ - kUsualDisorder) {
    is_disordered_ = true;
    if (!found.repeat("clocks_disagree", "time")) {
      found.limit({"clocks_disagree", message.frame, "time",
                   fmt::format("time runs back by {} here, as where captures of two clocks are "
                               "merged, so no silence is judged by its length",
                               text::duration(*latest_ - *message.time)),
                   "Capture both directions on one clock"});
    }
  }
  if (message.time) latest_ = std::max(latest_.value_or(*message.time), *message.time);
  if (message.link && message.icrc == Icrc::kUnknown && !found.repeat("packet_cut", "icrc")) {
    found.limit({"packet_cut", message.frame, "icrc",
                 "the trace lacks the end of this packet, so its ICRC, lengths, checksums and IP "
                 "header are not checked",
                 "Give whole packets: capture with no snap length (tcpdump -s 0)"});
  }
}

void Coverage::pass_over(const Message& message, judge::Findings& found) {
  if (found.repeat("not_followed", "bth.opcode")) return;
  found.limit(
      {"not_followed", message.frame, "bth.opcode",
       fmt::format("this packet with opcode {:#04x} to QP {} is not followed: the opcode is RD's, "
                   "reserved or a vendor's own, or it is a MAD that is cut or of another class",
                   message.packet.bth.opcode, message.packet.bth.destination_qp),
       "Read it with Wireshark"});
}

}  // namespace fpgacm::trace
