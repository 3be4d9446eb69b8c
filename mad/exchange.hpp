// Our own UDP exchange, for devices with no CM: one layout for every datagram.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/reject.hpp>

#include "mad/field.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::mad {

inline constexpr std::uint16_t kExchangePort = 18516;
inline constexpr std::uint32_t kExchangeMagic = 0x4650'4758;  // "FPGX"
inline constexpr std::uint8_t kExchangeVersion = 1;
/// The exchange carries no ACK timeout, so each side uses this: 537 ms.
inline constexpr std::uint8_t kExchangeAckTimeout = 17;

enum class ExchangeType : std::uint8_t {
  kOpen = 1,
  kAccept = 2,
  kRefuse = 3,
  kClose = 4,
  kClosed = 5,
  kReady = 6,  ///< A hint that the host's QP can receive.
  kInUse = 7,  ///< Send the OPEN again with this `replaces`, if it is still wanted.
};

/// The fields from `gid` on describe the sender's queue pair.
struct ExchangeMessage {
  static constexpr const char* kName = "EXCHANGE";
  static constexpr std::size_t kSize = 128;

  std::uint32_t magic = kExchangeMagic;
  std::uint8_t version = kExchangeVersion;
  ExchangeType type{};
  RejectReason reason{};
  std::uint64_t transaction_id = 0;  ///< Names the session; never zero.
  std::uint64_t replaces = 0;
  ServiceId service_id;
  Gid gid;
  QpType qp_type{};
  Qpn qpn;
  Mtu mtu{};
  Psn receive_psn;  ///< The first PSN that the sender expects to receive, as in the CM.
  Lid lid;
  PKey pkey;
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t sl = 0;
  std::uint8_t channel = 0;  ///< Tells apart one host's sessions with one service.
  Octets<64> private_data{};

  static constexpr void layout(auto& t) {
    using M = ExchangeMessage;
    t.field("magic", &M::magic, at(0), 32, Format::kHex);
    t.field("version", &M::version, at(4), 8);
    t.field("type", &M::type, at(5), 8);
    t.field("reason", &M::reason, at(6), 16);
    t.field("transaction_id", &M::transaction_id, at(8), 64, Format::kHex);
    t.field("replaces", &M::replaces, at(16), 64, Format::kHex);
    t.field("service_id", &M::service_id, at(24), 64);
    t.field("gid", &M::gid, at(32), 128);
    t.field("qp_type", &M::qp_type, at(48), 8);
    t.field("qpn", &M::qpn, at(49), 24);
    t.field("mtu", &M::mtu, at(52), 8);
    t.field("receive_psn", &M::receive_psn, at(53), 24);
    t.field("lid", &M::lid, at(56), 16);
    t.field("pkey", &M::pkey, at(58), 16);
    t.field("responder_resources", &M::responder_resources, at(60), 8);
    t.field("initiator_depth", &M::initiator_depth, at(61), 8);
    t.reserved(at(62), 4);
    t.field("sl", &M::sl, at(62, 4), 4);
    t.field("channel", &M::channel, at(63), 8);
    t.field("private_data", &M::private_data, at(64), 64 * 8);
  }
};

/// Of any version: the first 16 bytes keep their meaning in all.
constexpr std::optional<ExchangeMessage> find_exchange_message(Bytes datagram) {
  if (datagram.size() != ExchangeMessage::kSize) return std::nullopt;
  const auto message = decode_at<ExchangeMessage>(datagram);
  if (message.magic != kExchangeMagic || message.transaction_id == 0) return std::nullopt;
  return message;
}

/// Why the queue pair that an OPEN or ACCEPT describes cannot be connected to.
constexpr std::optional<RejectReason> find_fault(const ExchangeMessage& offer) {
  if (offer.version != kExchangeVersion) return RejectReason::kUnsupportedClassVersion;
  if (offer.qp_type > QpType::kUc) return RejectReason::kInvalidTransportType;
  if (!is_data_qp(offer.qpn)) return RejectReason::kUnsupportedRequest;
  if (!is_valid(offer.mtu)) return RejectReason::kInvalidMtu;
  return std::nullopt;
}

/// What the sender of `ours` programs. The retry counts and the RNR timer are its own to choose.
constexpr QpAttributes qp_attributes(Role role, const ExchangeMessage& ours,
                                     const ExchangeMessage& theirs, const Path& path) {
  QpAttributes qp{.type = ours.qp_type,
                  .role = role,
                  .qp_num = ours.qpn,
                  .path = path,
                  .dest_qp_num = theirs.qpn,
                  .rq_psn = ours.receive_psn,
                  .sq_psn = theirs.receive_psn};
  qp.path.mtu = std::min(ours.mtu, theirs.mtu);
  if (qp.type == QpType::kUc) return qp;
  qp.max_dest_rd_atomic = std::min(ours.responder_resources, theirs.initiator_depth);
  qp.max_rd_atomic = std::min(ours.initiator_depth, theirs.responder_resources);
  qp.remote_read = qp.max_dest_rd_atomic > 0;
  qp.timeout = kExchangeAckTimeout;
  return qp;
}

}  // namespace fpgacm::mad
