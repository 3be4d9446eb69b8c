// The SA's wire formats. A MAD is the common header, the RMPP header, the SA header and data.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "mad/field.hpp"
#include "mad/header.hpp"

namespace fpgacm::sa {

using mad::at;

enum class Attribute : std::uint16_t {
  kNodeRecord = 0x0011,
  kServiceRecord = 0x0031,
  kPathRecord = 0x0035,
};

// The SA's own values of a MAD's status.
inline constexpr std::uint16_t kStatusNoResources = 0x0100;
inline constexpr std::uint16_t kStatusInvalidRequest = 0x0200;
inline constexpr std::uint16_t kStatusNoRecords = 0x0300;
inline constexpr std::uint16_t kStatusTooManyRecords = 0x0400;
inline constexpr std::uint16_t kStatusInvalidGid = 0x0500;
inline constexpr std::uint16_t kStatusInsufficientComponents = 0x0600;
inline constexpr std::uint16_t kStatusDenied = 0x0700;

inline constexpr Lid kLastUnicastLid{0xbfff};

constexpr bool is_unicast(Lid lid) { return lid != Lid{} && lid <= kLastUnicastLid; }

inline constexpr std::uint8_t kRmppVersion = 1;
inline constexpr std::uint8_t kNoResponseTime = 31;

enum class RmppType : std::uint8_t { kNone = 0, kData = 1, kAck = 2, kStop = 3, kAbort = 4 };

enum class RmppStatus : std::uint8_t {
  kNormal = 0,
  kNoResources = 1,
  kTooLong = 118,
  kBadLength = 119,
  kBadFirst = 120,
  kBadType = 121,
  kWindowTooSmall = 122,
  kSegmentTooLarge = 123,
  kIllegalStatus = 124,
  kBadVersion = 125,
  kTooManyRetries = 126,
  kUnspecified = 127,
};

enum class Selector : std::uint8_t { kGreater = 0, kLess = 1, kExactly = 2, kBest = 3 };
enum class NodeType : std::uint8_t { kAdapter = 1, kSwitch = 2, kRouter = 3 };

/// All zero in a MAD that is not part of a table's transfer.
struct RmppHeader {
  static constexpr const char* kName = "RMPP_HEADER";
  static constexpr std::size_t kSize = 12;

  std::uint8_t version = 0;
  RmppType type{};
  std::uint8_t response_time = 0;
  bool last = false;
  bool first = false;
  bool active = false;
  RmppStatus status{};
  std::uint32_t segment = 0;
  std::uint32_t length_or_window = 0;  ///< DATA: the payload's length. ACK: the window's end.

  static constexpr void layout(auto& t) {
    t.field("version", &RmppHeader::version, at(0), 8);
    t.field("type", &RmppHeader::type, at(1), 8);
    t.field("response_time", &RmppHeader::response_time, at(2), 5);
    t.field("last", &RmppHeader::last, at(2, 5), 1);
    t.field("first", &RmppHeader::first, at(2, 6), 1);
    t.field("active", &RmppHeader::active, at(2, 7), 1);
    t.field("status", &RmppHeader::status, at(3), 8);
    t.field("segment", &RmppHeader::segment, at(4), 32);
    t.field("length_or_window", &RmppHeader::length_or_window, at(8), 32);
  }
};

struct SaHeader {
  static constexpr const char* kName = "SA_HEADER";
  static constexpr std::size_t kSize = 20;

  std::uint64_t sm_key = 0;
  std::uint16_t attribute_offset = 0;  ///< From one record to the next, in units of 8 bytes.
  std::uint64_t component_mask = 0;

  static constexpr void layout(auto& t) {
    t.field("sm_key", &SaHeader::sm_key, at(0), 64, mad::Format::kHex);
    t.field("attribute_offset", &SaHeader::attribute_offset, at(8), 16);
    t.reserved(at(10), 16);
    t.field("component_mask", &SaHeader::component_mask, at(12), 64, mad::Format::kHex);
  }
};

inline constexpr std::size_t kRmppOffset = mad::Header::kSize;
inline constexpr std::size_t kSaHeaderOffset = kRmppOffset + RmppHeader::kSize;
inline constexpr std::size_t kDataOffset = kSaHeaderOffset + SaHeader::kSize;
inline constexpr std::size_t kDataSize = mad::kMadSize - kDataOffset;
inline constexpr std::size_t kStrideUnit = 8;

struct PathRecord {
  static constexpr const char* kName = "PATH_RECORD";
  static constexpr std::size_t kSize = 64;
  static constexpr Attribute kAttribute = Attribute::kPathRecord;

