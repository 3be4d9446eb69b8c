// Any series of REQs and packets into a board's registers. Only whole words of the window may reach
// the bus, only for a host that had the key, and never for a packet that is fed a second time.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "fpga_ref/control/identity.hpp"
#include "fpga_ref/control/registers.hpp"
#include "mad/cm_codec.hpp"
#include "tape.hpp"

using namespace fpgacm;

namespace {

constexpr std::uint32_t kWindowSize = 1024;
constexpr std::uint32_t kPacketSize = 256;
constexpr std::uint8_t kLongestReadShift = 9;
constexpr std::uint64_t kRightKey = 0x0102'0304'0506'0708;
constexpr Path kFromHost{.local_lid = Lid{1}, .remote_lid = Lid{2}};

struct RegisterBoard {
  void drain() {
    while (const auto event = registers.poll_event()) {
      if (event->kind != ref::EventKind::kOpened) continue;
      fuzz::require(mad::decode_at<mad::KeyRecord>(event->private_data).key == kRightKey);
    }
    if (const auto access = registers.poll_access()) touch(*access);
    while (const auto packet = registers.poll_packet()) {
      fuzz::require(std::ranges::count(packet->payload, 0xee) == 0 || mad::is_management(*packet));
      const auto datagram = mad::datagram_of(*packet);
      if (!datagram || mad::cm_attribute(datagram->mad) != mad::Rep::kAttribute) continue;
      rep = mad::decode_cm<mad::Rep>(datagram->mad);
      psn = rep.starting_psn.value;
    }
  }

  void touch(const ref::BusAccess& access) {
    const std::size_t size = access.read.size() + access.write.size();
    fuzz::require(access.address < kWindowSize && size <= kWindowSize - access.address);
    fuzz::require((access.address | size) % 4 == 0);
    std::ranges::fill(access.read, 1);
    ++accesses;
    registers.finish(tape.byte() < 250 ? std::nullopt : std::optional{access.address});
  }

  template <class Message>
  void send(const Message& message) {
    mad::Datagram datagram{.path = kFromHost};
    fuzz::require(static_cast<bool>(mad::encode_cm(message, 1, datagram.mad)));
    while (tape.byte() > 200) datagram.mad[tape.byte()] = tape.byte();
    if (ref::asks_identity(datagram)) static_cast<void>(ref::answer_identity(datagram, {}));
    registers.handle(mad::packet_of(datagram));
  }

  void send_req() {
    mad::Req req{.local_comm_id = CommId{1U + tape.byte() % 4},
                 .service_id = tape.byte() < 128 ? kControlService : kControlIpService,
                 .local_qpn = Qpn{2U + tape.byte() % 4},
                 .initiator_depth = 1,
                 .pkey = kDefaultPKey,
                 .path_mtu = Mtu::k256,
                 .primary = {.local_lid = Lid{2}, .remote_lid = Lid{1}}};
    fuzz::require(static_cast<bool>(
        mad::encode_at(mad::KeyRecord{.key = kRightKey + tape.near(0)}, req.private_data)));
    send(req);
  }

  // A sound access that ends where the window does, but for what the fuzzer changes.
  void send_access(bool is_read) {
    using enum mad::Operation;
    const std::uint32_t length =
        tape.near(std::array{4U, 260U, 512U, 600U, 0U}.at(tape.byte() % 5));
    const mad::Reth reth{std::uint64_t{seldom(0)} << 32U | tape.near(kWindowSize - length),
                         seldom(rep.local_comm_id.value), seldom(length)};
    const std::uint32_t packets = std::clamp((length + kPacketSize - 1) / kPacketSize, 1U, 4U);
    if (tape.byte() > 200) psn -= tape.byte() % 4U;
    if (is_read) return send_twice(kReadRequest, std::exchange(psn, psn + packets), reth, 0);
    for (std::uint32_t i = 0; i < packets; ++i) {
      const bool last = i + 1 == packets;
      send_twice(i == 0 ? (last ? kWriteOnly : kWriteFirst) : (last ? kWriteLast : kWriteMiddle),
                 psn++, reth, last ? length - i * kPacketSize : kPacketSize);
    }
  }

  void send_twice(mad::Operation usual, std::uint32_t at, const mad::Reth& reth,
                  std::uint32_t size) {
    const mad::Packet packet{
        .path = kFromHost,
        .bth = {.opcode = static_cast<std::uint8_t>(seldom(static_cast<unsigned>(usual))),
                .destination_qp = rep.local_qpn,
                .psn = Psn{seldom(at) & Psn::kMax}},
        .reth = reth,
        .payload = Bytes{noise}.first(seldom(size) % noise.size())};
    registers.handle(packet);
    drain();
    const unsigned before = accesses;
    registers.handle(packet);
    drain();
    fuzz::require(accesses == before);
  }

  std::uint32_t seldom(std::uint32_t usual) { return tape.byte() < 224 ? usual : tape.near(usual); }

  void step() {
    const unsigned choice = tape.byte() % 10;
    if (choice < 2 || rep.local_qpn == Qpn{}) return send_req();
    if (choice < 8) send_access(choice % 2 == 0);
    if (choice == 8) registers.tick(tape.byte() * 20U);
    if (choice == 9) send(mad::Dreq{rep.remote_comm_id, rep.local_comm_id, rep.local_qpn});
  }

  fuzz::Tape tape;
  std::array<ref::Slot, 2> slots{};
  std::array<ref::RegisterChannel, 2> channels{};
  /// No response may have a byte of it that the bus did not fill in.
  std::vector<std::uint8_t> kept = std::vector<std::uint8_t>(2U << kLongestReadShift, 0xee);
  std::vector<std::uint8_t> noise = std::vector<std::uint8_t>(1024);
  ref::Registers registers{ref::Registers::cm_config({}, 1),
                           {.window = {kWindowSize, kLongestReadShift, 2}, .key = kRightKey},
                           {slots, channels, kept.data()}};
  mad::Rep rep{};
  std::uint32_t psn = 0;
  unsigned accesses = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  RegisterBoard board{fuzz::Tape{{data, std::min<std::size_t>(size, 512)}}};
  for (; !board.tape.ended(); board.drain()) board.step();
  for (int round = 0; round < 40 && !board.registers.responder().idle(); ++round) {
    board.registers.shut_down();
    board.drain();
    board.registers.tick(120'000);
    board.drain();
  }
  fuzz::require(board.registers.responder().idle());
  return 0;
}
