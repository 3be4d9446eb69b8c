#include "hdl/model.hpp"

#include <utility>

namespace fpgacm::hdl {

std::vector<ServiceId> Settings::services() const {
  if (service != ServiceId{}) return {service};
  return {kDefaultService, kDefaultIpService, kDefaultIbPortService};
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
