#include "hdl/model.hpp"

#include <utility>

namespace fpgacm::hdl {

std::vector<ServiceId> Settings::services() const {
  if (service != ServiceId{}) return {service};
  return {kDefaultService, kDefaultIpService, kDefaultIbPortService};
}

ServiceId Settings::service_to_ask() const {
  if (service != ServiceId{}) return service;
  return framing <= Framing::kEthernet ? kDefaultIpService : kDefaultService;
}

Path Settings::host_path() const {
  // With no lifetime, CM_TIMEOUT alone decides how long a wait is.
  Path path{.local_gid = address, .remote_gid = peer_address, .mtu = mtu, .packet_lifetime = 0};
  if (framing <= Framing::kEthernet) {
    path.hop_limit = port::kRoceHopLimit;
  } else {
    path.local_lid = lid;
    path.remote_lid = peer_lid;
  }
  return path;
}

std::vector<std::pair<std::string_view, std::uint64_t>> values_of(const Event& event) {
  const QpAttributes& qp = event.qp;
  return {{"slot", event.slot},
          {"reason", static_cast<std::uint64_t>(event.reason)},
          {"qp_type", static_cast<std::uint64_t>(qp.type)},
          {"qp_num", qp.qp_num.value},
          {"dest_qp_num", qp.dest_qp_num.value},
          {"rq_psn", qp.rq_psn.value},
          {"sq_psn", qp.sq_psn.value},
          {"mtu", mtu_bytes(qp.path.mtu)},
          {"pkey", qp.path.pkey.value},
          {"dlid", qp.path.remote_lid.value},
          {"dgid_high", qp.path.remote_gid.prefix()},
          {"dgid_low", qp.path.remote_gid.guid().value},
          {"sl", qp.path.sl},
          {"traffic_class", qp.path.traffic_class},
          {"max_rd_atomic", qp.max_rd_atomic},
          {"max_dest_rd_atomic", qp.max_dest_rd_atomic},
          {"retry_cnt", qp.retry_cnt},
          {"rnr_retry", qp.rnr_retry},
          {"timeout", qp.timeout}};
}

void Model::put(Bytes frame, bool observed) {
  record(frame, !observed && !is_host());
  if (observed) return observe(frame);
  receive(frame);
}

void Model::record(Bytes frame, bool is_from_host) {
  const Result<> written = recorder_ ? recorder_->write(time_, frame, is_from_host) : Result<>{};
  if (written) return;
  note("PCAP: " + written.error().cause);
  recorder_.reset();
}

void Model::receive(Bytes frame) {
  const auto packet = wire_.decode(frame);
  if (packet) return take(*packet);
  if (!packet.error().cause.empty()) note("dropped a frame: " + packet.error().cause);
}

void Model::emit(const mad::Packet& packet) {
  if (outputs_.frames.size() == Outputs::kLimit) {
    return note("dropped a frame: the output queue is full; is m_tready stuck low?");
  }
  Buffer frame = wire_.encode(packet, is_host() ? ++serial_ : 0);
  if (frame.empty()) return note("dropped a packet that this FRAMING cannot carry");
  record(frame, is_host());
  outputs_.frames.push_back(std::move(frame));
}

void Model::raise(Event event) {
  if (outputs_.events.size() == Outputs::kLimit) return note("dropped an event: too many wait");
  outputs_.events.push_back(std::move(event));
}

void Model::note(std::string text) {
  if (outputs_.notes.size() < Outputs::kLimit) outputs_.notes.push_back(std::move(text));
}

}  // namespace fpgacm::hdl
