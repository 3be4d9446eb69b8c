// Subnet management packets (SMPs), with which a subnet manager finds a port and sets it up.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "mad/field.hpp"
#include "mad/header.hpp"

namespace fpgacm::mad {

inline constexpr Qpn kSubnetQp{0};
inline constexpr std::uint8_t kSubnetLane = 15;
inline constexpr std::uint8_t kSmpVersion = 1;
inline constexpr Lid kFirstMulticastLid{0xc000};

// More values of a MAD's status.
inline constexpr std::uint16_t kStatusBadMethod = 0x0008;
inline constexpr std::uint16_t kStatusBadValue = 0x001c;
/// Not an error: a directed SMP has it on its way back.
inline constexpr std::uint16_t kStatusReturning = 0x8000;

enum class SmpAttribute : std::uint16_t {
  kNodeDescription = 0x0010,
  kNodeInfo = 0x0011,
  kGuidInfo = 0x0014,
  kPortInfo = 0x0015,
  kPKeyTable = 0x0016,
  kSlToVlTable = 0x0017,
};

inline constexpr std::size_t kSmpDataOffset = 64;
inline constexpr std::size_t kSmpDataSize = 64;
// A byte a hop, from 1: the port by which a directed SMP is to leave, and by which it came in.
inline constexpr std::size_t kInitialPathOffset = 128;
inline constexpr std::size_t kReturnPathOffset = 192;
inline constexpr std::uint8_t kMaxHops = 63;

/// Follows the common header. The LIDs are those of a directed route's two ends, and are permissive
/// unless that end is reached by LID.
struct SmpHeader {
  static constexpr const char* kName = "SMP_HEADER";
  static constexpr std::size_t kSize = 12;

  std::uint64_t m_key = 0;
  Lid route_slid;
  Lid route_dlid;

  static constexpr void layout(auto& t) {
    t.field("m_key", &SmpHeader::m_key, at(0), 64, Format::kHex);
    t.field("route_slid", &SmpHeader::route_slid, at(8), 16);
    t.field("route_dlid", &SmpHeader::route_dlid, at(10), 16);
  }
};

constexpr bool is_subnet_class(MadClass of) {
  return of == MadClass::kSubnet || of == MadClass::kSubnetDirected;
}

// A directed SMP keeps these two in the common header's `class_specific`.
constexpr unsigned hop_pointer(const Header& header) { return header.class_specific >> 8U; }
constexpr unsigned hop_count(const Header& header) { return header.class_specific & 0xffU; }

enum class NodeType : std::uint8_t { kAdapter = 1, kSwitch = 2, kRouter = 3 };

struct NodeInfo {
  static constexpr const char* kName = "NODE_INFO";
  static constexpr std::size_t kSize = 40;

  std::uint8_t base_version = 0;
  std::uint8_t class_version = 0;
  NodeType node_type{};
  std::uint8_t num_ports = 0;
  Guid system_image_guid;
  Guid node_guid;
  Guid port_guid;
  std::uint16_t partition_capacity = 0;
  std::uint16_t device_id = 0;
  std::uint32_t revision = 0;
  std::uint8_t port_number = 0;
  std::uint32_t vendor_id = 0;

