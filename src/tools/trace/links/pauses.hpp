// Which priorities are paused, and who sends all the same.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "tools/trace/glimpse.hpp"
#include "tools/trace/links/sightings.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

class Pauses {
 public:
  /// The packets that one port sent to another during pauses. The rest is of the latest such pause.
  struct Overrun {
    Sightings packets;
    std::uint64_t pause_frame = 0;
    mad::Mac pauser;
    std::optional<unsigned> priority;  ///< Empty for PAUSE, which stops them all.
  };

  void take(const Glimpse& seen, const Pause& pause);
  void take(const Message& message) {
    if (message.time && *message.time < latest_end_) check(message);
  }

  [[nodiscard]] const Overrun* overrun(const Address& from, const Address& to) const {
    return entry_in(overruns_, {from, to});
  }

 private:
  /// A pause and its refreshes.
  struct Hold {
    std::uint64_t first_frame = 0;
    Time since{};  ///< It has surely been in force from then on, and is until `end`.
    Time end{};
    Time refreshed{};
    Duration period{};
    std::uint16_t quanta = 0;
    bool is_pfc = false;

    void refresh(const Glimpse& seen, std::uint16_t next_quanta);
  };

  void check(const Message& message);

  std::map<mad::Mac, std::array<Hold, Pause::kPriorities>> holds_;
  std::map<std::pair<Address, Address>, Overrun> overruns_;
  Time latest_end_ = Time::min();
};

}  // namespace fpgacm::trace
