// An InfiniBand port with a manager's hands on it.
#pragma once

#include <gmock/gmock.h>

#include <optional>

#include "fpga_ref/link/infiniband/port.hpp"
#include "support/smps.hpp"

namespace fpgacm::test {

inline constexpr Guid kNodeGuid{0x0002'c903'00a1'b2c2};
inline constexpr Guid kPortGuid{0x0002'c903'00a1'b2c3};
inline constexpr Lid kOwnLid{8};
inline constexpr Lid kPeerLid{3};

/// What the port sent. The packet's path is as its receiver sees it, and its payload is in `mad`.
struct Reply {
  mad::Packet packet;
  mad::Mad mad{};

  [[nodiscard]] mad::Header header() const { return mad::header_of(mad); }
  [[nodiscard]] int status() const { return header().status & ~mad::kStatusReturning; }
  [[nodiscard]] Bytes data() const { return Bytes{mad}.subspan(64, 64); }
  template <class Attribute>
  [[nodiscard]] Attribute as() const {
    return mad::decode_at<Attribute>(data());
  }
};

class PortBench : public testing::Test {
 protected:
  static std::optional<Reply> reply_in(Bytes bytes) {
    if (bytes.empty()) return std::nullopt;
    const auto frame = mad::decode_frame(mad::Link::kInfiniBand, bytes);
    if (!frame || mad::wrong_checksum(mad::Link::kInfiniBand, *frame)) std::abort();
    Reply reply{frame->packet};
    EXPECT_TRUE(mad::assign(reply.mad, std::exchange(reply.packet.payload, {})));
    return reply;
  }

  std::optional<Reply> ask(const FrameBytes& frame) {
    EXPECT_FALSE(port.read(frame));
    return reply_in(port.poll_frame(out));
  }
  std::optional<Reply> ask(const Smp& smp) { return ask(smp.frame()); }
  int set(const mad::PortInfo& wanted, std::uint64_t m_key = 0) {
    return ask(Smp::set(wanted, m_key)).value().status();
  }
  [[nodiscard]] const mad::PortInfo& info() const { return port.settings().info; }

  void bring_up() {
    ASSERT_EQ(set(port_set_to(mad::LinkState::kArmed, kOwnLid)), 0);
    ASSERT_EQ(set(port_set_to(mad::LinkState::kActive, kOwnLid)), 0);
  }

  static mad::Packet send_between(Lid from, Lid to) {
    return {.path = {.local_lid = from, .remote_lid = to},
            .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kSendOnly),
                    .destination_qp = Qpn{0x100}}};
  }
  bool passes(const mad::Packet& packet) { return port.read(infiniband_frame(packet)).has_value(); }

  ref::InfiniBandPort port{{.node_guid = kNodeGuid,
                            .port_guid = kPortGuid,
                            .description = "bench",
                            .vendor_id = 0x0002c9,
                            .mtu = Mtu::k2048,
                            .lanes = 3}};
  mad::Octets<mad::kMaxFrameSize> out{};
};

}  // namespace fpgacm::test
