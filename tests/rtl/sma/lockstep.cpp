#include "rtl/sma/lockstep.hpp"

#include <fmt/ranges.h>

#include "rtl/sma/requests.hpp"
#include "support/smps.hpp"

namespace fpgacm::board {
namespace {

// What the port does not count as an error, it counts as traffic.
bool is_sound(const Buffer& frame) {
  const auto decoded = mad::decode_frame(mad::Link::kInfiniBand, frame);
  if (!decoded) return false;
  const mad::Packet& packet = decoded->packet;
  const bool is_for_qp_0 = packet.bth.destination_qp == mad::kSubnetQp;
  if (packet.virtual_lane == 0) return !is_for_qp_0;
  return packet.virtual_lane == mad::kSubnetLane && is_for_qp_0 &&
         packet.bth.opcode == mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly) &&
         packet.payload.size() == mad::kMadSize;
}

}  // namespace

PortLockstep::PortLockstep(const Design& design, std::uint64_t seed)
    : config_(design.config), rtl_(design, seed), model_(std::in_place, config_) {}

std::string PortLockstep::send(const Buffer& frame) {
  constexpr std::size_t kMadAt = 28;
  model_->read(frame);
  Buffer out(mad::kMaxFrameSize);
  const Buffer expected = without_vcrc(model_->poll_frame(out));

  if (is_sound(frame)) rtl_.count("received", frame.size());
  const Buffer answer = rtl_.ask(frame);
  if (answer != expected) {
    return fmt::format("To {:02x}\nthe model answers {:02x}\nand the RTL {:02x}",
                       fmt::join(frame, ""), fmt::join(expected, ""), fmt::join(answer, ""));
  }
  if (!answer.empty()) {
    rtl_.count("sent", answer.size());
    ++seen[fmt::format("{} status {:#x}", answer[0] == 0 ? "general" : "SMP", answer[kMadAt + 5])];
  }

  const bool retrains = model_->poll_retrain();
  if (std::exchange(rtl_.retrains, 0) != (retrains ? 1 : 0)) return "Only one of them retrains";
  if (retrains) ++seen["retraining"];
  // A link core may report the loss that this brings about. The model need not hear of it.
  if (retrains && rtl_.dice.chance(50)) rtl_.hold_high("link_lost", 5);
  return compare_settings();
}

std::string PortLockstep::compare_settings() {
  if (rtl_.broke_a_rule) return "The RTL hangs, or retrains too soon";
  const mad::PortInfo& info = settings().info;
  for (const auto& [port, expected] : {std::pair<const char*, unsigned>{"lid", info.lid.value},
                                       {"link_state", static_cast<unsigned>(info.state)},
                                       {"link_mtu", static_cast<unsigned>(info.neighbour_mtu)},
                                       {"link_widths", info.width_enabled},
                                       {"link_speeds", info.speed_enabled},
                                       {"link_extended_speeds", info.extended_speed_enabled}}) {
    const std::uint64_t value = rtl_.circuit[port].get();
    if (value != expected) return fmt::format("{} is {}, not {}", port, value, expected);
  }
  return "";
}

std::string PortLockstep::let_time_pass() {
  constexpr std::uint32_t kSecond = 244'141;
  const auto due = std::min<std::uint32_t>(model_->ticks_until_due(), kSecond);
  const std::uint32_t units = rtl_.dice.one_of({due - 1, due, due, rtl_.dice.below(3 * kSecond)});
  const bool was_protected = settings().info.m_key_protection != 0;
  model_->tick(units);
  rtl_.let_time_pass(units);
  if (was_protected && settings().info.m_key_protection == 0) ++seen["the end of a lease"];
  if (!was_protected) return "";
  // A stranger's Get shows the protection, and does not stop the lease.
  const test::Smp get{mad::SmpAttribute::kPortInfo, ~settings().info.m_key};
  return send(without_vcrc(get.frame()));
}

void PortLockstep::lose_the_link() {
  // A frame shows that the link has trained since the last time.
  const Buffer runt(4);
  model_->read(runt);
  rtl_.ask(runt);
  model_->link_lost();
  rtl_.hold_high("link_lost", rtl_.dice.one_of({1, 9}));
}

void PortLockstep::send_data() {
  if (settings().info.lid == Lid{}) return;
  const auto pkey =
      std::ranges::find_if(settings().pkeys, [](PKey each) { return (each.value & 0x7fffU) != 0; });
  if (pkey == settings().pkeys.end()) return;
  const Buffer payload(rtl_.dice.below(2048));
  const Buffer frame = without_vcrc(test::infiniband_frame(
      {.path = {.remote_lid = settings().info.lid,
                .pkey = PKey{static_cast<std::uint16_t>(pkey->value | 0x8000U)}},
       .bth = {.destination_qp = Qpn{9}},
       .payload = payload}));
  if (settings().info.state == mad::LinkState::kArmed) ++seen["data while Armed"];
  model_->read(frame);
  rtl_.count("received", frame.size());
  rtl_.hold_high("data_arrived");
}

void PortLockstep::reset() {
  // It comes in the middle of a request or of its answer.
  const Buffer request = random_smp(rtl_.dice, settings());
  rtl_.abandon(request, static_cast<int>(rtl_.dice.below(2500)));
  rtl_.reset();
  model_.emplace(config_);
}

std::string PortLockstep::step() {
  if (settings().info.state == mad::LinkState::kArmed && rtl_.dice.chance(5)) send_data();
  const unsigned choice = rtl_.dice.below(200);
  if (choice < 110) return send(random_smp(rtl_.dice, settings()));
  if (choice < 150) return send(random_general_mad(rtl_.dice, settings()));
  if (choice < 190) return let_time_pass();
  if (choice < 196) {
    send_data();
  } else if (choice < 198) {
    lose_the_link();
  } else {
    reset();
  }
  return compare_settings();
}

std::string PortLockstep::run(int steps) {
  for (int number = 0; number < steps; ++number) {
    const std::string difference = step();
    if (!difference.empty()) return fmt::format("Step {}: {}", number, difference);
  }
  return "";
}

}  // namespace fpgacm::board
