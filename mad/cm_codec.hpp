// CM messages in and out of whole MADs, and the forms of a REJ's additional information.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "mad/cm_messages.hpp"
#include "mad/header.hpp"

namespace fpgacm::mad {

/// True for the only kind of CM MAD that we act on: version 2, method Send.
constexpr bool is_cm_message(const Header& header) {
  return header.base_version == kBaseVersion && header.mgmt_class == MadClass::kCm &&
         header.class_version == kClassVersion && header.method == Method::kSend;
}

constexpr CmAttribute cm_attribute(const Header& header) {
  return static_cast<CmAttribute>(header.attribute_id);
}

constexpr CmAttribute cm_attribute(const Mad& mad) { return cm_attribute(header_of(mad)); }

template <class Message>
constexpr Message decode_cm(const Mad& mad) {
  return decode_at<Message>(mad, Header::kSize);
}

constexpr void encode_cm_header(CmAttribute attribute, std::uint64_t tid, Mad& mad) {
  const Header header{.mgmt_class = MadClass::kCm,
                      .method = Method::kSend,
                      .tid = tid,
                      .attribute_id = static_cast<std::uint16_t>(attribute)};
  static_cast<void>(encode_at(header, mad));  // Each member is as wide as its field.
}

template <class Message>
constexpr Encoded encode_cm(const Message& message, std::uint64_t tid, Mad& mad) {
  encode_cm_header(Message::kAttribute, tid, mad);
  return encode_at(message, mad, Header::kSize);
}

constexpr Bytes ari_of(const Rej& rej) {
  return Bytes{rej.ari}.first(std::min<std::size_t>(rej.ari_length, rej.ari.size()));
}

/// For reason 4: a peer that never learnt our ID finds the connection by our CA GUID.
constexpr void set_ari(Rej& rej, Guid ca_guid) {
  rej.ari_length = 8;
  for (std::size_t i = 8; i-- > 0; ca_guid.value >>= 8U)
    rej.ari[i] = static_cast<std::uint8_t>(ca_guid.value);
}

/// For reasons 12, 18 and 25.
constexpr void set_ari(Rej& rej, const Gid& gid) {
  rej.ari_length = 16;
  std::copy(gid.bytes.begin(), gid.bytes.end(), rej.ari.begin());
}

/// For reason 26: the largest MTU that the rejecting side takes.
constexpr void set_ari(Rej& rej, Mtu mtu) {
  rej.ari_length = 1;
  rej.ari[0] = static_cast<std::uint8_t>(static_cast<unsigned>(mtu) << 4U);
}

constexpr std::optional<Guid> ari_guid(const Rej& rej) {
  if (rej.ari_length < 8) return std::nullopt;
  Guid guid;
  for (std::size_t i = 0; i < 8; ++i) guid.value = guid.value << 8U | rej.ari[i];
  return guid;
}

constexpr std::optional<Gid> ari_gid(const Rej& rej) {
  if (rej.ari_length < 16) return std::nullopt;
  Gid gid;
  std::copy_n(rej.ari.begin(), gid.bytes.size(), gid.bytes.begin());
  return gid;
}

constexpr std::optional<Mtu> ari_mtu(const Rej& rej) {
  const auto mtu = static_cast<Mtu>(read_bits(rej.ari.data(), 0, 4));
  if (rej.ari_length < 1 || !is_valid(mtu)) return std::nullopt;
  return mtu;
}

/// For reason 24.
constexpr std::optional<ClassPortInfo> ari_class_port_info(const Rej& rej) {
  if (rej.ari_length < ClassPortInfo::kSize) return std::nullopt;
  return decode<ClassPortInfo>(rej.ari);
}

}  // namespace fpgacm::mad
