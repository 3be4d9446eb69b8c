// The reference device's responder.
#include <algorithm>

#include "data/qp/tick_clock.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "fpga_ref/responder/sidr.hpp"
#include "tools/replay/player.hpp"

namespace fpgacm::replay {
namespace {

constexpr Duration kTick = std::chrono::microseconds{100};

ref::Config config_for(std::span<const ServiceId> services, std::size_t seed, Timers timers) {
  ref::Config config{
      .ca_guid = Guid{1}, .services = services, .seed = seed + 1, .tick_ns = kTick.count()};
  if (timers == Timers::kCapped) return config;
  config.max_response_timeout = config.max_service_timeout = mad::kMaxExponent;
  config.max_retries = 15;
  return config;
}

class DevicePlayer final : public Player {
 public:
  DevicePlayer(const Script& script, std::size_t seed, std::size_t slots, Timers timers)
      : script_(script),
        slots_(slots),
        connections_(slots),
        responder_(config_for(service_, seed, timers), slots_) {}

  void receive(Time now, const Step& step, const mad::Datagram& datagram) override {
    tick(now);
    if (step.type() == Type::kSidrReq) {
      sidr_ = ref::answer_sidr(offers_for(script_, step), datagram);
      return;
    }
    std::optional<RejectReason> refusal;
    if (step.type() == Type::kReq) {
      refusal = refusal_of(script_, step);
      const ServiceId wanted = mad::decode_cm<mad::Req>(datagram.mad).service_id;
      service_[0] = refusal == RejectReason::kInvalidServiceId ? ServiceId{~wanted.value} : wanted;
    }
    responder_.handle(datagram);
    while (const auto event = responder_.poll_event()) {
      if (event->kind != ref::EventKind::kOpened) continue;
      connections_[event->slot] = step.connection;
      // The responder has to find a stale connection by itself.
      if (refusal && refusal != RejectReason::kStaleConnection)
        static_cast<void>(responder_.refuse(event->slot, *refusal));
    }
  }

  void prompt(Time now, const Step& step, const mad::Datagram& /*datagram*/) override {
    tick(now);
    if (step.type() == Type::kDreq || step.type() == Type::kRej)
      responder_.disconnect(slot_of(step.connection));
  }

  void data_arrived(std::size_t connection) override {
    responder_.data_arrived(slot_of(connection));
  }

  std::optional<mad::Datagram> transmit(Time now) override {
    if (sidr_) return std::exchange(sidr_, std::nullopt);
    tick(now);
    while (responder_.poll_event()) {
    }
    return responder_.poll_transmit();
  }

  [[nodiscard]] Time next_deadline() const override {
    return clock_.deadline_in(responder_.ticks_until_due());
  }

 private:
  void tick(Time now) { responder_.tick(std::min(clock_.advance(now), ref::kLongestWait)); }

  /// One past the last slot if it has none, which the responder ignores.
  [[nodiscard]] std::size_t slot_of(std::size_t connection) const {
    return std::ranges::find(connections_, std::optional{connection}) - connections_.begin();
  }

  const Script& script_;
  std::array<ServiceId, 1> service_{};  ///< Set anew for each REQ.
  std::vector<ref::Slot> slots_;
  std::vector<std::optional<std::size_t>> connections_;  ///< By slot.
  ref::Responder responder_;
  data::TickClock clock_{kTick, Time{}};
  std::optional<mad::Datagram> sidr_;
};

}  // namespace

std::unique_ptr<Player> make_device(const Script& script, std::size_t seed, std::size_t connections,
                                    Timers timers) {
  // They share IDs or QPNs, so few of them are open at once.
  constexpr std::size_t kMostSlots = 16;
  return std::make_unique<DevicePlayer>(script, seed, std::min(connections, kMostSlots), timers);
}

}  // namespace fpgacm::replay
