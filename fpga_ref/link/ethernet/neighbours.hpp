// The MACs of the peers that an Ethernet port talks to.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "fpga_ref/config.hpp"
#include "mad/ethernet.hpp"

namespace fpgacm::ref {

/// A frame's claim that an IP address is reached through a MAC.
struct Sighting {
  enum class Weight : std::uint8_t {
    kFills,    ///< Counts only if we have asked, and have no answer yet.
    kUpdates,  ///< Counts only if the address is in the table.
    kAdds,     ///< The sender talks to us, so we will want to answer.
  };

  Gid ip;
  mad::Mac mac;
  Weight weight = Weight::kAdds;
  /// Only an RDMA packet tells it: a host tags those and its ARP differently.
  std::optional<std::uint8_t> priority{};
};

/// Anyone can add an entry by sending us a frame, but only we can make it a partner's, by sending
/// on a connection. A newcomer takes the place of a stranger, so a flood evicts no partner.
class Neighbours {
 public:
  static constexpr std::size_t kCapacity = 16;
  /// Leaves newcomers room for their handshakes.
  static constexpr std::size_t kMaxPartners = 12;

  explicit Neighbours(std::uint32_t tick_ns);

  void learn(const Sighting& sighting);
  struct Hop {
    mad::Mac mac;
    std::uint8_t priority = 0;
  };
  /// For a packet that is about to go out. Raises a question if the MAC is unknown or old.
  std::optional<Hop> use(const Gid& ip, bool on_connection);

  /// An address whose MAC the port must ask for.
  std::optional<Gid> poll_question();
  [[nodiscard]] bool has_question() const;
  void tick(Ticks elapsed);

 private:
  struct Entry {
    Gid ip;
    mad::Mac mac;     ///< Zero until it is known.
    Ticks quiet = 0;  ///< How long until we may ask.
    std::uint8_t priority = 0;
    bool partner = false;
    bool question = false;
  };

  Entry* find(const Gid& ip);
  Entry& bring_to_front(const Gid& ip);
  Entry& oldest(bool partner);
  void make_partner(Entry& entry);

  std::array<Entry, kCapacity> entries_{};  ///< The most recently used comes first.
  Ticks ask_interval_;
  Ticks lifetime_;
};

}  // namespace fpgacm::ref
