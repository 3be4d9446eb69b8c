// The CM's messages. Offsets start after the MAD header; "local" is the message's sender.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>
#include <fpgacm/reject.hpp>

#include "mad/field.hpp"
#include "mad/header.hpp"

namespace fpgacm::mad {

inline constexpr std::size_t kCmBodySize = kMadSize - Header::kSize;

enum class CmAttribute : std::uint16_t {
  kReq = 0x0010,
  kMra = 0x0011,
  kRej = 0x0012,
  kRep = 0x0013,
  kRtu = 0x0014,
  kDreq = 0x0015,
  kDrep = 0x0016,
  kSidrReq = 0x0017,
  kSidrRep = 0x0018,
  kLap = 0x0019,
  kApr = 0x001a,
};

enum class TransportService : std::uint8_t { kRc = 0, kUc = 1, kRd = 2, kExtended = 3 };
enum class ExtendedTransport : std::uint8_t { kNone = 0, kXrc = 1 };
enum class Acknowledged : std::uint8_t { kReq = 0, kRep = 1, kLap = 2 };
enum class Rejected : std::uint8_t { kReq = 0, kRep = 1, kOther = 2 };
enum class Failover : std::uint8_t { kAccepted = 0, kUnsupported = 1, kRejected = 2 };

enum class SidrStatus : std::uint8_t {
  kSuccess = 0,
  kUnknownService = 1,
  kRejected = 2,
  kNoQp = 3,
  kRedirect = 4,
  kUnsupportedClassVersion = 5,
};

enum class AprStatus : std::uint8_t {
  kLoaded = 0,
  kInvalidCommInstance = 1,
  kUnsupported = 2,
  kRejected = 3,
  kRedirect = 4,
  kSameAsCurrent = 5,
  kQpnMismatch = 6,
  kInvalidLid = 7,
  kInvalidGid = 8,
  kInvalidFlowLabel = 9,
  kInvalidTrafficClass = 10,
  kInvalidHopLimit = 11,
  kInvalidPacketRate = 12,
  kInvalidSl = 13,
};

/// The primary or the alternate path of a REQ.
struct ReqPath {
  static constexpr const char* kName = "REQ_PATH";
  static constexpr std::size_t kSize = 44;

  Lid local_lid;
  Lid remote_lid;
  Gid local_gid;
  Gid remote_gid;
  std::uint32_t flow_label = 0;
  std::uint8_t packet_rate = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 0;
  std::uint8_t sl = 0;
  bool subnet_local = false;
  std::uint8_t local_ack_timeout = 0;
  bool sap_supported = false;  ///< Of the alternate path only; reserved in the primary.

  static constexpr void layout(auto& t) {
    t.field("local_lid", &ReqPath::local_lid, at(0), 16);
    t.field("remote_lid", &ReqPath::remote_lid, at(2), 16);
    t.field("local_gid", &ReqPath::local_gid, at(4), 128);
    t.field("remote_gid", &ReqPath::remote_gid, at(20), 128);
    t.field("flow_label", &ReqPath::flow_label, at(36), 20, Format::kHex);
    t.reserved(at(38, 4), 6);
    t.field("packet_rate", &ReqPath::packet_rate, at(39, 2), 6);
    t.field("traffic_class", &ReqPath::traffic_class, at(40), 8);
    t.field("hop_limit", &ReqPath::hop_limit, at(41), 8);
    t.field("sl", &ReqPath::sl, at(42), 4);
    t.field("subnet_local", &ReqPath::subnet_local, at(42, 4), 1);
    t.reserved(at(42, 5), 3);
    t.field("local_ack_timeout", &ReqPath::local_ack_timeout, at(43), 5);
    t.field("sap_supported", &ReqPath::sap_supported, at(43, 5), 1);
    t.reserved(at(43, 6), 2);
  }
};

struct Req {
  static constexpr const char* kName = "REQ";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kReq;

