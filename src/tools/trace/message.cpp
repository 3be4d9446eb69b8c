#include "tools/trace/message.hpp"

#include <algorithm>

#include "judge/smp.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

std::string address_of(const Message& message, Lid lid, const Gid& gid) {
  if (!message.link) return "unknown";
  return message.link == mad::Link::kInfiniBand ? "lid:" + to_string(lid) : to_string(gid);
}

}  // namespace

bool Message::is_mad() const {
  // A redirect can take MADs to another QP than 1, but they keep a management Q_Key.
  const bool redirected =
      packet.bth.opcode == mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly) &&
      packet.deth.qkey == mad::kManagementQKey;
  if (!(mad::is_management(packet) || redirected) || packet.payload.size() != mad::kMadSize)
    return false;
  const auto mad_class = static_cast<mad::MadClass>(packet.payload[1]);
  return mad_class == mad::MadClass::kCm || mad_class == mad::MadClass::kSa;
}

bool Message::is_smp() const {
  return packet.payload.size() == mad::kMadSize && judge::is_smp(packet);
}

mad::Datagram Message::datagram() const {
  mad::Datagram datagram{.path = packet.path, .qkey = packet.deth.qkey};
  std::copy(packet.payload.begin(), packet.payload.end(), datagram.mad.begin());
  return datagram;
}

std::string_view name_of(Icrc icrc) {
  if (icrc == Icrc::kOk) return "ok";
  return icrc == Icrc::kBad ? "bad" : "unknown";
}

std::string_view name_of(mad::Link link) {
  if (link == mad::Link::kInfiniBand) return "infiniband";
  return link == mad::Link::kRoceV1 ? "roce_v1" : "roce_v2";
}

std::string source_of(const Message& message) {
  return address_of(message, message.packet.path.remote_lid, message.packet.path.remote_gid);
}

std::string destination_of(const Message& message) {
  return address_of(message, message.packet.path.local_lid, message.packet.path.local_gid);
}

}  // namespace fpgacm::trace