  // Bits of the component mask.
  static constexpr std::uint64_t kByServiceId = 0x3;
  static constexpr std::uint64_t kByDgid = 0x4;
  static constexpr std::uint64_t kBySgid = 0x8;
  static constexpr std::uint64_t kByDlid = 0x10;
  static constexpr std::uint64_t kBySlid = 0x20;
  static constexpr std::uint64_t kByReversible = 0x800;
  static constexpr std::uint64_t kByNumPaths = 0x1000;
  static constexpr std::uint64_t kByPKey = 0x2000;

  ServiceId service_id;
  Gid dgid;
  Gid sgid;
  Lid dlid;
  Lid slid;
  bool raw_traffic = false;
  std::uint32_t flow_label = 0;
  std::uint8_t hop_limit = 0;
  std::uint8_t traffic_class = 0;
  bool reversible = false;
  std::uint8_t num_paths = 0;
  PKey pkey;
  std::uint16_t qos_class = 0;
  std::uint8_t sl = 0;
  Selector mtu_selector{};
  Mtu mtu{};
  Selector rate_selector{};
  std::uint8_t rate = 0;
  Selector packet_lifetime_selector{};
  std::uint8_t packet_lifetime = 0;
  std::uint8_t preference = 0;

  static constexpr void layout(auto& t) {
    t.field("service_id", &PathRecord::service_id, at(0), 64);
    t.field("dgid", &PathRecord::dgid, at(8), 128);
    t.field("sgid", &PathRecord::sgid, at(24), 128);
    t.field("dlid", &PathRecord::dlid, at(40), 16);
    t.field("slid", &PathRecord::slid, at(42), 16);
    t.field("raw_traffic", &PathRecord::raw_traffic, at(44), 1);
    t.reserved(at(44, 1), 3);
    t.field("flow_label", &PathRecord::flow_label, at(44, 4), 20, mad::Format::kHex);
    t.field("hop_limit", &PathRecord::hop_limit, at(47), 8);
    t.field("traffic_class", &PathRecord::traffic_class, at(48), 8);
    t.field("reversible", &PathRecord::reversible, at(49), 1);
    t.field("num_paths", &PathRecord::num_paths, at(49, 1), 7);
    t.field("pkey", &PathRecord::pkey, at(50), 16);
    t.field("qos_class", &PathRecord::qos_class, at(52), 12);
    t.field("sl", &PathRecord::sl, at(53, 4), 4);
    t.field("mtu_selector", &PathRecord::mtu_selector, at(54), 2);
    t.field("mtu", &PathRecord::mtu, at(54, 2), 6);
    t.field("rate_selector", &PathRecord::rate_selector, at(55), 2);
    t.field("rate", &PathRecord::rate, at(55, 2), 6);
    t.field("packet_lifetime_selector", &PathRecord::packet_lifetime_selector, at(56), 2);
    t.field("packet_lifetime", &PathRecord::packet_lifetime, at(56, 2), 6);
    t.field("preference", &PathRecord::preference, at(57), 8);
    t.reserved(at(58), 48);
  }
};

/// One port of a node.
struct NodeRecord {
  static constexpr const char* kName = "NODE_RECORD";
  static constexpr std::size_t kSize = 108;
  static constexpr Attribute kAttribute = Attribute::kNodeRecord;

  // Bits of the component mask.
  static constexpr std::uint64_t kByLid = 0x1;
  static constexpr std::uint64_t kByNodeGuid = 0x80;
  static constexpr std::uint64_t kByPortGuid = 0x100;
  static constexpr std::uint64_t kByPortNumber = 0x1000;

  Lid lid;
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
  mad::Octets<64> description{};  ///< May fill the area, with no zero at its end.

