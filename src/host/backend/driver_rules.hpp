// What every back end does in the same way.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "host/backend/sessions.hpp"
#include "host/common/failures.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"

namespace fpgacm::host {

/// The most services that a Host listens on at once.
inline constexpr std::size_t kMaxServices = 256;

inline Error too_many_services() {
  return {ErrorCode::kExhausted, fmt::format("a host has at most {} services", kMaxServices)};
}

/// The REQ names the partition. Whether we are a full member of it is our own table's to say.
inline QpAttributes as_member(const port::PortInfo& port, QpAttributes qp) {
  qp.path.pkey = mad::own_pkey(port.pkeys, qp.path.pkey).value_or(qp.path.pkey);
  return qp;
}

/// The REQ tells the peer a packet lifetime, from which it works out its own ACK timeout.
inline Path with_ack_timeout(Path path, const Session& session) {
  if (session.ack_timeout) path.packet_lifetime = mad::packet_lifetime_of(*session.ack_timeout);
  return path;
}

/// What a session that timed out was waiting for. Nothing if that was the answer to our REQ.
inline std::optional<Error> late_silence(const Session& session, std::string_view peer) {
  if (session.was_established) return no_drep(peer);
  if (session.undecided) return Error{ErrorCode::kTimedOut, "the request was not accepted in time"};
  if (session.info.qp.role == Role::kPassive) return no_rtu(peer);
  return std::nullopt;
}

/// After such a failure, the path must not be taken from the cache again.
inline bool blames_the_path(const Error& error) {
  if (!error.rejection) return error.code == ErrorCode::kTimedOut;
  const RejectReason reason = error.rejection->reason;
  return reason >= RejectReason::kInvalidGid && reason <= RejectReason::kInvalidPacketRate;
}

class QpnChooser {
 public:
  explicit QpnChooser(std::uint32_t random, mad::IdRange ids = {}) : last_(random), ids_(ids) {}

  /// Made-up QPNs count upwards, since a repeat would make the peer think a connection stale.
  Qpn choose(const Session& session, const QpOptions& options) {
    if (session.endpoint) return session.endpoint->qpn();
    if (options.qpn) return *options.qpn;
    while (!mad::is_data_qp(ids_.qpn_at(++last_))) {
    }
    return ids_.qpn_at(last_);
  }

 private:
  std::uint32_t last_;
  mad::IdRange ids_;
};

}  // namespace fpgacm::host