  static constexpr void layout(auto& t) {
    t.field("base_version", &NodeInfo::base_version, at(0), 8);
    t.field("class_version", &NodeInfo::class_version, at(1), 8);
    t.field("node_type", &NodeInfo::node_type, at(2), 8);
    t.field("num_ports", &NodeInfo::num_ports, at(3), 8);
    t.field("system_image_guid", &NodeInfo::system_image_guid, at(4), 64);
    t.field("node_guid", &NodeInfo::node_guid, at(12), 64);
    t.field("port_guid", &NodeInfo::port_guid, at(20), 64);
    t.field("partition_capacity", &NodeInfo::partition_capacity, at(28), 16);
    t.field("device_id", &NodeInfo::device_id, at(30), 16, Format::kHex);
    t.field("revision", &NodeInfo::revision, at(32), 32, Format::kHex);
    t.field("port_number", &NodeInfo::port_number, at(36), 8);
    t.field("vendor_id", &NodeInfo::vendor_id, at(37), 24, Format::kHex);
  }
};

enum class LinkState : std::uint8_t { kNoChange = 0, kDown, kInit, kArmed, kActive };
enum class PhysicalState : std::uint8_t { kNoChange = 0, kSleep, kPolling, kDisabled, kLinkUp = 5 };

// Bits of a port's capability mask.
inline constexpr std::uint32_t kHasSlMapping = 1U << 6U;
inline constexpr std::uint32_t kHasSystemImageGuid = 1U << 11U;
inline constexpr std::uint32_t kHasExtendedSpeeds = 1U << 14U;
inline constexpr std::uint32_t kHasCapabilityMask2 = 1U << 15U;
inline constexpr std::uint32_t kHasCm = 1U << 16U;
// And of its second.
inline constexpr std::uint16_t kHasHdr = 1U << 5U;
inline constexpr std::uint16_t kHasNdr = 1U << 10U;

/// The number of data lanes for PortInfo's code of 1 to 5: 1, 2, 4, 8 or 15.
constexpr unsigned lane_count(std::uint8_t code) { return code == 5 ? 15 : 1U << code >> 1U; }

/// Widths are masks of 1X (1), 4X (2), 8X (4) and 12X (8); speeds, of SDR (1), DDR (2) and QDR (4);
/// extended speeds, of FDR (1), EDR (2), HDR (4) and NDR (8). An active one overrides the other
/// speed.
struct PortInfo {
  static constexpr const char* kName = "PORT_INFO";
  static constexpr std::size_t kSize = 64;
  // In a Set, these enable all that the port supports. Zero changes nothing.
  static constexpr std::uint8_t kAllWidths = 0xff;
  static constexpr std::uint8_t kAllSpeeds = 0xf;
  static constexpr std::uint8_t kAllExtendedSpeeds = 31;
  static constexpr std::uint8_t kNoExtendedSpeeds = 30;

  std::uint64_t m_key = 0;
  std::uint64_t gid_prefix = 0;
  Lid lid;
  Lid sm_lid;
  std::uint32_t capability_mask = 0;
  std::uint16_t diagnostic_code = 0;
  std::uint16_t m_key_lease = 0;  ///< In seconds; 0 is without end.
  std::uint8_t port_number = 0;
  std::uint8_t width_enabled = 0;
  std::uint8_t width_supported = 0;
  std::uint8_t width_active = 0;
  std::uint8_t speed_supported = 0;
  LinkState state{};
  PhysicalState physical_state{};
  PhysicalState link_down_default{};
  std::uint8_t m_key_protection = 0;
  std::uint8_t lmc = 0;  ///< The port answers to 2^lmc LIDs.
  std::uint8_t speed_active = 0;
  std::uint8_t speed_enabled = 0;
  Mtu neighbour_mtu{};
  std::uint8_t sm_sl = 0;
  std::uint8_t lanes_supported = 0;  ///< See `lane_count`.
  std::uint8_t init_type = 0;
  std::uint8_t lane_high_limit = 0;
  std::uint8_t arbitration_high_capacity = 0;
  std::uint8_t arbitration_low_capacity = 0;
  std::uint8_t init_type_reply = 0;
  Mtu mtu_supported{};
  std::uint8_t lane_stall_count = 0;
  std::uint8_t head_of_queue_life = 0;
  std::uint8_t lanes_operational = 0;
  std::uint8_t switch_filters = 0;  ///< Of partitions and raw packets, inbound and outbound.
  std::uint16_t m_key_violations = 0;
  std::uint16_t pkey_violations = 0;
  std::uint16_t qkey_violations = 0;
  std::uint8_t guid_capacity = 0;
  bool client_reregister = false;
  std::uint8_t multicast_trap_suppression = 0;
  std::uint8_t subnet_timeout = 0;
  std::uint8_t response_time = 0;
  std::uint8_t physical_error_threshold = 0;
  std::uint8_t overrun_threshold = 0;
  std::uint16_t max_credit_hint = 0;
  std::uint32_t round_trip_latency = 0;
  std::uint16_t capability_mask2 = 0;
  std::uint8_t extended_speed_active = 0;
  std::uint8_t extended_speed_supported = 0;
  std::uint8_t extended_speed_enabled = 0;

  friend constexpr bool operator==(const PortInfo&, const PortInfo&) = default;

