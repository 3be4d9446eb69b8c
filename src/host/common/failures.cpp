#include "host/common/failures.hpp"

#include <algorithm>

#include "text/format.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::host {
namespace {

text::Advice start_sm() {
  return text::advice("Start a subnet manager (opensm), or give the peer's LID with {}",
                      OptionId::kDlid);
}

text::Advice see_sm_log() {
  return text::advice("See the subnet manager's log, or give the peer's LID with {}",
                      OptionId::kDlid);
}

}  // namespace

Error sa_error(const sa::Failure& failure, std::string_view subject, const port::PortInfo& port) {
  switch (failure.cause) {
    case sa::Cause::kUnknownPeer:
      return {ErrorCode::kUnknownPeer, fmt::format("the SA does not know {}", subject),
              "Compare it with the GUIDs in 'fpgacm discover', and check that the peer's link is "
              "up and that it shares a partition with this port"};
    case sa::Cause::kNoPath:
      return {ErrorCode::kNoPath, fmt::format("the SA knows {}, but has no path to it", subject),
              "Check that both ports are in the partition, at least one as a full member"};
    case sa::Cause::kNoSmLid:
      return text::error(ErrorCode::kNoSubnetManager,
                         fmt::format("no subnet manager has set up {}", port.name), start_sm());
    case sa::Cause::kNotMember:
      return text::error(
          ErrorCode::kNoPath,
          fmt::format("{} is not a member of partition {}", port.name, PKey{failure.detail}),
          text::advice("Add the port to it in the subnet manager, or choose another with {}",
                       OptionId::kPkey));
    case sa::Cause::kSilence:
      return text::error(ErrorCode::kNoSubnetManager,
                         fmt::format("no subnet manager answers at LID {}", port.sm_lid),
                         start_sm());
    case sa::Cause::kBusy:
      return text::error(ErrorCode::kTimedOut, "the SA says that it is busy",
                         text::advice("Try again, with a longer {}", OptionId::kTimeout));
    case sa::Cause::kOutOfTime:
      return text::error(ErrorCode::kTimedOut,
                         fmt::format("the SA was too slow to answer for {}", subject),
                         text::advice("Try again, with a longer {}", OptionId::kTimeout));
    case sa::Cause::kStatus:
      return text::error(ErrorCode::kProtocol,
                         fmt::format("the SA refused the query for {} with status {:#06x}", subject,
                                     failure.detail),
                         see_sm_log());
    case sa::Cause::kBadTable:
      return text::error(ErrorCode::kProtocol,
                         fmt::format("the SA's table for {} did not arrive whole", subject),
                         see_sm_log());
    case sa::Cause::kBadRedirect:
      return text::error(ErrorCode::kProtocol,
                         "the SA redirects in a loop, or to a place that we cannot reach",
                         see_sm_log());
    case sa::Cause::kBadRecord: break;
  }
  return text::error(ErrorCode::kProtocol,
                     fmt::format("the SA's record for {} has no usable LID or MTU", subject),
                     see_sm_log());
}

Error no_path_by_kernel(std::string_view peer) {
  return text::error(
      ErrorCode::kUnknownPeer, fmt::format("the SA gave the kernel no path to {}", peer),
      text::advice("Check that the peer's link is up, and give its port GUID: to find a node GUID "
                   "takes access to /dev/infiniband/umad*. If it is in another partition, give {}",
                   OptionId::kPkey));
}

Error no_sa(const port::PortInfo& port) {
  return {ErrorCode::kUnsupported, fmt::format("{} is RoCE, which has no SA to ask", port.name),
          "On RoCE there are no names or node lists: peers go by their IP addresses"};
}

Error unreachable_guid(Guid guid, const Error& why) {
  const auto names_a_port = [](const AdvicePart& part) { return part.option == OptionId::kPort; };
  if (std::ranges::any_of(why.advice, names_a_port)) return why;  // That one leads to it.
  return {ErrorCode::kUnknownPeer,
          fmt::format("RoCE has no SA, so {} can only stand for {}, but {}", guid,
                      Gid::link_local(guid), why.cause),
          "Give the peer's IP address"};
}

Error neither(const Error& first, const Error& second) {
  return text::error(
      first.code, fmt::format("{}; and {}", first.cause, second.cause),
      text::advice("{}. Or else: {}", text::Advice::of(first), text::Advice::of(second)));
}

Error no_recording() {
  return text::error(ErrorCode::kUnsupported,
                     "the kernel back end cannot record, since it sees no packets",
                     text::advice("Use {} or {}, or capture with tcpdump or ibdump",
                                  OptionId::kTransportUmad, OptionId::kTransportUdp));
}

Error without_kernel_advice(Error error) {
  text::Advice::of(error).without(OptionId::kTransportKernel).put_in(error);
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
  return text::error(
      ErrorCode::kExhausted,
      "there is no room for another connection: all are in use or in TimeWait",
      text::advice("Close some connections, or raise {}", OptionId::kMaxConnections));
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
  return text::error(
      ErrorCode::kTimedOut,
      fmt::format("{}{} did not answer the REQ within {}", peer,
                  has_lid ? fmt::format(" at LID {}", path.remote_lid) : "",
                  text::duration(waited)),
      text::advice("Check that {}; {}{} waits longer", checks,
                   ours ? text::advice("{} shows what we sent, and ", OptionId::kRecord) : "",
                   OptionId::kConnectTimeout));
}

judge::Finding unknown_id(std::string_view field, CommId id) {
  return {"wrong_comm_id", 0, field,
          fmt::format("the answer has ID {} in its {}, and no request of ours has that", id, field),
          "Repeat the request's ID exactly, most significant byte first"};
}

Error inherited_host() {
  return {ErrorCode::kUnsupported, "this Host belongs to the process that this one was forked from",
          "Open a Host of your own after the fork"};
}

Error interrupted_wait() { return {ErrorCode::kCancelled, "the wait was interrupted"}; }

Error no_rtu(std::string_view peer) {
  return text::error(
      ErrorCode::kTimedOut, fmt::format("{} did not finish the handshake with an RTU", peer),
      text::advice("Check that our REP reaches it; {} shows what we sent", OptionId::kRecord));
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
  return text::error(
      ErrorCode::kUnsupported, "this back end or queue pair cannot have an alternate path",
      text::advice("Use {} on an InfiniBand adapter that migrates paths, or {} with umad or udp",
                   OptionId::kTransportUmad, OptionId::kHandshakeOnly));
}

Error path_declined(std::string_view peer, mad::AprStatus status) {
  return {ErrorCode::kRejected,
          fmt::format("{} declined the alternate path: APR status {}, {}", peer,
                      static_cast<unsigned>(status), text::meaning_of(status)),
          "The connection goes on as it was"};
}

Error cancelled() { return {ErrorCode::kCancelled, "the connection was cancelled on this side"}; }

}  // namespace fpgacm::host
