#include "host/common/failures.hpp"

#include "text/format.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::host {
namespace {

constexpr const char* kStartSm =
    "Start a subnet manager (opensm), or give the peer's LID with PathOptions::dlid";
constexpr const char* kSeeSmLog =
    "See the subnet manager's log, or give the peer's LID with PathOptions::dlid";

}  // namespace

Error sa_error(const sa::Failure& failure, std::string_view subject,
               const transport::PortInfo& port) {
  using fmt::format;
  switch (failure.cause) {
    case sa::Cause::kUnknownPeer:
      return {ErrorCode::kUnknownPeer, format("the SA does not know {}", subject),
              "Compare it with the GUIDs in 'fpgacm discover', and check that the peer's link is "
              "up and that it shares a partition with this port"};
    case sa::Cause::kNoPath:
      return {ErrorCode::kNoPath, format("the SA knows {}, but has no path to it", subject),
              "Check that both ports are in the partition, at least one as a full member"};
    case sa::Cause::kNoSmLid:
      return {ErrorCode::kNoSubnetManager, format("no subnet manager has set up {}", port.name),
              kStartSm};
    case sa::Cause::kNotMember:
      return {ErrorCode::kNoPath,
              format("{} is not a member of partition {}", port.name, PKey{failure.detail}),
              "Add the port to it in the subnet manager, or choose another with PathOptions::pkey"};
    case sa::Cause::kSilence:
      return {ErrorCode::kNoSubnetManager,
              format("no subnet manager answers at LID {}", port.sm_lid), kStartSm};
    case sa::Cause::kBusy:
      return {ErrorCode::kTimedOut, "the SA says that it is busy",
              "Try again, with a longer `timeout`"};
    case sa::Cause::kOutOfTime:
      return {ErrorCode::kTimedOut, format("the SA was too slow to answer for {}", subject),
              "Try again, with a longer `timeout`"};
    case sa::Cause::kStatus:
      return {
          ErrorCode::kProtocol,
          format("the SA refused the query for {} with status {:#06x}", subject, failure.detail),
          kSeeSmLog};
    case sa::Cause::kBadTable:
      return {ErrorCode::kProtocol, format("the SA's table for {} did not arrive whole", subject),
              kSeeSmLog};
    case sa::Cause::kBadRedirect:
      return {ErrorCode::kProtocol,
              "the SA redirects in a loop, or to a place that we cannot reach", kSeeSmLog};
    case sa::Cause::kBadRecord: break;
  }
  return {ErrorCode::kProtocol, format("the SA's record for {} has no usable LID or MTU", subject),
          kSeeSmLog};
}

Error no_path_by_kernel(std::string_view peer) {
  return {ErrorCode::kUnknownPeer, fmt::format("the SA gave the kernel no path to {}", peer),
          "Check that the peer's link is up, and give its port GUID: to find a node GUID takes "
          "access to /dev/infiniband/umad*. If it is in another partition, give PathOptions::pkey"};
}

Error no_sa(const transport::PortInfo& port) {
  return {ErrorCode::kUnsupported, fmt::format("{} is RoCE, which has no SA to ask", port.name),
          "On RoCE there are no names or node lists: peers go by their IP addresses"};
}

Error unreachable_guid(Guid guid, const Error& why) {
  return {ErrorCode::kUnknownPeer,
          fmt::format("RoCE has no SA, so {} can only stand for {}, but {}", guid,
                      Gid::link_local(guid), why.cause),
          "Give the peer's IP address"};
}

Error neither(const Error& first, const Error& second) {
  return {first.code, fmt::format("{}; and {}", first.cause, second.cause),
          fmt::format("{}. Or else: {}", first.next_step, second.next_step)};
}

Error no_recording() {
  return {ErrorCode::kUnsupported, "the kernel back end cannot record, since it sees no packets",
          "Use Backend::kUmad or kUdp, or capture with tcpdump or ibdump"};
}

