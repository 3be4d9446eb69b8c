#include "hdl/data_judge.hpp"

#include "text/format.hpp"

namespace fpgacm::hdl {

DataJudge::DataJudge(const mad::Req& req, const mad::Rep& rep)
    : DataJudge(req, trace::terms_of(Role::kPassive, req, rep)) {}

DataJudge::DataJudge(const mad::Req& req, const trace::Terms& terms)
    : path_(req.primary), peer_qpn_(req.local_qpn), flow_(terms), buffer_(terms.buffer) {}

bool DataJudge::is_for_peer(const mad::Packet& packet) const {
  const bool is_connected = mad::service_of(packet.bth.opcode) != mad::Service::kUd;
  const Path& path = packet.path;
  return is_connected && (path.local_lid != Lid{} ? path.local_lid == path_.local_lid
                                                  : path.local_gid == path_.local_gid);
}

Departure DataJudge::on_sent(const mad::Packet& packet, Time now) {
  if (packet.bth.destination_qp != peer_qpn_) {
    return fmt::format("destination_qp: expected {}, got the design's own, {}", peer_qpn_,
                       packet.bth.destination_qp);
  }
  const trace::Message message{.frame = ++packets_, .time = now, .packet = packet};
  judge::Findings found;
  const judge::Fate fate = judge::check_packet(packet, message.frame, found);
  if (!mad::is_response(mad::operation_of(packet.bth.opcode))) {
    flow_.on_request(message, fate, found);
    if (auto fault = buffer_.against_record({message, 0})) found.fault(std::move(*fault));
    if (auto fault = flow_.skipped_psn()) found.fault(std::move(*fault));
  }
  const judge::Finding* fault = found.first_fault();
  if (fault == nullptr) return std::nullopt;
  return fmt::format("{}: {}. {}", fault->code, fault->cause, fault->fix);
}

void DataJudge::on_received(const mad::Packet& packet, Time now) {
  if (!mad::is_response(mad::operation_of(packet.bth.opcode))) return;
  judge::Findings of_the_peer;
  flow_.on_response({.frame = ++packets_, .time = now, .packet = packet}, judge::Fate::kTaken,
                    of_the_peer);
}

}  // namespace fpgacm::hdl
