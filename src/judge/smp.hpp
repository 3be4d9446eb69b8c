// A subnet management packet with its addresses, and its parts in words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "mad/packet.hpp"
#include "mad/smp.hpp"

namespace fpgacm::judge {

struct Smp {
  mad::Mad mad{};
  std::size_t size = mad::kMadSize;  ///< As it was sent. What it lacks is zeros.
  Lid slid = mad::kPermissiveLid;
  Lid dlid = mad::kPermissiveLid;
  std::uint8_t lane = mad::kSubnetLane;
  Qpn destination_qp = mad::kSubnetQp;
  std::uint64_t frame = 0;  ///< For findings to cite.

  [[nodiscard]] mad::Header header() const { return mad::header_of(mad); }
  [[nodiscard]] mad::SmpHeader ends() const {
    return mad::decode_at<mad::SmpHeader>(mad, mad::Header::kSize);
  }
  [[nodiscard]] bool is_directed() const {
    return header().mgmt_class == mad::MadClass::kSubnetDirected;
  }
  [[nodiscard]] bool is_returning() const {
    return is_directed() && (header().status & mad::kStatusReturning) != 0;
  }
  [[nodiscard]] bool is_set() const { return header().method == mad::Method::kSet; }
  /// Without the direction bit.
  [[nodiscard]] std::uint16_t status() const {
    return static_cast<std::uint16_t>(header().status ^
                                      (is_returning() ? mad::kStatusReturning : 0));
  }
  [[nodiscard]] mad::SmpAttribute attribute() const {
    return mad::SmpAttribute{header().attribute_id};
  }
  [[nodiscard]] Bytes data() const {
    return Bytes{mad}.subspan(mad::kSmpDataOffset, mad::kSmpDataSize);
  }
  /// As its sender sees it. It borrows the MAD.
  [[nodiscard]] mad::Packet packet() const;
};

/// Meant as one, though its size, lane or QP may be wrong.
bool is_smp(const mad::Packet& packet);
/// Of a packet that `is_smp`, as its receiver sees it.
Smp smp_of(const mad::Packet& packet, std::uint64_t frame = 0);

/// "0,1,5", as the stock tools write a route.
std::string initial_path_of(const Smp& smp);
std::string return_path_of(const Smp& smp);
/// "PortInfo", or "attribute 0xff90".
std::string attribute_name(const Smp& smp);
/// "Get(PortInfo)".
std::string request_name(const Smp& request);
std::string name_of(mad::LinkState state);

}  // namespace fpgacm::judge