Error without_kernel_advice(Error error) {
  constexpr std::string_view kStop = ". ";
  std::string& words = error.next_step;
  const std::size_t advice = words.find("Backend::kKernel");
  if (advice == std::string::npos) return error;
  const std::size_t before = words.rfind(kStop, advice);
  const std::size_t after = std::min(words.find(kStop, advice), words.size());
  if (before == std::string::npos) {
    words.erase(0, after + kStop.size());
  } else {
    words.erase(before, after - before);
  }
  return error;
}

Error refusal_error(const cm::Refusal& refusal) {
  using Code = cm::Refusal::Code;
  if (refusal.code == Code::kTooWide || refusal.code == Code::kTooLong) {
    return text::invalid_argument(
        fmt::format("the value of {} does not fit its field", refusal.field));
  }
  if (refusal.code == Code::kWrongState) {
    return {ErrorCode::kDisconnected, "the connection has already ended"};
  }
  return {ErrorCode::kExhausted, "every connection slot is in use or in TimeWait",
          "Close some connections, or raise HostOptions::max_connections"};
}

Error no_neighbour(std::string_view peer) {
  return {ErrorCode::kTimedOut,
          fmt::format("{} did not answer ARP or neighbour discovery, so no request left", peer),
          "Check its IP address and its link; if it has no ARP, add its MAC with 'ip neigh add'"};
}

Error no_answer(std::string_view peer, const Path& path, Duration waited, Sender sender) {
  const bool has_lid = path.remote_lid != Lid{};
  // The kernel sends a REQ only once it has the peer's MAC, and we cannot record what it sends.
  const bool ours = sender == Sender::kOurs;
  const std::string checks =
      has_lid ? "it runs a CM on QP 1, accepts our P_Key and sends right CRCs"
              : fmt::format(
                    "it is up{}, that UDP port 4791 is open both ways, and that its ICRC "
                    "is right",
                    ours ? " and answers ARP" : "");
  return {ErrorCode::kTimedOut,
          fmt::format("{}{} did not answer the REQ within {}", peer,
                      has_lid ? fmt::format(" at LID {}", path.remote_lid) : "",
                      text::duration(waited)),
          fmt::format("Check that {}; {}ConnectOptions::timeout waits longer", checks,
                      ours ? "HostOptions::record shows what we sent, and " : "")};
}

rules::Finding unknown_id(std::string_view field, CommId id) {
  return {"wrong_comm_id", 0, field,
          fmt::format("the answer has ID {} in its {}, and no request of ours has that", id, field),
          "Repeat the request's ID exactly, most significant byte first"};
}

Error interrupted_wait() { return {ErrorCode::kCancelled, "the wait was interrupted"}; }

Error no_rtu(std::string_view peer) {
  return {ErrorCode::kTimedOut, fmt::format("{} did not finish the handshake with an RTU", peer),
          "Check that our REP reaches it; HostOptions::record shows what we sent"};
}

Error no_drep(std::string_view peer) {
  return {ErrorCode::kTimedOut, fmt::format("{} did not answer the DREQ", peer),
          "The connection is closed here; the peer may hold its end until we next connect"};
}

Error peer_rebooted(std::string_view peer) {
  return {ErrorCode::kDisconnected,
          fmt::format("{} used the same QPN for two connections, so the older is stale", peer),
          "It has probably rebooted: connect again. If not, two nodes may share a GUID"};
}

Error no_alternate_paths() {
  return {ErrorCode::kUnsupported, "this back end or queue pair cannot have an alternate path",
          "Use Backend::kUmad on an InfiniBand adapter that migrates paths, or "
          "QpOptions::handshake_only with umad "
          "or udp"};
}

Error path_declined(std::string_view peer, mad::AprStatus status) {
  return {ErrorCode::kRejected,
          fmt::format("{} declined the alternate path: APR status {}, {}", peer,
                      static_cast<unsigned>(status), text::meaning_of(status)),
          "The connection goes on as it was"};
}

Error cancelled() { return {ErrorCode::kCancelled, "the connection was cancelled on this side"}; }

}  // namespace fpgacm::host
