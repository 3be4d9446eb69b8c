// Series of damaged ARP, neighbour discovery and ping frames, for an Ethernet port.
#include <vector>

#include "fpga_ref/link/ethernet/port.hpp"
#include "tape.hpp"

using namespace fpgacm;
using fuzz::require;

namespace {

using Frame = std::vector<std::uint8_t>;

constexpr mad::Mac kBoardMac{0x0200'0000'0002};
constexpr mad::Mac kHostMac{0x0200'0000'0001};

Gid address(bool ipv4, std::uint32_t host) {
  return ipv4 ? Gid::from_ipv4(0xc000'0200 + host) : Gid::from(0x2001'0db8'0000'0000, Guid{host});
}

void damage(Frame& bytes, fuzz::Tape& tape) {
  bytes.resize(tape.near(static_cast<std::uint32_t>(bytes.size())) % 2048);
  for (unsigned left = tape.byte() % 4; left > 0 && !bytes.empty(); --left) {
    const std::size_t place = tape.byte() % bytes.size();
    bytes[place] = tape.byte();
  }
}

// Damage under a right checksum, which the fuzzer would seldom find by itself.
Bytes damage_icmp(Bytes packet, MutableBytes out, fuzz::Tape& tape) {
  auto icmp = mad::decode_icmp(packet);
  if (!icmp) return packet;
  Frame body{icmp->body.begin(), icmp->body.end()};
  damage(body, tape);
  icmp->body = body;
  icmp->code = static_cast<std::uint8_t>(tape.near(0));
  return mad::encode_icmp(*icmp, out);
}

Frame make_frame(const ref::EthernetConfig& board, fuzz::Tape& tape) {
  const Frame echo(tape.byte());
  const ref::Remark remark{
      .kind = static_cast<ref::Remark::Kind>(tape.byte() % 3),
      .to_mac = kBoardMac,
      .from = tape.near(0) == 1 ? Gid{} : address(board.ip.is_ipv4(), tape.near(1)),
      .to = board.ip,
      .echo = echo};
  const mad::Envelope envelope{kBoardMac, kHostMac, ref::ether_type_of(remark), board.vlan};
  Frame frame(ref::kMaxEthernetFrame);
  const MutableBytes room = MutableBytes{frame}.subspan(envelope.size());
  const auto ping =
      board.ip.is_ipv4() ? mad::IcmpType::kEchoRequest4 : mad::IcmpType::kEchoRequest6;
  Bytes payload =
      remark.kind == ref::Remark::Kind::kEcho
          ? mad::encode_icmp(
                {.source = remark.from, .destination = remark.to, .type = ping, .body = echo}, room)
          : ref::encode_remark(remark, kHostMac, room);
  payload = damage_icmp(payload, room, tape);
  frame.resize(mad::seal_ethernet(envelope, payload.size(), frame).size());
  damage(frame, tape);
  return {frame.begin(), frame.end()};  // No spare capacity, so that ASan sees a read past the end.
}

void require_sound(Bytes said, const ref::EthernetConfig& board) {
  const auto frame = mad::decode_ethernet(said);
  require(frame && said.size() >= mad::kShortestEthernetFrame);
  require(frame->envelope.source == kBoardMac && frame->envelope.vlan == board.vlan);
  require(frame->envelope.type == mad::EtherType::kArp ||
          static_cast<bool>(mad::decode_icmp(frame->payload)));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::Tape tape{{data, size}};
  const std::uint8_t form = tape.byte();
  const bool ipv4 = (form & 1U) != 0;
  const ref::EthernetConfig board{
      .mac = kBoardMac, .ip = address(ipv4, 2), .vlan = static_cast<std::uint16_t>(form & 2U)};
  ref::EthernetPort port{board};
  port.read({data, size});
  Frame out(ref::kMaxEthernetFrame);
  while (!tape.ended()) {
    const Frame frame = make_frame(board, tape);
    port.read(frame);
    port.tick(tape.near(1));
    const Path path{.local_gid = board.ip, .remote_gid = address(ipv4, tape.near(1))};
    const auto sent = mad::decode_ethernet(port.write({.path = path}, out));
    require(!sent || mad::is_unicast(sent->envelope.destination));
    // At most an answer and a question.
    for (int left = 2; port.ticks_until_due() == 0; --left) {
      require(left > 0);
      Frame room(tape.near(100) % 4096);
      if (const Bytes said = port.poll_frame(room); !said.empty()) require_sound(said, board);
    }
  }
  return 0;
}