  CommId local_comm_id;
  std::uint32_t ece_vendor_id = 0;
  ServiceId service_id;
  Guid local_ca_guid;  ///< The node GUID, not the port's.
  QKey local_qkey;
  Qpn local_qpn;
  std::uint8_t responder_resources = 0;
  Qpn local_eecn;
  std::uint8_t initiator_depth = 0;
  Qpn remote_eecn;
  std::uint8_t remote_cm_response_timeout = 0;  ///< How long the active side waits.
  TransportService transport_service_type{};
  bool end_to_end_flow_control = false;
  Psn starting_psn;  ///< The first PSN that the sender expects to receive.
  std::uint8_t local_cm_response_timeout = 0;  ///< How long the passive side waits.
  std::uint8_t retry_count = 0;
  PKey pkey;
  Mtu path_mtu{};
  bool rdc_exists = false;
  std::uint8_t rnr_retry_count = 0;
  std::uint8_t max_cm_retries = 0;
  bool srq = false;
  ExtendedTransport extended_transport_type{};
  ReqPath primary;
  ReqPath alternate;
  Octets<92> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Req::local_comm_id, at(0), 32);
    t.reserved(at(4), 8);
    t.field("ece_vendor_id", &Req::ece_vendor_id, at(5), 24, Format::kHex);
    t.field("service_id", &Req::service_id, at(8), 64);
    t.field("local_ca_guid", &Req::local_ca_guid, at(16), 64);
    t.reserved(at(24), 32);
    t.field("local_qkey", &Req::local_qkey, at(28), 32);
    t.field("local_qpn", &Req::local_qpn, at(32), 24);
    t.field("responder_resources", &Req::responder_resources, at(35), 8);
    t.field("local_eecn", &Req::local_eecn, at(36), 24);
    t.field("initiator_depth", &Req::initiator_depth, at(39), 8);
    t.field("remote_eecn", &Req::remote_eecn, at(40), 24);
    t.field("remote_cm_response_timeout", &Req::remote_cm_response_timeout, at(43), 5);
    t.field("transport_service_type", &Req::transport_service_type, at(43, 5), 2);
    t.field("end_to_end_flow_control", &Req::end_to_end_flow_control, at(43, 7), 1);
    t.field("starting_psn", &Req::starting_psn, at(44), 24);
    t.field("local_cm_response_timeout", &Req::local_cm_response_timeout, at(47), 5);
    t.field("retry_count", &Req::retry_count, at(47, 5), 3);
    t.field("pkey", &Req::pkey, at(48), 16);
    t.field("path_mtu", &Req::path_mtu, at(50), 4);
    t.field("rdc_exists", &Req::rdc_exists, at(50, 4), 1);
    t.field("rnr_retry_count", &Req::rnr_retry_count, at(50, 5), 3);
    t.field("max_cm_retries", &Req::max_cm_retries, at(51), 4);
    t.field("srq", &Req::srq, at(51, 4), 1);
    t.field("extended_transport_type", &Req::extended_transport_type, at(51, 5), 3);
    t.group("primary_", &Req::primary, at(52));
    t.group("alternate_", &Req::alternate, at(96));
    t.field("private_data", &Req::private_data, at(140), 92 * 8);
  }
};

struct Mra {
  static constexpr const char* kName = "MRA";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kMra;

  CommId local_comm_id;
  CommId remote_comm_id;
  Acknowledged message_acknowledged{};
  std::uint8_t service_timeout = 0;
  Octets<222> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Mra::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Mra::remote_comm_id, at(4), 32);
    t.field("message_acknowledged", &Mra::message_acknowledged, at(8), 2);
    t.reserved(at(8, 2), 6);
    t.field("service_timeout", &Mra::service_timeout, at(9), 5);
    t.reserved(at(9, 5), 3);
    t.field("private_data", &Mra::private_data, at(10), 222 * 8);
  }
};

struct Rej {
  static constexpr const char* kName = "REJ";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kRej;

  CommId local_comm_id;
  CommId remote_comm_id;
  Rejected message_rejected{};
  std::uint8_t ari_length = 0;  ///< A peer can claim more than `ari` holds.
  RejectReason reason{};
  Octets<72> ari{};  ///< Additional reject information.
  Octets<148> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Rej::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Rej::remote_comm_id, at(4), 32);
    t.field("message_rejected", &Rej::message_rejected, at(8), 2);
    t.reserved(at(8, 2), 6);
    t.field("ari_length", &Rej::ari_length, at(9), 7);
    t.reserved(at(9, 7), 1);
    t.field("reason", &Rej::reason, at(10), 16);
    t.field("ari", &Rej::ari, at(12), 72 * 8);
    t.field("private_data", &Rej::private_data, at(84), 148 * 8);
  }
};

struct Rep {
  static constexpr const char* kName = "REP";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kRep;

