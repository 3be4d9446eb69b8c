// Decides whether a datagram's ICRC is right, although a socket hides the IPv4 ID that it covers.
//
// The ICRC names the one ID with which it would be right. So the question is whether the peer can
// have sent that ID, which is judged for each flow: a peer's requests, or its responses, to one QP.
//
// - An expected ID passes: one close to the flow's last, or to the peer's last on any flow, or 0.
// - An ID that an error within one byte makes of the flow's last or next one is damage.
// - Any other is held until the flow's next packet, which counts on from it or repeats its bytes if
//   it was real. So loss, a reboot or the peer's other traffic cost no packet.
// - Nothing need follow the end of a message, and Linux skips IDs while it is idle. So such a
//   packet is not held if idling explains its ID and no error within one byte does, and the peer's
//   link has shown no damage: for each damaged packet that names an ID, 2^15 name none.
// - UC sends nothing again. So there the end of a message is held only for a leap that looks like
//   damage, and a held packet is dropped only if the next one speaks against it.
// - A handshake may begin at any ID, and must not wait. So a MAD or another UD datagram is held
//   only if such an error explains it from an ID close to the peer's last.
// - If nearly all of a flow's IDs are unexpected, they are random, and only Don't Fragment tells.
//
// But for those skips, at most 256 IDs are expected or can be confirmed, which lets one damaged
// packet in 2^24 pass.
#pragma once

#include <array>
#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "mad/timing.hpp"
#include "port/udp/datagram.hpp"

namespace fpgacm::port {

class IcrcFilter {
 public:
  enum class Verdict : std::uint8_t {
    kRight,
    kWrong,
    kLater,  ///< It has been copied, and comes out of `take_decided`.
  };
  struct Decided {
    StoredDatagram datagram;
    bool is_right = false;
  };

  /// For another port of the same address, on any thread. The two share what they learn of peers,
  /// without a lock.
  [[nodiscard]] IcrcFilter sibling() const;

  /// The datagram must be a packet. Take all that is decided before the next call.
  Verdict check(const UdpDatagram& datagram, Time now);
  [[nodiscard]] bool has_decided() const { return !decided_.empty(); }
  /// In the order of arrival within each flow.
  Decided take_decided();
  /// Whether a packet of this peer waits for another to confirm it.
  [[nodiscard]] bool holds_from(const Gid& peer) const;
  /// How many UC packets wait so. They are lost if none comes.
  [[nodiscard]] std::size_t held_uc() const { return held_uc_; }

 private:
  /// Peers whose addresses hash alike share one, which only makes the filter stricter with them.
  struct alignas(64) Peer {
    std::atomic<std::uint64_t> latest = 0;  ///< The address, and its last ID that passed.
    std::atomic<Time> heard = Time{};       ///< When that came.
    std::atomic<std::uint32_t> damaged = 0;
    std::atomic<std::uint32_t> blind_run = 0;  ///< Damaged since the last that passed.
    std::atomic<Time> doubted_until = Time::min();
  };
  using Peers = std::array<Peer, 256>;

  struct FlowKey {
    std::uint32_t source = 0;
    std::uint32_t destination = 0;
    std::uint32_t qpn = 0;
    bool is_response = false;

    friend auto operator<=>(const FlowKey&, const FlowKey&) = default;
  };
  struct Held {
    StoredDatagram datagram;
    IpId id;
    bool is_suspect = false;    ///< An error within one byte would make it of an expected ID.
    std::uint32_t damaged = 0;  ///< The peer's count when it came.
    unsigned streak = 0;        ///< Of those that were held just before it.
  };
  struct Flow {
    IpId last;
    std::uint8_t step = 0;    ///< From `last` to the likeliest next ID.
    std::uint8_t passed = 0;  ///< Counts to 2.
    bool varies = false;
    std::uint32_t damaged = 0;  ///< The peer's count at `last`.
    std::uint64_t jumps = 0;    ///< A bit for each ID that passed, set if it was unexpected.
    std::optional<Time> heard;  ///< Empty while `last` is only a guess.
    std::unique_ptr<Held> held;

    [[nodiscard]] bool is_constant() const { return passed > 1 && !varies; }
    [[nodiscard]] bool is_random() const;
    [[nodiscard]] bool holds_uc() const;
  };
  class Case;

  Flow* find(const FlowKey& key);
  Flow& add(const FlowKey& key, const Peer& peer);
  void forget_older_flows();

  std::shared_ptr<Peers> peers_ = std::make_shared<Peers>();
  std::map<FlowKey, Flow> flows_;
  FlowKey cached_key_;
  Flow* cached_ = nullptr;
  std::deque<Decided> decided_;
  std::size_t held_uc_ = 0;
};

}  // namespace fpgacm::port
