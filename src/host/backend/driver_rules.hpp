// What every back end does in the same way.
#pragma once

#include <cstdint>

#include "host/backend/sessions.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::host {

/// After such a failure, the path must not be taken from the cache again.
inline bool blames_the_path(const Error& error) {
  if (!error.rejection) return error.code == ErrorCode::kTimedOut;
  const RejectReason reason = error.rejection->reason;
  return reason >= RejectReason::kInvalidGid && reason <= RejectReason::kInvalidPacketRate;
}

class QpnChooser {
 public:
  explicit QpnChooser(std::uint32_t random) : last_(random) {}

  /// Made-up QPNs count upwards, since a repeat would make the peer think a connection stale.
  Qpn choose(const Session& session, const QpOptions& options) {
    if (session.endpoint) return session.endpoint->qpn();
    if (options.qpn) return *options.qpn;
    while (!mad::is_data_qp(Qpn{++last_ & Qpn::kMax})) {
    }
    return Qpn{last_ & Qpn::kMax};
  }

 private:
  std::uint32_t last_;
};

}  // namespace fpgacm::host