  static constexpr void layout(auto& t) {
    t.field("lid", &NodeRecord::lid, at(0), 16);
    t.reserved(at(2), 16);
    t.field("base_version", &NodeRecord::base_version, at(4), 8);
    t.field("class_version", &NodeRecord::class_version, at(5), 8);
    t.field("node_type", &NodeRecord::node_type, at(6), 8);
    t.field("num_ports", &NodeRecord::num_ports, at(7), 8);
    t.field("system_image_guid", &NodeRecord::system_image_guid, at(8), 64);
    t.field("node_guid", &NodeRecord::node_guid, at(16), 64);
    t.field("port_guid", &NodeRecord::port_guid, at(24), 64);
    t.field("partition_capacity", &NodeRecord::partition_capacity, at(32), 16);
    t.field("device_id", &NodeRecord::device_id, at(34), 16, mad::Format::kHex);
    t.field("revision", &NodeRecord::revision, at(36), 32, mad::Format::kHex);
    t.field("port_number", &NodeRecord::port_number, at(40), 8);
    t.field("vendor_id", &NodeRecord::vendor_id, at(41), 24, mad::Format::kHex);
    t.field("description", &NodeRecord::description, at(44), 64 * 8, mad::Format::kText);
  }
};

struct ServiceRecord {
  static constexpr const char* kName = "SERVICE_RECORD";
  static constexpr std::size_t kSize = 176;
  static constexpr Attribute kAttribute = Attribute::kServiceRecord;
  static constexpr std::uint32_t kEndlessLease = 0xffff'ffff;

  // Bits of the component mask.
  static constexpr std::uint64_t kByServiceId = 0x1;
  static constexpr std::uint64_t kByGid = 0x2;
  static constexpr std::uint64_t kByPKey = 0x4;
  static constexpr std::uint64_t kByLease = 0x10;
  static constexpr std::uint64_t kByName = 0x40;

  ServiceId service_id;
  Gid gid;
  PKey pkey;
  std::uint32_t lease = 0;  ///< In seconds.
  mad::Octets<16> key{};
  mad::Octets<64> name{};
  mad::Octets<16> data8{};
  mad::Octets<16> data16{};
  mad::Octets<16> data32{};
  mad::Octets<16> data64{};

  static constexpr void layout(auto& t) {
    t.field("service_id", &ServiceRecord::service_id, at(0), 64);
    t.field("gid", &ServiceRecord::gid, at(8), 128);
    t.field("pkey", &ServiceRecord::pkey, at(24), 16);
    t.reserved(at(26), 16);
    t.field("lease", &ServiceRecord::lease, at(28), 32);
    t.field("key", &ServiceRecord::key, at(32), 16 * 8);
    t.field("name", &ServiceRecord::name, at(48), 64 * 8, mad::Format::kText);
    t.field("data8", &ServiceRecord::data8, at(112), 16 * 8);
    t.field("data16", &ServiceRecord::data16, at(128), 16 * 8);
    t.field("data32", &ServiceRecord::data32, at(144), 16 * 8);
    t.field("data64", &ServiceRecord::data64, at(160), 16 * 8);
  }
};

/// All that comes ahead of the data.
struct Headers {
  mad::Header common{.mgmt_class = mad::MadClass::kSa};
  RmppHeader rmpp;
  SaHeader sa;
};

/// `bytes` holds at least `kDataOffset` bytes.
constexpr Headers headers_of(Bytes bytes) {
  return {mad::decode_at<mad::Header>(bytes), mad::decode_at<RmppHeader>(bytes, kRmppOffset),
          mad::decode_at<SaHeader>(bytes, kSaHeaderOffset)};
}

/// Leaves the data as it is. Only `rmpp.response_time` can be too wide.
constexpr mad::Encoded encode_headers(const Headers& headers, mad::Mad& out) {
  mad::Encoded result = mad::encode_at(headers.common, out);
  if (result) result = mad::encode_at(headers.rmpp, out, kRmppOffset);
  return result ? mad::encode_at(headers.sa, out, kSaHeaderOffset) : result;
}

}  // namespace fpgacm::sa