  CommId local_comm_id;
  CommId remote_comm_id;
  QKey local_qkey;
  Qpn local_qpn;
  std::uint8_t ece_vendor_id_high = 0;
  Qpn local_eecn;  ///< With XRC the QPN is here, and `local_qpn` is zero.
  std::uint8_t ece_vendor_id_middle = 0;
  Psn starting_psn;  ///< The first PSN that the sender expects to receive.
  std::uint8_t ece_vendor_id_low = 0;
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t target_ack_delay = 0;
  Failover failover{};
  bool end_to_end_flow_control = false;
  std::uint8_t rnr_retry_count = 0;
  bool srq = false;
  Guid local_ca_guid;
  Octets<196> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Rep::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Rep::remote_comm_id, at(4), 32);
    t.field("local_qkey", &Rep::local_qkey, at(8), 32);
    t.field("local_qpn", &Rep::local_qpn, at(12), 24);
    t.field("ece_vendor_id_high", &Rep::ece_vendor_id_high, at(15), 8, Format::kHex);
    t.field("local_eecn", &Rep::local_eecn, at(16), 24);
    t.field("ece_vendor_id_middle", &Rep::ece_vendor_id_middle, at(19), 8, Format::kHex);
    t.field("starting_psn", &Rep::starting_psn, at(20), 24);
    t.field("ece_vendor_id_low", &Rep::ece_vendor_id_low, at(23), 8, Format::kHex);
    t.field("responder_resources", &Rep::responder_resources, at(24), 8);
    t.field("initiator_depth", &Rep::initiator_depth, at(25), 8);
    t.field("target_ack_delay", &Rep::target_ack_delay, at(26), 5);
    t.field("failover", &Rep::failover, at(26, 5), 2);
    t.field("end_to_end_flow_control", &Rep::end_to_end_flow_control, at(26, 7), 1);
    t.field("rnr_retry_count", &Rep::rnr_retry_count, at(27), 3);
    t.field("srq", &Rep::srq, at(27, 3), 1);
    t.reserved(at(27, 4), 4);
    t.field("local_ca_guid", &Rep::local_ca_guid, at(28), 64);
    t.field("private_data", &Rep::private_data, at(36), 196 * 8);
  }
};

struct Rtu {
  static constexpr const char* kName = "RTU";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kRtu;

  CommId local_comm_id;
  CommId remote_comm_id;
  Octets<224> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Rtu::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Rtu::remote_comm_id, at(4), 32);
    t.field("private_data", &Rtu::private_data, at(8), 224 * 8);
  }
};

struct Dreq {
  static constexpr const char* kName = "DREQ";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kDreq;

  CommId local_comm_id;
  CommId remote_comm_id;
  Qpn remote_qpn;  ///< The receiver's QPN.
  Octets<220> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Dreq::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Dreq::remote_comm_id, at(4), 32);
    t.field("remote_qpn", &Dreq::remote_qpn, at(8), 24);
    t.reserved(at(11), 8);
    t.field("private_data", &Dreq::private_data, at(12), 220 * 8);
  }
};

struct Drep {
  static constexpr const char* kName = "DREP";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kDrep;

  CommId local_comm_id;
  CommId remote_comm_id;
  Octets<224> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Drep::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Drep::remote_comm_id, at(4), 32);
    t.field("private_data", &Drep::private_data, at(8), 224 * 8);
  }
};

struct SidrReq {
  static constexpr const char* kName = "SIDR_REQ";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kSidrReq;

  CommId request_id;
  PKey pkey;
  ServiceId service_id;
  Octets<216> private_data{};

  static constexpr void layout(auto& t) {
    t.field("request_id", &SidrReq::request_id, at(0), 32);
    t.field("pkey", &SidrReq::pkey, at(4), 16);
    t.reserved(at(6), 16);
    t.field("service_id", &SidrReq::service_id, at(8), 64);
    t.field("private_data", &SidrReq::private_data, at(16), 216 * 8);
  }
};

struct SidrRep {
  static constexpr const char* kName = "SIDR_REP";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kSidrRep;

  CommId request_id;
  SidrStatus status{};
  std::uint8_t additional_info_length = 0;
  std::uint16_t ece_vendor_id_high = 0;
  Qpn qpn;
  std::uint8_t ece_vendor_id_low = 0;
  ServiceId service_id;
  QKey qkey;
  Octets<72> additional_info{};
  Octets<136> private_data{};

