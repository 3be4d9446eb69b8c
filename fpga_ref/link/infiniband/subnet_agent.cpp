#include "fpga_ref/link/infiniband/subnet_agent.hpp"

#include <algorithm>
#include <tuple>

#include "fpga_ref/link/infiniband/agent_rules.hpp"
#include "fpga_ref/link/infiniband/port_info_rules.hpp"

namespace fpgacm::ref {
namespace {

using Attribute = mad::SmpAttribute;

constexpr std::uint32_t kNanosecondsPerSecond = 1'000'000'000;

// What each level of protection keeps from a sender with the wrong M_Key. None lets it Set.
constexpr std::uint8_t kHidesKey = 1;
constexpr std::uint8_t kHidesAll = 2;

// The status for an attribute that we lack, or a port or block of one; otherwise 0.
std::uint16_t attribute_fault(const mad::Header& header) {
  const auto fault_unless = [](bool exists) -> std::uint16_t {
    return exists ? 0 : mad::kStatusBadValue;
  };
  const std::uint32_t modifier = header.attribute_modifier;
  switch (static_cast<Attribute>(header.attribute_id)) {
    case Attribute::kNodeDescription:
    case Attribute::kNodeInfo:
      if (header.method == mad::Method::kSet) return mad::kStatusBadAttribute;
      return fault_unless(modifier == 0);
    case Attribute::kGuidInfo: return fault_unless(modifier == 0);
    // The top bit says only that the manager knows of the extended speeds.
    case Attribute::kPortInfo: return fault_unless(names_our_port(modifier & 0x7fff'ffffU));
    // The rest of these two modifiers names a switch's ports.
    case Attribute::kPKeyTable: return fault_unless((modifier & 0xffffU) == 0);
    case Attribute::kSlToVlTable: return 0;
  }
  return mad::kStatusBadAttribute;
}

void copy_text(const char* text, MutableBytes out) {
  for (std::size_t i = 0; text != nullptr && i < out.size() && text[i] != '\0'; ++i) {
    out[i] = static_cast<std::uint8_t>(text[i]);
  }
}

}  // namespace

SubnetAgent::SubnetAgent(const InfiniBandConfig& config)
    : config_(config),
      settings_{.info = first_port_info(config)},
      ticks_per_second_((kNanosecondsPerSecond + config.tick_ns - 1) / config.tick_ns) {}

std::optional<SubnetAgent::Answer> SubnetAgent::serve(const mad::Header& header, mad::Mad& smp) {
  if (const auto fault = header_fault(header, mad::kSmpVersion)) return Answer{fault};

  const bool is_set = header.method == mad::Method::kSet;
  const std::uint64_t key = mad::decode_at<mad::SmpHeader>(smp, mad::Header::kSize).m_key;
  const bool trusted = info().m_key == 0 || key == info().m_key;
  if (!trusted && (is_set || info().m_key_protection >= kHidesAll)) {
    note_wrong_key();
    return std::nullopt;
  }
  if (trusted) lease_seconds_ = 0;

  if (const auto fault = attribute_fault(header)) return Answer{fault};
  const auto attribute = static_cast<Attribute>(header.attribute_id);
  const MutableBytes data{smp.data() + mad::kSmpDataOffset, mad::kSmpDataSize};
  const Answer answer = is_set ? set(attribute, data) : Answer{};
  get(attribute, !trusted && info().m_key_protection == kHidesKey, data);
  return answer;
}

void SubnetAgent::note_wrong_key() {
  count_up(info().m_key_violations);
  if (lease_seconds_ != 0) return;
  lease_seconds_ = info().m_key_lease;
  rest_of_second_ = ticks_per_second_;
}

void SubnetAgent::tick(Ticks elapsed) {
  while (lease_seconds_ != 0 && elapsed >= rest_of_second_) {
    elapsed -= rest_of_second_;
    rest_of_second_ = ticks_per_second_;
    // The key's owner is gone. Now anyone may read the key, so a new manager can take over.
    if (--lease_seconds_ == 0) info().m_key_protection = 0;
  }
  if (lease_seconds_ != 0) rest_of_second_ -= elapsed;
}

Ticks SubnetAgent::ticks_until_due() const {
  return lease_seconds_ != 0 ? rest_of_second_ : kNeverDue;
}

// GUIDInfo has nothing to set: its one entry is the port's own GUID.
SubnetAgent::Answer SubnetAgent::set(Attribute attribute, Bytes data) {
  if (attribute == Attribute::kPortInfo) {
    const auto wanted = mad::decode_at<mad::PortInfo>(data);
    if (!may_set(info(), wanted)) return {mad::kStatusBadValue};
    apply_set(info(), wanted);
    return {.link_went_down = takes_link_down(wanted)};
  }
  if (attribute == Attribute::kPKeyTable) {
    for (unsigned i = 0; i < mad::kPKeysPerBlock; ++i) {
      settings_.pkeys[i].value =
          static_cast<std::uint16_t>(mad::read_narrow(data.data(), i * PKey::kBits, PKey::kBits));
    }
  } else if (attribute == Attribute::kSlToVlTable) {
    std::copy_n(data.begin(), settings_.lanes.size(), settings_.lanes.begin());
  }
  return {};
}

// Encoding cannot fail: each value came from the wire or has passed `find_fault`.
void SubnetAgent::get(Attribute attribute, bool hide_key, MutableBytes data) const {
  std::fill(data.begin(), data.end(), std::uint8_t{0});
  switch (attribute) {
    case Attribute::kNodeDescription: return copy_text(config_.description, data);
    case Attribute::kNodeInfo: std::ignore = mad::encode_at(node_info(), data); return;
    case Attribute::kGuidInfo:
      return mad::write_bits(data.data(), 0, Guid::kBits, config_.port_guid.value);
    case Attribute::kPortInfo: {
      mad::PortInfo shown = settings_.info;
      if (hide_key) shown.m_key = 0;
      std::ignore = mad::encode_at(shown, data);
      return;
    }
    case Attribute::kPKeyTable:
      for (unsigned i = 0; i < mad::kPKeysPerBlock; ++i) {
        mad::write_narrow(data.data(), i * PKey::kBits, PKey::kBits, settings_.pkeys[i].value);
      }
      return;
    case Attribute::kSlToVlTable:
      std::copy(settings_.lanes.begin(), settings_.lanes.end(), data.begin());
      return;
  }
}

mad::NodeInfo SubnetAgent::node_info() const {
  return {.base_version = mad::kBaseVersion,
          .class_version = mad::kSmpVersion,
          .node_type = mad::NodeType::kAdapter,
          .num_ports = 1,
          .system_image_guid = config_.node_guid,
          .node_guid = config_.node_guid,
          .port_guid = config_.port_guid,
          .partition_capacity = mad::kPKeysPerBlock,
          .device_id = config_.device_id,
          .revision = config_.revision,
          .port_number = kPortNumber,
          .vendor_id = config_.vendor_id};
}

}  // namespace fpgacm::ref
