// Data packets, held against what the handshake settled.
#include "judge/byte_order.hpp"
#include "mad/buffer_record.hpp"
#include "mad/ip_cm.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"
#include "tools/explain/checks.hpp"
#include "tools/explain/connection.hpp"
#include "tools/explain/matching.hpp"

namespace fpgacm::trace {
namespace {

mad::Service service_for(QpType type) {
  if (type == QpType::kRc) return mad::Service::kRc;
  return type == QpType::kUc ? mad::Service::kUc : mad::Service::kXrc;
}

std::string_view advertiser(Role sender) { return sender == Role::kActive ? "REP" : "REQ"; }

}  // namespace

void Connection::open_flows() {
  for (const Role from : kRoles) flows_[from] = Flow{terms_of(from, *req, *rep)};
  fragments_ = {
      judge::Fragments::announced_in(mad::consumer_data(req->service_id, req->private_data)),
      judge::Fragments::announced_in(rep->private_data)};
  story.has_frames = fragments_.active || fragments_.passive;
  if (story.has_frames) story.subject += " (frames)";
  story.window = terms_of(Role::kActive, *req, *rep).registers;
  if (story.window) reads_ = std::make_unique<judge::RepeatedReads>();
}

// Only a right ICRC shows that the trace has a packet's bytes as they were sent.
void Connection::check_content(const Message& message, Role from) {
  if (message.icrc != Icrc::kOk) return;
  const mad::Packet& packet = message.packet;
  const bool is_response = mad::is_response(mad::operation_of(packet.bth.opcode));
  if (fragments_[from] && !is_response) fragments_[from]->take(packet, message.frame, story);
  if (reads_ && is_response == (from == Role::kPassive))
    reads_->take(packet, mtu_bytes(req->path_mtu), message.frame, story);
}

void Connection::on_data(const Message& message, Role from, judge::Fate fate, std::size_t window) {
  story.window ? story.add_access(message, from) : story.add_data(message, from);
  const mad::Bth& bth = message.packet.bth;
  judge::Marks doubts = story.doubts.latest;
  if (fate != judge::Fate::kDropped && !suits_handshake(message, from)) {
    // It is not this connection's, so nothing that happens here is an answer to it.
    fate = judge::Fate::kDropped;
    doubts = 0;
  }
  if ((story.has_frames || reads_) && fate != judge::Fate::kDropped) check_content(message, from);
  if (mad::is_response(mad::operation_of(bth.opcode))) {
    flows_[other(from)].on_response(message, fate, story, doubts);
    story.doubts.overrule(flows_[other(from)].taken_requests(), story);
    side[from].has_responded = true;
    return;
  }
  flows_[from].keep_at_most(window);
  flows_[from].on_request(message, fate, story, doubts);
  side[from].has_requested = true;
  if (from == Role::kActive && stage == Stage::kReplied) enter(Stage::kEstablished, message);
}

bool Connection::suits_handshake(const Message& message, Role from) {
  const mad::Bth& bth = message.packet.bth;
  const auto type = mad::qp_type_of(*req);
  const bool of_type = !type || service_for(*type) == mad::service_of(bth.opcode);
  if (!of_type) {
    story.fault(
        {"wrong_opcode", message.frame, "bth.opcode",
         fmt::format("opcode {:#04x} is not one of {}, which the REQ asked for", bth.opcode, *type),
         "The top three bits of the opcode are 000 for RC, 001 for UC and 101 for XRC"});
  }
  const bool in_partition = check_pkey(story, message, req->pkey);
  return check_destination(message, from) && in_partition && of_type;
}

bool Connection::check_destination(const Message& message, Role from) {
  const Qpn seen = message.packet.bth.destination_qp;
  const Qpn right = side[other(from)].qpn;
  if (seen == right) return true;
  const bool swapped = judge::is_byte_swap(seen, right);
  const std::string_view whose = seen == side[from].qpn ? ", which is its own" : "";
  story.fault(
      {swapped ? "byte_swapped_qpn" : "wrong_qpn", message.frame, "bth.destination_qp",
       fmt::format("the {} side sends to QPN {}{}, but the {} gave {}", side_name(from), seen,
                   swapped ? ", which is byte-swapped" : whose, advertiser(from), right),
       fmt::format("Send to the QPN in the peer's {}, most significant byte first",
                   advertiser(from))});
  return false;
}

void Connection::conclude_flows(const Cases& cases) {
  if (was_established_) story.doubts.overrule(story.doubts.of_datagrams, story);
  ByRole<Ending> endings;
  for (const Role from : kRoles) {
    // A capture on a host with an adapter may hold its MADs and none of its data.
    const bool hears_peer =
        side[other(from)].has_requested || side[other(from)].has_responded ||
        (stage >= Stage::kReplied &&
         !cases.has_strays(side[from].data_address, side[other(from)].data_address));
    const std::optional<Time> end = superseded_in ? std::nullopt : cases.coverage.end();
    endings[from] = {.time = end && closed_at ? closed_at : end,
                     .hears_peer = hears_peer,
                     .was_closed = stage >= Stage::kClosing,
                     .was_superseded = superseded_in.has_value()};
    story.doubts.hear(flows_[from], endings[from], story);
  }
  for (const Role from : kRoles) {
    endings[from].overruled = story.doubts.harmless(story);
    flows_[from].conclude(endings[from], story);
  }
}

}  // namespace fpgacm::trace
