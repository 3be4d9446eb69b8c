#include "tools/replay/path.hpp"

#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "sa/client.hpp"

namespace fpgacm::replay {
namespace {

std::optional<Path> ask_sa(mad::Datagram answer, const mad::Req& req) {
  const auto record = mad::decode_at<sa::PathRecord>(answer.mad, sa::kDataOffset);
  // The port's own limits show only in the REQ: its MTU, and how it is a member of the partition.
  const std::array pkeys{PKey{static_cast<std::uint16_t>((record.pkey.value & ~mad::kFullMember) |
                                                         (req.pkey.value & mad::kFullMember))}};
  if (answer.path.remote_lid == Lid{}) answer.path.remote_lid = Lid{1};  // It had no addresses.
  const sa::LocalPort port{.gid = record.sgid,
                           .lid = record.slid,
                           .sm_lid = answer.path.remote_lid,
                           .mtu = is_valid(req.path_mtu) ? req.path_mtu : Mtu::k4096,
                           .pkeys = sa::PKeyTable{pkeys}};
  std::array<sa::QuerySlot, 1> slots;
  sa::Client client{port, slots, {}, /*seed=*/1};
  client.resolve({}, {.peer = record.dgid});
  const auto query = client.poll_transmit();
  if (!query) return std::nullopt;
  mad::Header header = mad::header_of(answer.mad);
  header.tid = mad::header_of(query->mad).tid;
  static_cast<void>(mad::encode_at(header, answer.mad));  // It came out of those fields.
  client.handle_mad({}, answer.path, answer.mad);
  const auto event = client.poll_event();
  const auto* resolved = event ? std::get_if<sa::Resolved>(&event->outcome) : nullptr;
  if (resolved == nullptr) return std::nullopt;
  return resolved->path;
}

}  // namespace

std::optional<Path> path_for(const Script& script, const Step& req) {
  const auto message = mad::decode_cm<mad::Req>(req.mad());
  if (const auto& answer = script.connections[req.connection].sa_answer)
    return ask_sa(*answer, message);
  Path path =
      mad::from_wire(message.primary, {.pkey = message.pkey, .mtu = message.path_mtu}).reversed();
  if (!req.link) return path;
  const Path sent = req.datagram.path.reversed();
  path.local_lid = sent.local_lid;
  path.remote_lid = sent.remote_lid;
  if (sent.local_gid.is_zero()) return path;
  path.local_gid = sent.local_gid;
  path.remote_gid = sent.remote_gid;
  return path;
}

}  // namespace fpgacm::replay
