// An InfiniBand port under SMPs that start valid and are then damaged. Only a well-formed Set with
// the right M_Key may change it, but for the count of violations and the end of a lease.
#include "fpga_ref/link/infiniband/port.hpp"
#include "tape.hpp"
#include "tests/support/smps.hpp"

using namespace fpgacm;
using fuzz::require;

namespace {

constexpr Lid kLid{8};

test::Smp choose_smp(fuzz::Tape& tape, const mad::PortInfo& now) {
  mad::PortInfo wanted = test::port_set_to(static_cast<mad::LinkState>(tape.byte() % 5), kLid);
  wanted.m_key = tape.byte() % 4;
  wanted.m_key_protection = tape.byte() % 4;
  wanted.m_key_lease = tape.byte() % 4;
  test::Smp smp = test::Smp::set(wanted, tape.near(static_cast<std::uint32_t>(now.m_key)));
  smp.header.attribute_id = static_cast<std::uint16_t>(tape.near(smp.header.attribute_id));
  if (tape.byte() % 2 == 1) smp.header.method = mad::Method::kGet;
  if (tape.byte() % 2 == 1) smp.header.mgmt_class = mad::MadClass::kSubnet;
  smp.dlid.value = static_cast<std::uint16_t>(tape.near(smp.dlid.value));
  return smp;
}

// Read from the bytes by their offsets, so that it shares no mistake with the port.
bool may_change_port(const mad::Packet& packet, std::uint64_t m_key) {
  const Bytes smp = packet.payload;
  if (smp.size() != 256 || packet.virtual_lane != 15 || packet.bth.opcode != 0x64 ||
      packet.bth.destination_qp != Qpn{0}) {
    return false;
  }
  const bool ends_route =
      smp[4] < 0x80 && smp[7] < 64 && (smp[6] == smp[7] || smp[6] == smp[7] + 1);
  const bool arrived = smp[1] == 0x01 || (smp[1] == 0x81 && ends_route);
  const bool is_set = smp[0] == 1 && smp[2] == 1 && smp[3] == 2;
  return arrived && is_set && (m_key == 0 || mad::read_bits(smp.data(), 24 * 8, 64) == m_key);
}

// Empty if there was no answer. It must be a sound frame, and the only one.
std::optional<unsigned> drain(ref::InfiniBandPort& port) {
  mad::Octets<mad::kMaxFrameSize> out;
  const Bytes bytes = port.poll_frame(out);
  if (bytes.empty()) return std::nullopt;
  const auto frame = mad::decode_frame(mad::Link::kInfiniBand, bytes);
  require(frame && !mad::wrong_checksum(mad::Link::kInfiniBand, *frame));
  const auto header = mad::decode_at<mad::Header>(frame->packet.payload);
  require(mad::is_response(header.method) && port.poll_frame(out).empty());
  return header.status & 0x7fffU;
}

void send_smp(ref::InfiniBandPort& port, fuzz::Tape& tape) {
  ref::PortSettings before = port.settings();
  const test::Smp smp = choose_smp(tape, before.info);
  mad::Mad bytes = smp.bytes();
  for (int edits = tape.byte() % 4; edits > 0; --edits) {
    const std::uint8_t place = tape.byte();
    bytes[place] = tape.byte();
  }
  mad::Packet packet = smp.packet(Bytes{bytes}.first(std::min(tape.near(256), 256U)));
  packet.virtual_lane = tape.near(15) % 16;
  if (packet.virtual_lane == 15) packet.bth.destination_qp.value = tape.near(0) % 4;
  packet.bth.opcode = static_cast<std::uint8_t>(tape.near(packet.bth.opcode));
  test::FrameBytes frame = test::infiniband_frame(packet);
  const bool damaged = tape.byte() == 0xff;
  if (damaged) frame[tape.byte() % frame.size()] ^= 1U;

  require(!port.read(frame));
  const std::optional<unsigned> status = drain(port);
  if (!damaged && may_change_port(packet, before.info.m_key) && status == 0U) return;
  if (!status && port.settings().info.m_key_violations != before.info.m_key_violations) {
    require(before.info.m_key != 0);
    ++before.info.m_key_violations;
  }
  require(port.settings() == before);
}

void let_time_pass(ref::InfiniBandPort& port, ref::Ticks elapsed) {
  ref::PortSettings before = port.settings();
  const bool lease_may_end = elapsed >= port.ticks_until_due();
  port.tick(elapsed);
  if (lease_may_end && port.settings().info.m_key_protection == 0) before.info.m_key_protection = 0;
  require(port.settings() == before);
}

// Any MAD on QP 1, which is where the counters are read.
void send_general(ref::InfiniBandPort& port, fuzz::Tape& tape) {
  mad::Datagram datagram{.path = {.local_lid = Lid{1}, .remote_lid = kLid},
                         .mad = {1, 4, 1, static_cast<std::uint8_t>(tape.near(2))}};
  datagram.mad[17] = static_cast<std::uint8_t>(tape.near(0x12));
  const std::uint8_t place = tape.byte();
  datagram.mad[place] = tape.byte();
  port.read(test::infiniband_frame(mad::packet_of(datagram)));
  drain(port);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ref::InfiniBandPort port{{.node_guid = Guid{1}, .port_guid = Guid{2}, .lanes = 3}};
  for (fuzz::Tape tape{{data, size}}; !tape.ended();) {
    const std::uint8_t choice = tape.byte() % 8;
    if (choice == 7) {
      let_time_pass(port, tape.near(1000));
    } else if (choice == 6) {
      send_general(port, tape);
    } else {
      send_smp(port, tape);
    }
  }
  return 0;
}
