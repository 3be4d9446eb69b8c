// What one side of a story has sent, in numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "tools/trace/links/sightings.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

struct Traffic {
  /// A MAD. `add_data` does this too.
  void add_packet(const Message& message);
  void add_data(const Message& message, std::optional<std::uint8_t> asked_dscp);

  // Of MADs and data alike.
  Sightings all;
  Time last_time{};
  std::uint8_t hop_limit = 0;  ///< The last one on RoCEv2; 0 if unknown.

  // Of data alone.
  Sightings data;
  std::uint64_t bytes = 0;
  std::size_t largest = 0;
  Qpn qpn;  ///< Where it goes.
  bool is_reliable = true;
  Sightings resent;       ///< Requests with a PSN that is not new.
  Sightings marked;       ///< With ECN's Congestion Experienced, or with FECN.
  Sightings off_class;    ///< With another DSCP than the REQ's.
  std::uint8_t dscp = 0;  ///< Of the first of those.

 private:
  void count_resent(const Message& message);

  std::optional<Psn> highest_;
};

}  // namespace fpgacm::trace
