// Moves packets between a simulation's stream and the udp transport.
#include <algorithm>
#include <thread>
#include <utility>

#include "hdl/model.hpp"
#include "port/udp/udp.hpp"
#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

// Both are of the wall clock.
constexpr Duration kPollInterval = std::chrono::microseconds{50};
constexpr Duration kLongestLead = std::chrono::milliseconds{1};

class Bridge final : public Model {
 public:
  Bridge(const Settings& settings, std::unique_ptr<port::Transport> udp)
      : Model(settings), udp_(std::move(udp)), wall_(udp_->now()) {
    note(fmt::format("listening on {}, UDP port {}", settings.address, mad::kRoceV2Port));
  }

  void advance(Time now) override {
    keep_pace(now);
    if (wall_ < next_poll_) return;
    next_poll_ = wall_ + kPollInterval;
    poll();
  }

 private:
  // A design whose time ran ahead would give up on peers that are in time. Time lost is never made
  // up, since that too would be running ahead.
  void keep_pace(Time now) {
    const Time wall = udp_->now();
    lead_ = std::max(Duration{}, lead_ + (now - simulated_) - (wall - wall_));
    simulated_ = now;
    wall_ = wall;
    if (lead_ > kLongestLead) std::this_thread::sleep_for(lead_);
  }

  // What finds no room here stays in the socket.
  void poll() {
    for (std::size_t room = Outputs::kLimit - outputs().frames.size(); room > 0; --room) {
      std::optional<mad::Packet> packet = udp_->receive();
      if (!packet) return;
      packet->path = packet->path.reversed();
      if (!is_waiting(*packet)) emit(*packet);
    }
  }

  // Peers repeat themselves to a slow simulation, and each copy would make it slower still.
  bool is_waiting(const mad::Packet& packet) {
    if (!mad::datagram_of(packet)) return false;
    return std::ranges::any_of(outputs().frames, [&](const Buffer& frame) {
      return frame.size() > mad::kMadSize + mad::kIcrcSize &&
             std::ranges::equal(
                 Bytes{frame}.last(mad::kMadSize + mad::kIcrcSize).first(mad::kMadSize),
                 packet.payload);
    });
  }

  [[nodiscard]] bool is_host() const override { return true; }

  void take(const mad::Packet& packet) override {
    mad::Packet outgoing = packet;
    outgoing.path = packet.path.reversed();
    if (const Result<> sent = udp_->send(outgoing); !sent) note(to_string(sent.error()));
  }

  std::unique_ptr<port::Transport> udp_;
  Time wall_;
  Time simulated_{};
  Time next_poll_{};
  Duration lead_{};
};

}  // namespace

Made make_bridge(const Settings& settings) {
  if (settings.framing > Framing::kEthernet) {
    return text::invalid_argument("a bridge carries RoCEv2", "Set FRAMING to ROCE_V2 or ETHERNET");
  }
  auto udp = port::open_udp({.bind = settings.address});
  if (!udp) return udp.error();
  return std::unique_ptr<Model>{std::make_unique<Bridge>(settings, std::move(*udp))};
}

}  // namespace fpgacm::hdl
