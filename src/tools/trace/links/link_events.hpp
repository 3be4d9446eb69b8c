// What goes on around RDMA packets: requests for a MAC address, ICMP errors, pauses and CNPs. All
// occur on healthy links too, so they are only kept here, to be asked about when a flow has lost.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "tools/trace/links/pauses.hpp"

namespace fpgacm::trace {

class LinkEvents {
 public:
  /// ARP requests or neighbour solicitations, since the last answer.
  struct Unanswered {
    Gid asker;
    std::optional<mad::Mac> asker_mac;
    Gid target;
    Sightings requests;
  };
  /// The ICMP errors about one sender's packets, and the last of them.
  struct Bounces {
    Sightings errors;
    IcmpError last;
    Gid reporter;
  };
  struct Totals {
    std::uint64_t pauses = 0;            ///< Frames, not counting those that only lift one.
    std::uint8_t paused_priorities = 0;  ///< A bit for each.
    std::uint64_t cnps = 0;
    std::uint64_t icmp_errors = 0;
  };

  void glimpse(const Glimpse& seen);
  void take(const Message& message) {
    if (mad::service_of(message.packet.bth.opcode) == mad::Service::kCongestion) {
      take_cnp(message);
    } else {
      pauses_.take(message);
    }
  }

  /// A few of those who ask for `target` in vain.
  [[nodiscard]] std::vector<Unanswered> unanswered_for(const Gid& target) const;
  /// Null if all were answered.
  [[nodiscard]] const Unanswered* most_unanswered() const;
  /// With no `qpn`, the errors that do not quote one.
  [[nodiscard]] const Bounces* bounces(const Address& from, const Address& to,
                                       std::optional<Qpn> qpn) const {
    return entry_in(bounces_, {from, to, qpn});
  }
  /// With no `qpn`, all between the two.
  [[nodiscard]] const Sightings* cnps(const Address& from, const Address& to,
                                      std::optional<Qpn> qpn) const {
    return entry_in(cnps_, {from, to, qpn});
  }
  [[nodiscard]] const Pauses& pauses() const { return pauses_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  using Route = std::tuple<Address, Address, std::optional<Qpn>>;

  void take(const Glimpse& seen, const Resolution& said);
  void take(const Glimpse& seen, const IcmpError& error);
  void take(const Glimpse& seen, const Pause& pause);
  void take(const Glimpse& /*seen*/, std::monostate /*nothing*/) {}
  void take_cnp(const Message& message);

  std::map<std::pair<Gid, Gid>, Unanswered> unanswered_;  ///< By target, then by asker.
  std::map<Route, Bounces> bounces_;
  std::map<Route, Sightings> cnps_;
  Pauses pauses_;
  Totals totals_;
};

}  // namespace fpgacm::trace
