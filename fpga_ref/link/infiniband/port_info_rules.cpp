#include "fpga_ref/link/infiniband/port_info_rules.hpp"

#include <algorithm>

#include "fpga_ref/link/infiniband/agent_rules.hpp"

namespace fpgacm::ref {
namespace {

using mad::LinkState;
using mad::PhysicalState;
using mad::PortInfo;

constexpr std::uint8_t kWidth1X = 1;
constexpr std::uint8_t kQdr = 4;
constexpr std::uint8_t kHdr = 4;  // These two are extended.
constexpr std::uint8_t kNdr = 8;

std::uint8_t and_all_slower(std::uint8_t speed) { return static_cast<std::uint8_t>(speed * 2 - 1); }

void add_extended_speed(PortInfo& info, std::uint8_t speed) {
  info.capability_mask |= mad::kHasExtendedSpeeds;
  info.extended_speed_active = speed;
  info.extended_speed_supported = info.extended_speed_enabled = and_all_slower(speed);
  if (speed < kHdr) return;
  info.capability_mask |= mad::kHasCapabilityMask2;
  info.capability_mask2 = speed == kNdr ? mad::kHasHdr | mad::kHasNdr : mad::kHasHdr;
}

// A port goes up a step at a time, and down from anywhere. Only training leads to Init.
bool may_enter(LinkState now, LinkState wanted) {
  if (wanted == LinkState::kArmed && now == LinkState::kInit) return true;
  if (wanted == LinkState::kActive && now == LinkState::kArmed) return true;
  return wanted == LinkState::kNoChange || wanted == LinkState::kDown || wanted == now;
}

// A tool that changes one field writes the others back as they were, even a LID of 0.
bool may_take_lid(Lid now, Lid wanted) {
  return wanted == now || (wanted != Lid{} && wanted < mad::kFirstMulticastLid);
}

bool may_enable(std::uint8_t wanted, std::uint8_t supported, std::uint8_t all) {
  return wanted == all || (wanted & ~supported) == 0;
}

void enable(std::uint8_t& enabled, std::uint8_t wanted, std::uint8_t supported) {
  if (wanted != 0) enabled = wanted & supported;
}

// To a port that has none, the field is reserved.
bool may_enable_extended(std::uint8_t wanted, std::uint8_t supported) {
  return supported == 0 || wanted == PortInfo::kNoExtendedSpeeds ||
         may_enable(wanted, supported, PortInfo::kAllExtendedSpeeds);
}

// Any other value is a count that was read earlier, and may be out of date.
void clear_if_zero(std::uint16_t& count, std::uint16_t wanted) {
  if (wanted == 0) count = 0;
}

}  // namespace

PortInfo first_port_info(const InfiniBandConfig& config) {
  const auto widths = static_cast<std::uint8_t>(config.width | kWidth1X);
  const std::uint8_t speed = std::min(config.speed, kQdr);
  const std::uint8_t speeds = and_all_slower(speed);
  PortInfo info{.gid_prefix = Gid::kLinkLocalPrefix,
                .capability_mask = mad::kHasSlMapping | mad::kHasSystemImageGuid | mad::kHasCm,
                .port_number = kPortNumber,
                .width_enabled = widths,
                .width_supported = widths,
                .width_active = config.width,
                .speed_supported = speeds,
                .state = LinkState::kInit,
                .physical_state = PhysicalState::kLinkUp,
                .link_down_default = PhysicalState::kPolling,
                .speed_active = speed,
                .speed_enabled = speeds,
                .neighbour_mtu = config.mtu,
                .lanes_supported = config.lanes,
                .mtu_supported = config.mtu,
                .lanes_operational = config.lanes,
                .guid_capacity = 1,
                .response_time = kAgentResponseTime};
  if (config.speed > kQdr) add_extended_speed(info, config.speed >> 4U);
  return info;
}

bool may_set(const PortInfo& now, const PortInfo& wanted) {
  // We do not drive the physical layer, so we cannot put it to sleep or turn it off.
  const bool stays_on = wanted.physical_state == PhysicalState::kNoChange ||
                        wanted.physical_state == PhysicalState::kPolling;
  return stays_on && may_enter(now.state, wanted.state) &&
         wanted.link_down_default <= PhysicalState::kPolling && may_take_lid(now.lid, wanted.lid) &&
         may_take_lid(now.sm_lid, wanted.sm_lid) &&
         may_enable(wanted.width_enabled, now.width_supported, PortInfo::kAllWidths) &&
         may_enable(wanted.speed_enabled, now.speed_supported, PortInfo::kAllSpeeds) &&
         may_enable_extended(wanted.extended_speed_enabled, now.extended_speed_supported) &&
         is_valid(wanted.neighbour_mtu) && wanted.neighbour_mtu <= now.mtu_supported &&
         wanted.lanes_operational <= now.lanes_supported;
}

bool takes_link_down(const PortInfo& wanted) {
  return wanted.state == LinkState::kDown || wanted.physical_state == PhysicalState::kPolling;
}

void apply_set(PortInfo& now, const PortInfo& wanted) {
  now.m_key = wanted.m_key;
  now.m_key_lease = wanted.m_key_lease;
  now.m_key_protection = wanted.m_key_protection;
  now.gid_prefix = wanted.gid_prefix;
  now.lid = wanted.lid;
  now.lmc = wanted.lmc;
  now.sm_lid = wanted.sm_lid;
  now.sm_sl = wanted.sm_sl;
  now.neighbour_mtu = wanted.neighbour_mtu;
  now.lane_high_limit = wanted.lane_high_limit;
  now.subnet_timeout = wanted.subnet_timeout;
  now.physical_error_threshold = wanted.physical_error_threshold;
  now.overrun_threshold = wanted.overrun_threshold;
  enable(now.width_enabled, wanted.width_enabled, now.width_supported);
  enable(now.speed_enabled, wanted.speed_enabled, now.speed_supported);
  enable(now.extended_speed_enabled, wanted.extended_speed_enabled, now.extended_speed_supported);
  if (wanted.extended_speed_enabled == PortInfo::kNoExtendedSpeeds) now.extended_speed_enabled = 0;
  clear_if_zero(now.m_key_violations, wanted.m_key_violations);
  clear_if_zero(now.pkey_violations, wanted.pkey_violations);
  clear_if_zero(now.qkey_violations, wanted.qkey_violations);
  if (wanted.lanes_operational != 0) now.lanes_operational = wanted.lanes_operational;
  if (wanted.link_down_default != PhysicalState::kNoChange) {
    now.link_down_default = wanted.link_down_default;
  }
  if (wanted.state != LinkState::kNoChange) now.state = wanted.state;
  if (takes_link_down(wanted)) now.state = LinkState::kInit;
}

}  // namespace fpgacm::ref
