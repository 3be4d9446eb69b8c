// Management datagrams: the common header, and ClassPortInfo, which every class has.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "mad/field.hpp"

namespace fpgacm::mad {

inline constexpr std::size_t kMadSize = 256;
using Mad = Octets<kMadSize>;

/// Where SA and CM messages go, unless they are redirected.
inline constexpr Qpn kManagementQp{1};
inline constexpr QKey kManagementQKey{0x8001'0000};

/// Whichever port is at the other end of the cable. On RoCE, Linux fills a REQ's LIDs with it.
inline constexpr Lid kPermissiveLid{0xffff};

inline constexpr std::uint8_t kBaseVersion = 1;
/// Of both the SA and the CM.
inline constexpr std::uint8_t kClassVersion = 2;

enum class MadClass : std::uint8_t {
  kSubnet = 0x01,
  kSa = 0x03,
  kCm = 0x07,
  kSubnetDirected = 0x81
};

enum class Method : std::uint8_t {
  kGet = 0x01,
  kSet = 0x02,
  kSend = 0x03,
  kTrap = 0x05,
  kReport = 0x06,
  kTrapRepress = 0x07,
  kGetTable = 0x12,
  kGetTraceTable = 0x13,
  kGetMulti = 0x14,
  kDelete = 0x15,
  kGetResp = 0x81,
  kReportResp = 0x86,
  kGetTableResp = 0x92,
  kGetMultiResp = 0x94,
  kDeleteResp = 0x95,
};

inline constexpr std::uint8_t kResponseBit = 0x80;

constexpr bool is_response(Method method) {
  return (static_cast<std::uint8_t>(method) & kResponseBit) != 0;
}

// The low byte of a MAD's status. The high byte belongs to the class.
inline constexpr std::uint16_t kStatusBusy = 0x0001;
inline constexpr std::uint16_t kStatusRedirect = 0x0002;
inline constexpr std::uint16_t kStatusBadVersion = 0x0004;
inline constexpr std::uint16_t kStatusBadAttribute = 0x000c;

struct Header {
  static constexpr const char* kName = "MAD_HEADER";
  static constexpr std::size_t kSize = 24;

  std::uint8_t base_version = kBaseVersion;
  MadClass mgmt_class{};
  std::uint8_t class_version = kClassVersion;
  Method method{};
  std::uint16_t status = 0;
  std::uint16_t class_specific = 0;
  std::uint64_t tid = 0;
  std::uint16_t attribute_id = 0;
  std::uint32_t attribute_modifier = 0;  ///< In a REQ or REP, the vendor's ECE options.

  static constexpr void layout(auto& t) {
    t.field("base_version", &Header::base_version, at(0), 8);
    t.field("mgmt_class", &Header::mgmt_class, at(1), 8);
    t.field("class_version", &Header::class_version, at(2), 8);
    t.field("method", &Header::method, at(3), 8);
    t.field("status", &Header::status, at(4), 16, Format::kHex);
    t.field("class_specific", &Header::class_specific, at(6), 16, Format::kHex);
    t.field("tid", &Header::tid, at(8), 64, Format::kHex);
    t.field("attribute_id", &Header::attribute_id, at(16), 16, Format::kHex);
    t.reserved(at(18), 16);
    t.field("attribute_modifier", &Header::attribute_modifier, at(20), 32, Format::kHex);
  }
};

/// Where a class sends redirected requests, or its traps.
struct ClassDestination {
  static constexpr const char* kName = "CLASS_DESTINATION";
  static constexpr std::size_t kSize = 32;

  Gid gid;
  std::uint8_t traffic_class = 0;
  std::uint8_t sl = 0;
  std::uint32_t flow_label = 0;
  Lid lid;
  PKey pkey;
  std::uint8_t hop_limit = 0;  ///< Of traps only; reserved in a redirect.
  Qpn qp;
  QKey qkey;

  static constexpr void layout(auto& t) {
    t.field("gid", &ClassDestination::gid, at(0), 128);
    t.field("traffic_class", &ClassDestination::traffic_class, at(16), 8);
    t.field("sl", &ClassDestination::sl, at(17), 4);
    t.field("flow_label", &ClassDestination::flow_label, at(17, 4), 20, Format::kHex);
    t.field("lid", &ClassDestination::lid, at(20), 16);
    t.field("pkey", &ClassDestination::pkey, at(22), 16);
    t.field("hop_limit", &ClassDestination::hop_limit, at(24), 8);
    t.field("qp", &ClassDestination::qp, at(25), 24);
    t.field("qkey", &ClassDestination::qkey, at(28), 32);
  }
};

struct ClassPortInfo {
  static constexpr const char* kName = "CLASS_PORT_INFO";
  static constexpr std::size_t kSize = 72;

  std::uint8_t base_version = kBaseVersion;
  std::uint8_t class_version = kClassVersion;
  std::uint16_t capability_mask = 0;
  std::uint32_t capability_mask2 = 0;
  std::uint8_t response_time = 0;
  ClassDestination redirect;
  ClassDestination trap;

  static constexpr void layout(auto& t) {
    t.field("base_version", &ClassPortInfo::base_version, at(0), 8);
    t.field("class_version", &ClassPortInfo::class_version, at(1), 8);
    t.field("capability_mask", &ClassPortInfo::capability_mask, at(2), 16, Format::kHex);
    t.field("capability_mask2", &ClassPortInfo::capability_mask2, at(4), 27, Format::kHex);
    t.field("response_time", &ClassPortInfo::response_time, at(7, 3), 5);
    t.group("redirect_", &ClassPortInfo::redirect, at(8));
    t.group("trap_", &ClassPortInfo::trap, at(40));
  }
};

inline constexpr std::uint16_t kClassPortInfoAttribute = 0x0001;

/// A MAD and its addresses. `path` is always seen from this end, so the answer to a datagram goes
/// back along the same `path`. Its P_Key is this port's own entry, not the one in the sender's BTH.
struct Datagram {
  Path path;
  Qpn remote_qp = kManagementQp;
  QKey qkey = kManagementQKey;
  Mad mad{};
};

constexpr Header header_of(const Mad& mad) { return decode_at<Header>(mad); }

}  // namespace fpgacm::mad
