// One node of the side that is replayed: a CM, and an application that acts as the trace's did.
#pragma once

#include <memory>
#include <optional>

#include <fpgacm/replay.hpp>

#include "mad/sidr.hpp"
#include "tools/replay/script.hpp"

namespace fpgacm::replay {

class Player {
 public:
  Player() = default;
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;
  virtual ~Player() = default;

  // In these two, `datagram` is the step's, with the player's identifiers in place of the trace's.
  virtual void receive(Time now, const Step& step, const mad::Datagram& datagram) = 0;
  /// Does what an application must for the CM to send this step, if anything can.
  virtual void prompt(Time now, const Step& step, const mad::Datagram& datagram) = 0;
  virtual void data_arrived(std::size_t /*connection*/) {}
  /// Runs the timers too.
  virtual std::optional<mad::Datagram> transmit(Time now) = 0;
  [[nodiscard]] virtual Time next_deadline() const = 0;
};

/// Linux obeys a REQ's timeouts and retry count however long they take. Our own code caps them.
enum class Timers : std::uint8_t { kAsAsked, kCapped };

/// `connections` is how many the node has in the whole script.
std::unique_ptr<Player> make_engine(const Script& script, std::size_t node, std::size_t connections,
                                    Timers timers);
std::unique_ptr<Player> make_device(const Script& script, std::size_t seed, std::size_t connections,
                                    Timers timers);

/// The reason of the REJ that the trace answers a REQ with.
std::optional<RejectReason> refusal_of(const Script& script, const Step& req);
/// What the trace's answer to a SIDR_REQ offers: one service, or none.
std::vector<mad::SidrOffer> offers_for(const Script& script, const Step& request);

}  // namespace fpgacm::replay
