#include "host/control/identity.hpp"

#include <algorithm>

#include "fpga_ref/responder/transitions.hpp"
#include "host/common/default_service.hpp"
#include "judge/control.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace host {
namespace {

using namespace std::chrono_literals;

Error does_not_tell(const Peer& peer, ErrorCode code) {
  return {code, fmt::format("{} has a CM, but does not tell who it is", to_string(peer)),
          "Check that it is the board, and that its design offers an identity"};
}

std::string close_in_words(std::uint8_t code) {
  using ref::Cause;
  switch (static_cast<Cause>(code)) {
    case Cause::kNone: return {};
    case Cause::kPeerDisconnected: return "the host disconnected";
    case Cause::kPeerRejected: return "the host rejected the board's REP";
    case Cause::kPeerRestarted: return "the host restarted";
    case Cause::kPeerSilent: return "the host fell silent";
    case Cause::kNoRtu: return "the host sent no RTU";
    case Cause::kNoDrep: return "the board disconnected, and the host did not answer";
    case Cause::kRefused: return "the board refused it";
    case Cause::kDisconnected: return "the board disconnected";
  }
  return fmt::format("cause {}", code);
}

}  // namespace

Result<mad::Identity> read_identity(const Peer& peer, Bytes private_data) {
  if (private_data.size() < mad::Identity::kSize) return does_not_tell(peer, ErrorCode::kProtocol);
  const auto identity = mad::decode_at<mad::Identity>(private_data);
  if (identity.magic != mad::kIdentityMagic) return does_not_tell(peer, ErrorCode::kProtocol);
  if (identity.version == mad::kIdentityVersion) return identity;
  return Error{ErrorCode::kProtocol,
               fmt::format("the identity of {} has version {}, and only {} is known",
                           to_string(peer), identity.version, mad::kIdentityVersion),
               "Update fpgacm on the older side"};
}

BoardInfo board_info(const Peer& peer, const mad::Identity& identity) {
  BoardInfo info{.peer = peer,
                 .guid = identity.guid,
                 .name = judge::board_name(identity),
                 .version = identity.design_version,
                 .capabilities = judge::capability_names(identity.capabilities),
                 .window_size = identity.window_size,
                 .streams = identity.streams,
                 .controls = identity.controls,
                 .last_close = close_in_words(identity.last_close),
                 .uptime = std::chrono::seconds{identity.uptime},
                 .counters = {{"sent_bytes", identity.sent_bytes},
                              {"connections", identity.connections},
                              {"refusals", identity.refusals},
                              {"naks", identity.naks},
                              {"timeouts", identity.timeouts},
                              {"stalls", identity.stalls},
                              {"dropped_frames", identity.dropped_frames},
                              {"bad_packets", identity.bad_packets},
                              {"register_errors", identity.register_errors},
                              {"wrong_keys", identity.wrong_keys}}};
  if (identity.streams > 0 && !identity.stream_gid.is_zero()) info.streams_to = identity.stream_gid;
  if (identity.register_errors > 0) info.fault_address = identity.fault_address;
  return info;
}

Result<mad::Identity> ask_identity(Core& core, const Peer& peer, const LookupOptions& options) {
  const auto choice = control_service(peer, core.transport().port().lid, true);
  const Duration interval = std::clamp<Milliseconds>(options.timeout / 16, 100ms, 1s);
  const auto found = try_services(choice, [&](ServiceId service) {
    return core.datagrams().lookup(peer, service, options, interval);
  });
  if (found) return read_identity(peer, found->private_data);
  return lacks_service(found.error()) ? does_not_tell(peer, ErrorCode::kRejected) : found.error();
}

}  // namespace host

Result<BoardInfo> Host::identify(const Peer& peer, const LookupOptions& options) {
  const host::Lock lock = core_->lock();
  const auto identity = host::ask_identity(*core_, peer, options);
  if (!identity) return identity.error();
  return host::board_info(peer, *identity);
}

}  // namespace fpgacm