  static constexpr void layout(auto& t) {
    t.field("request_id", &SidrRep::request_id, at(0), 32);
    t.field("status", &SidrRep::status, at(4), 8);
    t.field("additional_info_length", &SidrRep::additional_info_length, at(5), 8);
    t.field("ece_vendor_id_high", &SidrRep::ece_vendor_id_high, at(6), 16, Format::kHex);
    t.field("qpn", &SidrRep::qpn, at(8), 24);
    t.field("ece_vendor_id_low", &SidrRep::ece_vendor_id_low, at(11), 8, Format::kHex);
    t.field("service_id", &SidrRep::service_id, at(12), 64);
    t.field("qkey", &SidrRep::qkey, at(20), 32);
    t.field("additional_info", &SidrRep::additional_info, at(24), 72 * 8);
    t.field("private_data", &SidrRep::private_data, at(96), 136 * 8);
  }
};

/// The same values as `ReqPath`, in another order.
struct LapPath {
  static constexpr const char* kName = "LAP_PATH";
  static constexpr std::size_t kSize = 44;

  Lid local_lid;
  Lid remote_lid;
  Gid local_gid;
  Gid remote_gid;
  std::uint32_t flow_label = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 0;
  std::uint8_t packet_rate = 0;
  std::uint8_t sl = 0;
  bool subnet_local = false;
  std::uint8_t local_ack_timeout = 0;

  static constexpr void layout(auto& t) {
    t.field("local_lid", &LapPath::local_lid, at(0), 16);
    t.field("remote_lid", &LapPath::remote_lid, at(2), 16);
    t.field("local_gid", &LapPath::local_gid, at(4), 128);
    t.field("remote_gid", &LapPath::remote_gid, at(20), 128);
    t.field("flow_label", &LapPath::flow_label, at(36), 20, Format::kHex);
    t.reserved(at(38, 4), 4);
    t.field("traffic_class", &LapPath::traffic_class, at(39), 8);
    t.field("hop_limit", &LapPath::hop_limit, at(40), 8);
    t.reserved(at(41), 2);
    t.field("packet_rate", &LapPath::packet_rate, at(41, 2), 6);
    t.field("sl", &LapPath::sl, at(42), 4);
    t.field("subnet_local", &LapPath::subnet_local, at(42, 4), 1);
    t.reserved(at(42, 5), 3);
    t.field("local_ack_timeout", &LapPath::local_ack_timeout, at(43), 5);
    t.reserved(at(43, 5), 3);
  }
};

struct Lap {
  static constexpr const char* kName = "LAP";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kLap;

  CommId local_comm_id;
  CommId remote_comm_id;
  Qpn remote_qpn;
  std::uint8_t remote_cm_response_timeout = 0;
  LapPath alternate;
  Octets<168> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Lap::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Lap::remote_comm_id, at(4), 32);
    t.reserved(at(8), 32);
    t.field("remote_qpn", &Lap::remote_qpn, at(12), 24);
    t.field("remote_cm_response_timeout", &Lap::remote_cm_response_timeout, at(15), 5);
    t.reserved(at(15, 5), 3);
    t.reserved(at(16), 32);
    t.group("alternate_", &Lap::alternate, at(20));
    t.field("private_data", &Lap::private_data, at(64), 168 * 8);
  }
};

struct Apr {
  static constexpr const char* kName = "APR";
  static constexpr std::size_t kSize = kCmBodySize;
  static constexpr CmAttribute kAttribute = CmAttribute::kApr;

  CommId local_comm_id;
  CommId remote_comm_id;
  std::uint8_t additional_info_length = 0;
  AprStatus status{};
  Octets<72> additional_info{};
  Octets<148> private_data{};

  static constexpr void layout(auto& t) {
    t.field("local_comm_id", &Apr::local_comm_id, at(0), 32);
    t.field("remote_comm_id", &Apr::remote_comm_id, at(4), 32);
    t.field("additional_info_length", &Apr::additional_info_length, at(8), 8);
    t.field("status", &Apr::status, at(9), 8);
    t.reserved(at(10), 16);
    t.field("additional_info", &Apr::additional_info, at(12), 72 * 8);
    t.field("private_data", &Apr::private_data, at(84), 148 * 8);
  }
};

}  // namespace fpgacm::mad
