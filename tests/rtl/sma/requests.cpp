#include "rtl/sma/requests.hpp"

#include "mad/performance.hpp"
#include "support/smps.hpp"

namespace fpgacm::board {
namespace {

using mad::SmpAttribute;

// One of `values`, with one bit in it wrong now and then.
template <class T>
T near(Dice& dice, std::initializer_list<std::uint64_t> values, unsigned bits = 8 * sizeof(T)) {
  const std::uint64_t error = dice.chance(3) ? std::uint64_t{1} << dice.below(bits) : 0;
  return static_cast<T>(dice.one_of(values) ^ error);
}

Lid own_lid(Dice& dice, const mad::PortInfo& now) {
  return Lid{near<std::uint16_t>(dice, {now.lid.value ^ dice.below(1U << now.lmc)})};
}

mad::PortInfo wanted_port(Dice& dice, const mad::PortInfo& now) {
  using Byte = std::uint8_t;
  // All that is not chosen here is at random, whether it can be written or not.
  auto wanted = mad::decode_at<mad::PortInfo>(dice.bytes(mad::kSmpDataSize));
  const auto next = static_cast<unsigned>(now.state) + 1;
  wanted.m_key = dice.one_of<std::uint64_t>({0, now.m_key, wanted.m_key, 1ULL << dice.below(64)});
  wanted.m_key_lease = near<std::uint16_t>(dice, {0, 1, 2, 3});
  wanted.lid.value = near<std::uint16_t>(dice, {now.lid.value, wanted.lid.value % 0xd000U});
  wanted.sm_lid.value = near<std::uint16_t>(dice, {now.sm_lid.value, dice.below(0xd000)});
  if (dice.chance(6)) (dice.chance(50) ? wanted.lid : wanted.sm_lid) = {};
  wanted.state =
      near<mad::LinkState>(dice, {0, 0, std::min(next, 4U), std::min(next, 4U), dice.below(6)}, 4);
  wanted.physical_state = near<mad::PhysicalState>(dice, {dice.chance(5) ? 2U : 0U}, 4);
  wanted.link_down_default = near<mad::PhysicalState>(dice, {0, 1, 2}, 4);
  wanted.width_enabled = near<Byte>(dice, {0, 1, now.width_active, now.width_supported, 0xff});
  wanted.speed_enabled = near<Byte>(dice, {0, dice.below(8), 0xf}, 4);
  wanted.extended_speed_enabled = near<Byte>(dice, {0, dice.below(8), 30, 31}, 5);
  wanted.neighbour_mtu = near<Mtu>(dice, {1, 3, static_cast<unsigned>(now.mtu_supported)}, 4);
  wanted.lanes_operational = near<Byte>(dice, {0, 1}, 4);
  for (auto* count : {&wanted.m_key_violations, &wanted.pkey_violations, &wanted.qkey_violations})
    *count = near<std::uint16_t>(dice, {0, *count, *count});
  return wanted;
}

void fill_table(Dice& dice, SmpAttribute attribute, MutableBytes data) {
  if (attribute == SmpAttribute::kSlToVlTable) {
    for (std::uint8_t& lanes : data.first(8)) lanes = dice.chance(80) ? 0 : lanes;
  } else if (attribute == SmpAttribute::kPKeyTable) {
    for (unsigned entry = 0; entry < mad::kPKeysPerBlock; ++entry) {
      if (dice.chance(30)) continue;
      mad::write_narrow(data.data(), 16 * entry, 16, dice.one_of({0U, 0x8000U, 0x7fffU, 0xffffU}));
    }
  }
}

void choose_route(Dice& dice, const mad::PortInfo& now, test::Smp& smp) {
  const unsigned hops = dice.one_of({1U, 2U, dice.below(64), dice.below(70) % 67, 0U, 63U});
  const bool ends_by_lid = dice.chance(20);
  smp.header.class_specific =
      near<std::uint16_t>(dice, {(hops + (ends_by_lid ? 1 : 0)) << 8U | hops});
  smp.route.route_dlid =
      ends_by_lid ? own_lid(dice, now) : Lid{near<std::uint16_t>(dice, {0xffff})};
  smp.header.mgmt_class = near<mad::MadClass>(dice, {0x81, 0x81, 0x01});
  smp.header.status = dice.chance(5) ? static_cast<std::uint16_t>(dice.random.next()) : 0;
  smp.dlid = dice.chance(30) ? own_lid(dice, now) : Lid{near<std::uint16_t>(dice, {0xffff})};
  smp.slid.value = static_cast<std::uint16_t>(dice.one_of({0xffffU, dice.below(0x10000)}));
}

void choose_header(Dice& dice, mad::Header& header) {
  header.base_version = near<std::uint8_t>(dice, {1});
  header.class_version = near<std::uint8_t>(dice, {1});
  header.method = near<mad::Method>(dice, {1, 2, dice.chance(15) ? dice.below(9) : 2});
  header.tid = dice.random.next() * 0x1'0000'0001ULL;
}

// The bits of the headers that an agent must not heed are at random.
Buffer frame_of(Dice& dice, mad::Packet packet) {
  constexpr mad::Octets<28> kUnheeded{0x0f, 0x0c, 0, 0,    0xf8, 0, 0,   0,    0,
                                      0xcf, 0,    0, 0xff, 0,    0, 0,   0xff, 0xff,
                                      0xff, 0xff, 0, 0,    0,    0, 0xff};
  packet.path.sl = static_cast<std::uint8_t>(dice.below(16));
  packet.deth.source_qp.value = dice.below(1U << 24U);
  if (dice.chance(2)) packet.virtual_lane = static_cast<std::uint8_t>(dice.below(16));
  if (packet.virtual_lane == mad::kSubnetLane)
    packet.bth.destination_qp.value =
        near<std::uint32_t>(dice, {packet.bth.destination_qp.value}, 24);
  Buffer frame = without_vcrc(test::infiniband_frame(packet));
  const std::size_t covered = frame.size() - mad::kIcrcSize;
  for (std::size_t at = 0; at < std::min(covered, kUnheeded.size()); ++at)
    frame[at] ^= static_cast<std::uint8_t>(dice.random.next() & kUnheeded[at]);
  const std::uint32_t icrc = mad::icrc(mad::Link::kInfiniBand, Bytes{frame}.first(covered));
  for (unsigned i = 0; i < mad::kIcrcSize; ++i)
    frame[covered + i] = static_cast<std::uint8_t>(icrc >> 8 * i);
  return frame;
}

}  // namespace

Buffer without_vcrc(Bytes frame) {
  if (frame.empty()) return {};
  return {frame.begin(), frame.end() - mad::kVcrcSize};
}

mad::Mad counters_query(std::uint16_t attribute) {
  mad::Mad query{};
  EXPECT_TRUE(mad::encode_at(mad::Header{.mgmt_class = mad::kPerformanceClass,
                                         .class_version = mad::kPerformanceVersion,
                                         .method = mad::Method::kGet,
                                         .attribute_id = attribute},
                             query));
  return query;
}

Buffer random_smp(Dice& dice, const ref::PortSettings& port) {
  const auto attribute = near<SmpAttribute>(
      dice,
      {0x15, 0x15, 0x15, 0x15, 0x16, 0x17, dice.one_of({0x10U, 0x11U, 0x14U}), dice.below(32)});
  test::Smp smp{attribute, near<std::uint64_t>(dice, {port.info.m_key})};
  if (dice.chance(20)) smp.route.m_key ^= std::uint64_t{1} << dice.below(64);
  choose_header(dice, smp.header);
  choose_route(dice, port.info, smp);
  smp.header.attribute_modifier =
      dice.chance(25) ? dice.one_of({1U, 2U, 1U << 31U, 1U << dice.below(32)}) : 0;

  Buffer bytes = dice.bytes(dice.chance(3) ? dice.one_of({0U, 252U, 255U, 260U, 768U, 768U}) : 256);
  Buffer whole = dice.bytes(mad::kMadSize);
  const MutableBytes data = MutableBytes{whole}.subspan(mad::kSmpDataOffset, mad::kSmpDataSize);
  EXPECT_TRUE(mad::encode_at(smp.header, whole));
  EXPECT_TRUE(mad::encode_at(smp.route, whole, mad::Header::kSize));
  if (attribute == SmpAttribute::kPortInfo) {
    EXPECT_TRUE(mad::encode_at(wanted_port(dice, port.info), data));
  }
  fill_table(dice, attribute, data);
  if (dice.chance(20)) whole[dice.below(128)] ^= static_cast<std::uint8_t>(1U << dice.below(8));
  std::copy_n(whole.begin(), std::min(whole.size(), bytes.size()), bytes.begin());
  if (bytes.size() == 768) {  // A count of 9 bits would see a sound frame at its end.
    const Buffer inner = without_vcrc(smp.frame());
    std::copy_backward(inner.begin(), inner.end() - mad::kIcrcSize, bytes.end());
  }

  mad::Packet packet = smp.packet(bytes);
  packet.path.pkey.value = static_cast<std::uint16_t>(dice.random.next());
  packet.deth.qkey.value = dice.random.next();
  packet.bth.opcode = near<std::uint8_t>(dice, {packet.bth.opcode});
  return frame_of(dice, packet);
}

Buffer random_general_mad(Dice& dice, const ref::PortSettings& port) {
  mad::Header header{
      .mgmt_class = near<mad::MadClass>(dice, {4, 4, 4, 4, dice.below(12)}),
      .status = static_cast<std::uint16_t>(dice.random.next()),
      .attribute_id = near<std::uint16_t>(dice, {1, 0x12, 0x12, 0x1d, dice.below(32)}),
      .attribute_modifier = dice.random.next()};
  choose_header(dice, header);
  Buffer bytes = dice.bytes(dice.chance(2) ? 254 : mad::kMadSize);
  EXPECT_TRUE(mad::encode_at(header, bytes));
  bytes[mad::kPerformanceDataOffset + 1] = near<std::uint8_t>(dice, {0, 1, 1, dice.below(4)});
  const PKey entry = port.pkeys[dice.chance(50) ? 0 : dice.below(mad::kPKeysPerBlock)];

  mad::Datagram datagram{.path = {.local_lid = Lid{static_cast<std::uint16_t>(dice.random.next())},
                                  .remote_lid = own_lid(dice, port.info),
                                  .pkey = PKey{near<std::uint16_t>(
                                      dice, {entry.value, entry.value ^ 0x8000U, 0xffff})}}};
  datagram.qkey.value = near<std::uint32_t>(dice, {mad::kManagementQKey.value});
  mad::Packet packet = mad::packet_of(datagram);
  packet.payload = bytes;
  return frame_of(dice, packet);
}

}  // namespace fpgacm::board
