#include "tools/replay/retarget.hpp"

#include <map>
#include <tuple>

#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"
#include "mad/random.hpp"
#include "tools/replay/rules.hpp"

namespace fpgacm::replay {
namespace {

// Every value below came out of such a field or from a resolved path, so encoding cannot fail.
template <class Message>
void put(const Message& message, mad::Mad& mad) {
  static_cast<void>(mad::encode_at(message, mad, mad::Header::kSize));
}

template <class Request>
void readdress_ip_cm(Request& request, const Path& path) {
  const auto old = mad::find_ip_cm_header(request.service_id, request.private_data);
  if (!old) return;
  const auto header = mad::make_ip_cm_header(path.local_gid, old->source_port, path.remote_gid);
  static_cast<void>(mad::encode_at(header, request.private_data));
}

void readdress(mad::Mad& mad, const Path& path, Guid ca_guid) {
  if (type_of(mad) == Type::kReq) {
    auto req = mad::decode_cm<mad::Req>(mad);
    const std::uint8_t ack_timeout = req.primary.local_ack_timeout;
    req.local_ca_guid = ca_guid;
    req.pkey = path.pkey;
    req.path_mtu = std::min(req.path_mtu, path.mtu);
    req.primary = mad::to_wire<mad::ReqPath>(path, 0);
    req.primary.local_ack_timeout = ack_timeout;
    if (mad::has_alternate_path(req)) req.alternate = req.primary;
    readdress_ip_cm(req, path);
    put(req, mad);
  } else if (type_of(mad) == Type::kSidrReq) {
    auto req = mad::decode_cm<mad::SidrReq>(mad);
    req.pkey = path.pkey;
    readdress_ip_cm(req, path);
    put(req, mad);
  } else if (type_of(mad) == Type::kLap) {
    auto lap = mad::decode_cm<mad::Lap>(mad);
    lap.alternate = mad::to_wire<mad::LapPath>(path, 0);
    put(lap, mad);
  } else if (type_of(mad) == Type::kRej) {
    auto rej = mad::decode_cm<mad::Rej>(mad);
    if (rej.reason == RejectReason::kTimeout) mad::set_ari(rej, ca_guid);
    put(rej, mad);
  }
}

// A value that no peer may accept is kept, since the trace may be about its refusal.
bool is_invalid(Symbol symbol, std::uint64_t value) {
  if (symbol == Symbol::kQpn) return !mad::is_data_qp(Qpn{static_cast<std::uint32_t>(value)});
  return symbol == Symbol::kId && value == 0;
}

}  // namespace

Script retarget(const Script& script, const Path& path, Guid ca_guid, std::uint64_t seed) {
  // Far above the QPNs that an adapter of this host has given out.
  constexpr std::uint32_t kFirstQpn = 0xc0'0000;
  mad::Random random{seed};
  std::uint32_t next_qpn = kFirstQpn + random.next() % 0x30'0000;
  std::map<std::tuple<std::size_t, Symbol, std::uint64_t>, std::uint64_t> fresh;
  Script live = script;
  for (Step& step : live.steps) {
    if (step.is_data) continue;
    mad::Mad& mad = step.datagram.mad;
    for (const Field& field : fields_of(script, step, /*knows_path=*/false)) {
      if (field.symbol == Symbol::kNone || field.owner != Role::kActive) continue;
      if (is_invalid(field.symbol, field.read(mad))) continue;
      const auto [entry, is_new] = fresh.try_emplace(
          {script.connections[step.connection].node.active, field.symbol, field.read(mad)});
      if (is_new)
        entry->second = field.symbol == Symbol::kQpn ? next_qpn++ : random.comm_id().value;
      field.write(mad, entry->second);
    }
    if (step.sender == Role::kActive) readdress(mad, path, ca_guid);
    if (opens(step.type())) live.connections[step.connection].id.active = ids_of(mad).sender;
  }
  return live;
}

}  // namespace fpgacm::replay
