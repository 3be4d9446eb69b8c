#include "text/reject_text.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "text/utf8.hpp"

namespace fpgacm::text {
namespace {

using R = RejectReason;

constexpr std::string_view kFreeAConnection =
    "Close another connection to it, or wait until it gives up on a host that has died";
constexpr std::string_view kNoRd = "Use RC, UC or XRC: reliable datagram is not supported";
constexpr std::string_view kCheckPath =
    "Compare the output of 'fpgacm path' with what the peer is set up to accept";
constexpr std::string_view kDropAlternate = "Connect without an alternate path, or with another";
constexpr std::string_view kRedirectLoop =
    "Connect to the port that it names, and check that the redirects form no loop";

constexpr auto kReasons = std::to_array<ReasonText>({
    {R::kNoQp, "it has no free queue pair", kFreeAConnection},
    {R::kNoEeContext, "it has no free EE context", kNoRd},
    {R::kNoResources, "it is out of resources", kFreeAConnection},
    {R::kTimeout, "it gave up waiting for us",
     "Look for lost packets, or answer sooner; {} shows what was sent", OptionId::kRecord},
    {R::kUnsupportedRequest, "it does not support this request",
     "Check which QP types and options the peer implements"},
    {R::kInvalidCommId, "it does not know our communication ID",
     "It may have rebooted in mid-handshake: connect again"},
    {R::kInvalidCommInstance, "our communication IDs name no connection of its own",
     "It may have rebooted in mid-handshake: connect again"},
    {R::kInvalidServiceId, "nothing listens on that ServiceID",
     "Start the service, or give the peer's ServiceID with {}", OptionId::kService},
    {R::kInvalidTransportType, "it does not offer this QP type", "Choose another with {}",
     OptionId::kQpType},
    {R::kStaleConnection, "it still holds an old connection to our QPN",
     "Connect again once that has closed, or with a new queue pair"},
    {R::kRdcDoesNotExist, "the reliable datagram channel does not exist", kNoRd},
    {R::kInvalidGid, "it refuses the path's GID",
     "Address the port by a GID that it has, in a partition that it is a member of"},
    {R::kInvalidLid, "it refuses the path's LID",
     "Its LID may have changed: let the SA resolve it, or correct {}", OptionId::kDlid},
    {R::kInvalidSl, "it refuses the path's service level", kCheckPath},
    {R::kInvalidTrafficClass, "it refuses the path's traffic class", kCheckPath},
    {R::kInvalidHopLimit, "it refuses the path's hop limit", kCheckPath},
    {R::kInvalidPacketRate, "it refuses the path's rate", kCheckPath},
    {R::kInvalidAlternateGid, "it refuses the alternate path's GID", kDropAlternate},
    {R::kInvalidAlternateLid, "it refuses the alternate path's LID", kDropAlternate},
    {R::kInvalidAlternateSl, "it refuses the alternate path's service level", kDropAlternate},
    {R::kInvalidAlternateTrafficClass, "it refuses the alternate path's traffic class",
     kDropAlternate},
    {R::kInvalidAlternateHopLimit, "it refuses the alternate path's hop limit", kDropAlternate},
    {R::kInvalidAlternatePacketRate, "it refuses the alternate path's rate", kDropAlternate},
    {R::kPortAndCmRedirect, "it redirects us to another port and CM", kRedirectLoop},
    {R::kPortRedirect, "it redirects us to another port", kRedirectLoop},
    {R::kInvalidMtu, "it refuses the path's MTU", "Give an MTU that it supports with {}",
     OptionId::kMtu},
    {R::kTooFewResponderResources, "it cannot serve that many RDMA READs at once",
     "Ask for a lower initiator depth"},
    {R::kConsumer, "its application refused",
     "See the peer's log, and check the private data that it expects"},
    {R::kRnrRetryCount, "it refuses our RNR retry count", "Ask for another RNR retry count"},
    {R::kDuplicateCommId, "our communication ID is already in use there",
     "Connect again, and check that no other node has our GUID"},
    {R::kUnsupportedClassVersion, "it does not speak CM class version 2",
     "Update the peer: version 1 has other layouts and is not supported"},
    {R::kInvalidFlowLabel, "it refuses the path's flow label", kCheckPath},
    {R::kInvalidAlternateFlowLabel, "it refuses the alternate path's flow label", kDropAlternate},
    {R::kVendorOptionUnsupported, "it refuses the vendor's ECE options",
     "Connect without enhanced connection establishment"},
});

constexpr std::string_view kEmptyConsumerReject =
    "Linux sends this, with no data, for a missing or wrong IP CM header, an address that the "
    "listener is not bound to, or the wrong QP type; otherwise see the peer's log";

std::string describe_ari(const Rejection& rejection) {
  mad::Rej rej;
  if (rejection.additional_info.empty() || !mad::assign(rej.ari, rejection.additional_info)) {
    return {};
  }
  rej.ari_length = static_cast<std::uint8_t>(rejection.additional_info.size());
  const R reason = rejection.reason;
  if (reason == R::kTimeout) return {};  // Only its own GUID.
  if (const auto mtu = mad::ari_mtu(rej); mtu && reason == R::kInvalidMtu) {
    return fmt::format("; it takes up to {} bytes", mtu_bytes(*mtu));
  }
  if (const auto info = mad::ari_class_port_info(rej); info && reason == R::kPortAndCmRedirect) {
    return fmt::format("; it names GID {}, LID {}", info->redirect.gid, info->redirect.lid);
  }
  const bool holds_gid =
      reason == R::kInvalidGid || reason == R::kInvalidAlternateGid || reason == R::kPortRedirect;
  if (const auto gid = mad::ari_gid(rej); gid && holds_gid) {
    return fmt::format("; it names GID {}", *gid);
  }
  return "; additional information " + hex(rejection.additional_info);
}

std::string describe_private_data(Bytes data) {
  if (data.empty()) return {};
  const bool is_text = is_plain(std::string{data.begin(), data.end()});
  return "; private data " + hex(data) + (is_text ? " ('" + escape(data) + "')" : "");
}

}  // namespace

ReasonText reason_text(RejectReason reason) {
  for (const ReasonText& text : kReasons) {
    if (text.reason == reason) return text;
  }
  return {reason, "a reason that the protocol does not define",
          "Check the byte order of the peer's Reason field, and its documentation"};
}

std::string_view meaning_of(mad::AprStatus status) {
  static constexpr auto kMeanings = std::to_array<std::string_view>(
      {"the path is loaded", "it knows no such connection", "it does not support alternate paths",
       "it refuses the path", "it redirects us", "that is the current path",
       "the QPN is not that of the connection", "it refuses the LID", "it refuses the GID",
       "it refuses the flow label", "it refuses the traffic class", "it refuses the hop limit",
       "it refuses the rate", "it refuses the service level"});
  const auto code = static_cast<std::size_t>(status);
  return code < kMeanings.size() ? kMeanings[code] : "a status that the protocol does not define";
}

Rejection rejection_of(const mad::Rej& rej) {
  const Bytes ari = mad::ari_of(rej);
  return {rej.reason, {ari.begin(), ari.end()}, {rej.private_data.begin(), rej.private_data.end()}};
}

Error rejection_error(std::string_view who, const Rejection& rejection) {
  const ReasonText text = reason_text(rejection.reason);
  const std::string details = describe_ari(rejection) +
                              describe_private_data(without_trailing_zeros(rejection.private_data));
  const bool unexplained = rejection.reason == R::kConsumer && details.empty();
  Advice next_step = unexplained ? kEmptyConsumerReject : text.next_step;
  if (text.option) next_step = Advice::fill(text.next_step, {*text.option});
  Error rejected =
      error(ErrorCode::kRejected,
            fmt::format("{} rejected the connection: REJ {}, {}{}", who,
                        static_cast<unsigned>(rejection.reason), text.meaning, details),
            next_step);
  rejected.rejection = rejection;
  return rejected;
}

}  // namespace fpgacm::text