  static constexpr void layout(auto& t) {
    t.field("m_key", &PortInfo::m_key, at(0), 64, Format::kHex);
    t.field("gid_prefix", &PortInfo::gid_prefix, at(8), 64, Format::kHex);
    t.field("lid", &PortInfo::lid, at(16), 16);
    t.field("sm_lid", &PortInfo::sm_lid, at(18), 16);
    t.field("capability_mask", &PortInfo::capability_mask, at(20), 32, Format::kHex);
    t.field("diagnostic_code", &PortInfo::diagnostic_code, at(24), 16, Format::kHex);
    t.field("m_key_lease", &PortInfo::m_key_lease, at(26), 16);
    t.field("port_number", &PortInfo::port_number, at(28), 8);
    t.field("width_enabled", &PortInfo::width_enabled, at(29), 8);
    t.field("width_supported", &PortInfo::width_supported, at(30), 8);
    t.field("width_active", &PortInfo::width_active, at(31), 8);
    t.field("speed_supported", &PortInfo::speed_supported, at(32), 4);
    t.field("state", &PortInfo::state, at(32, 4), 4);
    t.field("physical_state", &PortInfo::physical_state, at(33), 4);
    t.field("link_down_default", &PortInfo::link_down_default, at(33, 4), 4);
    t.field("m_key_protection", &PortInfo::m_key_protection, at(34), 2);
    t.reserved(at(34, 2), 3);
    t.field("lmc", &PortInfo::lmc, at(34, 5), 3);
    t.field("speed_active", &PortInfo::speed_active, at(35), 4);
    t.field("speed_enabled", &PortInfo::speed_enabled, at(35, 4), 4);
    t.field("neighbour_mtu", &PortInfo::neighbour_mtu, at(36), 4);
    t.field("sm_sl", &PortInfo::sm_sl, at(36, 4), 4);
    t.field("lanes_supported", &PortInfo::lanes_supported, at(37), 4);
    t.field("init_type", &PortInfo::init_type, at(37, 4), 4);
    t.field("lane_high_limit", &PortInfo::lane_high_limit, at(38), 8);
    t.field("arbitration_high_capacity", &PortInfo::arbitration_high_capacity, at(39), 8);
    t.field("arbitration_low_capacity", &PortInfo::arbitration_low_capacity, at(40), 8);
    t.field("init_type_reply", &PortInfo::init_type_reply, at(41), 4);
    t.field("mtu_supported", &PortInfo::mtu_supported, at(41, 4), 4);
    t.field("lane_stall_count", &PortInfo::lane_stall_count, at(42), 3);
    t.field("head_of_queue_life", &PortInfo::head_of_queue_life, at(42, 3), 5);
    t.field("lanes_operational", &PortInfo::lanes_operational, at(43), 4);
    t.field("switch_filters", &PortInfo::switch_filters, at(43, 4), 4);
    t.field("m_key_violations", &PortInfo::m_key_violations, at(44), 16);
    t.field("pkey_violations", &PortInfo::pkey_violations, at(46), 16);
    t.field("qkey_violations", &PortInfo::qkey_violations, at(48), 16);
    t.field("guid_capacity", &PortInfo::guid_capacity, at(50), 8);
    t.field("client_reregister", &PortInfo::client_reregister, at(51), 1);
    t.field("multicast_trap_suppression", &PortInfo::multicast_trap_suppression, at(51, 1), 2);
    t.field("subnet_timeout", &PortInfo::subnet_timeout, at(51, 3), 5);
    t.reserved(at(52), 3);
    t.field("response_time", &PortInfo::response_time, at(52, 3), 5);
    t.field("physical_error_threshold", &PortInfo::physical_error_threshold, at(53), 4);
    t.field("overrun_threshold", &PortInfo::overrun_threshold, at(53, 4), 4);
    t.field("max_credit_hint", &PortInfo::max_credit_hint, at(54), 16);
    t.reserved(at(56), 8);
    t.field("round_trip_latency", &PortInfo::round_trip_latency, at(57), 24);
    t.field("capability_mask2", &PortInfo::capability_mask2, at(60), 16, Format::kHex);
    t.field("extended_speed_active", &PortInfo::extended_speed_active, at(62), 4);
    t.field("extended_speed_supported", &PortInfo::extended_speed_supported, at(62, 4), 4);
    t.reserved(at(63), 3);
    t.field("extended_speed_enabled", &PortInfo::extended_speed_enabled, at(63, 3), 5);
  }
};

// The other attributes are plain arrays: of text, GUIDs, P_Keys, and a 4-bit lane for each SL.
inline constexpr std::size_t kPKeysPerBlock = 32;
using SlToVlTable = Octets<8>;

}  // namespace fpgacm::mad
