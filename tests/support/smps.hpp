// What a subnet manager and its tools send to a port, as frames.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "mad/frame.hpp"
#include "mad/smp.hpp"

namespace fpgacm::test {

using FrameBytes = std::vector<std::uint8_t>;

inline FrameBytes infiniband_frame(const mad::Packet& packet) {
  FrameBytes bytes(mad::kMaxFrameSize);
  const auto frame = mad::encode_frame({}, packet, bytes);
  if (!frame) std::abort();
  bytes.resize(frame->size());
  return bytes;
}

/// By default, a Get that ends a directed route of two hops.
struct Smp {
  explicit Smp(mad::SmpAttribute attribute, std::uint64_t m_key = 0) {
    header.attribute_id = static_cast<std::uint16_t>(attribute);
    route.m_key = m_key;
  }

  static Smp set(mad::SmpAttribute attribute, Bytes bytes, std::uint64_t m_key = 0) {
    Smp smp{attribute, m_key};
    smp.header.method = mad::Method::kSet;
    std::copy(bytes.begin(), bytes.end(), smp.data.begin());
    return smp;
  }

  static Smp set(const mad::PortInfo& info, std::uint64_t m_key = 0) {
    mad::Octets<mad::kSmpDataSize> bytes{};
    if (!mad::encode_at(info, bytes)) std::abort();
    return set(mad::SmpAttribute::kPortInfo, bytes, m_key);
  }

  [[nodiscard]] mad::Mad bytes() const {
    mad::Mad smp{};
    if (!mad::encode_at(header, smp) || !mad::encode_at(route, smp, mad::Header::kSize)) {
      std::abort();
    }
    std::copy(data.begin(), data.end(), smp.begin() + mad::kSmpDataOffset);
    return smp;
  }

  /// It borrows `payload`.
  [[nodiscard]] mad::Packet packet(Bytes payload) const {
    return {.path = {.local_lid = slid, .remote_lid = dlid},
            .bth = {.opcode = mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly)},
            .payload = payload,
            .virtual_lane = mad::kSubnetLane};
  }

  [[nodiscard]] FrameBytes frame() const { return infiniband_frame(packet(bytes())); }

  mad::Header header{.mgmt_class = mad::MadClass::kSubnetDirected,
                     .class_version = mad::kSmpVersion,
                     .method = mad::Method::kGet,
                     .class_specific = 0x0202,
                     .tid = 0x1234};
  mad::SmpHeader route{.route_slid = mad::kPermissiveLid, .route_dlid = mad::kPermissiveLid};
  mad::Octets<mad::kSmpDataSize> data{};
  Lid slid = mad::kPermissiveLid;
  Lid dlid = mad::kPermissiveLid;
};

/// A Set of PortInfo that moves a port to `state`, with this LID and the manager at LID 1.
inline mad::PortInfo port_set_to(mad::LinkState state, Lid lid) {
  return {.gid_prefix = Gid::kLinkLocalPrefix,
          .lid = lid,
          .sm_lid = Lid{1},
          .state = state,
          .neighbour_mtu = Mtu::k2048};
}

}  // namespace fpgacm::test
