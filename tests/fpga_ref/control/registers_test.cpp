// The registers with a scripted host, and a bus that logs each access.
#include "fpga_ref/control/registers.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <set>
#include <string>

#include "fpga_ref/data/rules.hpp"
#include "mad/ip_cm.hpp"
#include "tests/fpga_ref/bench.hpp"

namespace fpgacm::ref {
namespace {

using mad::Operation;

constexpr std::uint64_t kKey = 0x1122'3344'5566'7788;
constexpr std::uint32_t kMtu = 256;
constexpr std::uint64_t kSize = 0x2000;
constexpr Ticks kLinger = 4295;

class BoardRegisters : public testing::Test {
 protected:
  BoardRegisters() { start(); }

  void start(std::optional<std::uint64_t> key = {}) {
    const Config cm = Registers::cm_config({.ca_guid = kDeviceGuid, .seed = 1}, 4);
    const RegisterConfig config{.window = {kSize, 10, 2}, .key = key};
    ASSERT_STREQ(Registers::find_fault(cm, config, slots.size()), nullptr);
    registers.emplace(cm, config, Registers::Storage{slots, channels, kept.data()});
  }

  /// What the bus saw and what was sent. Each access of a READ gives other bytes.
  std::string out() {
    std::string line;
    const auto note = [&](const std::string& words) { line += (line.empty() ? "" : ", ") + words; };
    while (registers->poll_event()) {
    }
    if (const auto access = registers->poll_access()) {
      note(fmt::format("{} {}@{:#x}", access->read.empty() ? "write" : "read",
                       access->read.size() + access->write.size(), access->address));
      ++accesses;
      for (std::size_t i = 0; i < access->read.size(); ++i)
        access->read[i] = static_cast<std::uint8_t>(accesses * 16 + i / kMtu);
      registers->finish(bus_error);
    }
    while (const auto packet = registers->poll_packet()) note(words_for(*packet));
    return line;
  }

  std::string words_for(const mad::Packet& packet) {
    if (const auto datagram = mad::datagram_of(packet)) {
      sent = datagram->mad;
      if (mad::cm_attribute(sent) == mad::CmAttribute::kRej)
        return fmt::format("REJ {}", static_cast<int>(mad::decode_cm<mad::Rej>(sent).reason));
      if (mad::cm_attribute(sent) == mad::CmAttribute::kRep) return "REP";
      return mad::cm_attribute(sent) == mad::CmAttribute::kDreq ? "DREQ" : "DREP";
    }
    const std::uint32_t psn = distance(rep.starting_psn, packet.bth.psn);
    const Operation operation = mad::operation_of(packet.bth.opcode);
    if (operation == Operation::kAcknowledge) {
      if (packet.aeth.syndrome < 0x20) return fmt::format("ACK {}", psn);
      return fmt::format("NAK {:#x} {}", packet.aeth.syndrome, psn);
    }
    constexpr std::array kPlaces{"first", "middle", "last", "only"};
    const auto place = static_cast<std::size_t>(operation) - 0x0d;
    return fmt::format("{} {} {}x{:x}", kPlaces.at(place), psn, packet.payload.size(),
                       packet.payload.empty() ? 0 : packet.payload[0]);
  }

  template <class Message>
  std::string in(const Message& message) {
    return registers->handle(mad::packet_of(datagram_with(message))) ? out() : "not ours";
  }
  std::string in(const mad::Packet& packet) {
    return registers->handle(packet) ? out() : "not ours";
  }
  std::string wait(Ticks ticks) {
    registers->tick(ticks);
    return out();
  }

  static mad::Req req(std::uint32_t host, std::optional<std::uint64_t> key = {}) {
    mad::Req made = req_from(host);
    made.service_id = kControlService;
    made.path_mtu = Mtu::k256;
    made.initiator_depth = 16;
    if (key) {
      EXPECT_TRUE(mad::encode_at(mad::KeyRecord{.key = *key}, made.private_data));
    }
    return made;
  }
  void connect(const mad::Req& request = req(1)) {
    ASSERT_EQ(in(request), "REP");
    rep = mad::decode_cm<mad::Rep>(sent);
    window = mad::decode_at<mad::BufferRecord>(rep.private_data);
    ASSERT_EQ(in(answer<mad::Rtu>(rep)), "");
  }

  [[nodiscard]] mad::Packet request(Operation operation, std::uint32_t psn, std::size_t payload,
                                    std::uint64_t address = 0, std::uint32_t length = 0) const {
    return {.path = kArrival,
            .bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                    .destination_qp = rep.local_qpn,
                    .psn = plus(rep.starting_psn, psn)},
            .reth = {address, window.rkey, length},
            .payload = Bytes{noise}.first(payload)};
  }
  std::string read(std::uint32_t psn, std::uint64_t address, std::uint32_t length) {
    return in(request(Operation::kReadRequest, psn, 0, address, length));
  }
  std::string write(std::uint32_t psn, std::uint64_t address, std::uint32_t length) {
    return in(request(Operation::kWriteOnly, psn, length, address, length));
  }
  [[nodiscard]] mad::Identity identity() const {
    mad::Identity told;
    registers->describe(told);
    return told;
  }

  std::array<Slot, 2> slots;
  std::array<RegisterChannel, 2> channels;
  std::array<std::uint8_t, 2048> kept{};
  std::array<std::uint8_t, 512> noise{};
  std::optional<Registers> registers;
  std::optional<std::uint64_t> bus_error;
  std::size_t accesses = 0;
  mad::Mad sent{};
  mad::Rep rep;
  mad::BufferRecord window;
};

TEST_F(BoardRegisters, TheRepGivesTheWindowAndANewRKeyEachTime) {
  std::set<std::uint32_t> rkeys;
  for (int i = 0; i < 5; ++i) {
    connect();
    rkeys.insert(window.rkey);
    EXPECT_EQ(in(answer<mad::Dreq>(rep)), "DREP");
  }
  EXPECT_EQ(rkeys.size(), 5U);
  EXPECT_EQ(rep.local_qpn, Qpn{0x104});
  EXPECT_EQ(rep.responder_resources, 1);
  EXPECT_THAT(Bytes{rep.private_data}.first(24),
              testing::ElementsAre(0, 0, 'F', 'R', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                   0, 0, 0x20, 0));
  EXPECT_THAT(Bytes{rep.private_data}.subspan(28, 4), testing::ElementsAre(10, 2, 0, 0));
}

TEST_F(BoardRegisters, LeavesWhatIsNotItsOwnToTheDevice) {
  connect();
  EXPECT_EQ(in(req_from(1)), "not ours");  // Though it has the same ID and QPN.
  mad::Dreq other = answer<mad::Dreq>(rep);
  ++other.remote_comm_id.value;
  EXPECT_EQ(in(other), "not ours");
  EXPECT_EQ(write(0, 0, 4), "write 4@0x0, ACK 0");
}

TEST_F(BoardRegisters, AWriteThatIsResentFromItsMiddleTakesEffectOnce) {
  connect();
  const mad::Packet first = request(Operation::kWriteFirst, 0, kMtu, 0x100, 520);
  const mad::Packet middle = request(Operation::kWriteMiddle, 1, kMtu);
  const mad::Packet last = request(Operation::kWriteLast, 2, 8);
  EXPECT_EQ(in(first), "write 256@0x100");
  EXPECT_EQ(in(last), "NAK 0x60 1");
  EXPECT_EQ(in(first), "ACK 0");
  EXPECT_EQ(in(middle), "write 256@0x200");
  EXPECT_EQ(in(middle), "ACK 1");
  EXPECT_EQ(in(last), "write 8@0x300, ACK 2");
  for (const mad::Packet& copy : {first, middle, last}) EXPECT_EQ(in(copy), "ACK 2");
}

TEST_F(BoardRegisters, ARepeatedReadNeverReachesTheBus) {
  connect();
  EXPECT_EQ(read(0, 0x40, 520), "read 520@0x40, first 0 256x10, middle 1 256x11, last 2 8x12");
  EXPECT_EQ(write(3, 0x40, 4), "write 4@0x40, ACK 3");
  EXPECT_EQ(read(0, 0x40, 520), "first 0 256x10, middle 1 256x11, last 2 8x12");
  EXPECT_EQ(read(1, 0x140, 264), "first 1 256x11, last 2 8x12");
  EXPECT_EQ(read(2, 0x240, 8), "only 2 8x12");
  EXPECT_EQ(read(2, 0x240, 12), "");  // More than was read.
  EXPECT_EQ(read(4, 0x40, 4), "read 4@0x40, only 4 4x30");
  EXPECT_EQ(read(0, 0x40, 520), "");  // Late copies of the older one.
  EXPECT_EQ(read(2, 0x240, 4), "");
  EXPECT_EQ(read(4, 0x40, 4), "only 4 4x30");
}

TEST_F(BoardRegisters, EachHostHasItsOwnLastRead) {
  connect(req(1));
  const mad::Rep first_rep = rep;
  const mad::Packet first = request(Operation::kReadRequest, 0, 0, 0, 4);
  EXPECT_EQ(in(first), "read 4@0x0, only 0 4x10");
  connect(req(2));
  EXPECT_EQ(read(0, 0, 4), "read 4@0x0, only 0 4x20");
  rep = first_rep;
  EXPECT_EQ(in(first), "only 0 4x10");
  EXPECT_EQ(identity().controls, 2);
}

TEST_F(BoardRegisters, AnEmptyAccessIsAnsweredWithAnyKey) {
  connect();
  window.rkey = 0;
  EXPECT_EQ(write(0, 0xffff'0001, 0), "ACK 0");
  EXPECT_EQ(read(1, 0xffff'0001, 0), "only 1 0x0");
}

TEST_F(BoardRegisters, ABadRequestNamesItsAddressAndTouchesNothing) {
  struct Case {
    Operation operation;
    std::size_t payload;
    std::uint64_t address;
    std::uint32_t length;
    const char* answer;
  };
  using enum Operation;
  std::uint32_t errors = 0;
  for (const Case& bad :
       {Case{kReadRequest, 0, kSize, 4, "NAK 0x62 0"},
        Case{kWriteOnly, 8, kSize - 4, 8, "NAK 0x62 0"},
        Case{kWriteFirst, kMtu, kSize - kMtu, kMtu + 4, "NAK 0x62 0"},
        Case{kWriteOnly, 8, ~std::uint64_t{3}, 8, "NAK 0x62 0"},
        Case{kReadRequest, 0, 0x12, 4, "NAK 0x61 0"}, Case{kWriteOnly, 2, 0x10, 2, "NAK 0x61 0"},
        Case{kReadRequest, 0, 0x14, 1028, "NAK 0x61 0"}, Case{kWriteOnly, 8, 0x18, 4, "NAK 0x61 0"},
        Case{kWriteFirst, kMtu, 0x1c, kMtu, "NAK 0x61 0"},
        Case{kWriteOnlyImmediate, 4, 0x20, 4, "NAK 0x61 0"},
        Case{kWriteLast, 4, 0, 0, "NAK 0x61 0"}, Case{kSendOnly, 4, 0, 0, "NAK 0x61 0"}}) {
    connect();
    EXPECT_EQ(in(request(bad.operation, 0, bad.payload, bad.address, bad.length)), bad.answer);
    EXPECT_EQ(identity().fault_address, bad.address);
    EXPECT_EQ(identity().register_errors, ++errors);
    EXPECT_EQ(in(answer<mad::Dreq>(rep)), "DREP");
  }
  connect();
  ++window.rkey;
  EXPECT_EQ(write(0, 0, 4), "NAK 0x62 0");
  EXPECT_EQ(accesses, 0U);
}

TEST_F(BoardRegisters, ABusErrorIsToldAgainUntilTheConnectionEnds) {
  connect();
  EXPECT_EQ(read(0, 0, 4), "read 4@0x0, only 0 4x10");
  bus_error = 0x44;
  EXPECT_EQ(write(1, 0x40, 8), "write 8@0x40, NAK 0x63 1");
  EXPECT_EQ(wait(kLinger - 1), "");
  EXPECT_EQ(read(0, 0, 4), "only 0 4x10");
  EXPECT_EQ(write(1, 0x40, 8), "NAK 0x63 1");
  EXPECT_EQ(write(2, 0x80, 8), "NAK 0x63 1");
  EXPECT_EQ(identity().fault_address, 0x44U);
  EXPECT_EQ(identity().register_errors, 1U);
  EXPECT_EQ(identity().controls, 0);
  EXPECT_EQ(registers->ticks_until_due(), 1U);
  EXPECT_EQ(wait(1), "DREQ");
}

TEST_F(BoardRegisters, ASlowBusHoldsOthersBackAndOutlivesItsHost) {
  connect();
  registers->handle(request(Operation::kWriteOnly, 0, 4, 0, 4));
  ASSERT_TRUE(registers->poll_access());
  EXPECT_EQ(write(0, 0, 4), "");
  registers->finish();
  EXPECT_EQ(out(), "ACK 0");

  registers->handle(request(Operation::kWriteOnly, 1, 4, 0, 4));
  ASSERT_TRUE(registers->poll_access());
  EXPECT_EQ(in(answer<mad::Dreq>(rep)), "DREP");
  connect(req(2));
  registers->finish(0);
  EXPECT_EQ(write(0, 8, 4), "write 4@0x8, ACK 0");
}

TEST_F(BoardRegisters, OnlyThePeerReachesTheBus) {
  connect();
  mad::Packet stranger = request(Operation::kWriteOnly, 0, 4, 0, 4);
  stranger.path.remote_lid = Lid{9};
  EXPECT_EQ(in(stranger), "");
}

TEST_F(BoardRegisters, AWrongKeyChangesNothing) {
  start(kKey);
  connect(req(2, kKey));
  connect(req(1, kKey));
  mad::Req stale = req(1, kKey + 1);  // With the key, this would close the connection.
  ++stale.local_comm_id.value;
  for (const mad::Req& wrong : {stale, req(3), req(3, 0)}) {  // And these would start a probe.
    EXPECT_EQ(in(wrong), "REJ 28");
    const auto rej = mad::decode_cm<mad::Rej>(sent);
    EXPECT_EQ(rej.remote_comm_id, wrong.local_comm_id);
    EXPECT_THAT(Bytes{rej.private_data}.first(16),
                testing::ElementsAre(0, 0, 'F', 'K', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  }
  EXPECT_EQ(registers->ticks_until_due(), kNeverDue);
  EXPECT_EQ(identity().wrong_keys, 3U);
  EXPECT_EQ(write(0, 0, 4), "write 4@0x0, ACK 0");
}

TEST_F(BoardRegisters, TheKeyMayFollowAnIpHeader) {
  start(kKey);
  mad::Req by_ip = req(1);
  by_ip.service_id = kControlIpService;
  ASSERT_TRUE(mad::encode_at(mad::IpCmHeader{.ip_version = 4}, by_ip.private_data));
  ASSERT_TRUE(
      mad::encode_at(mad::KeyRecord{.key = kKey}, by_ip.private_data, mad::IpCmHeader::kSize));
  EXPECT_EQ(in(by_ip), "REP");
}

TEST_F(BoardRegisters, ANewcomerGetsADeadHostsSlotInAboutASecond) {
  connect(req(1));
  connect(req(2));
  EXPECT_EQ(in(req(3)), "REP, REP");
  EXPECT_EQ(write(0, 0, 4), "write 4@0x0, ACK 0");  // The second host lives.
  for (int i = 0; i < 3; ++i) EXPECT_EQ(wait(kProbeWait), "REP");
  EXPECT_EQ(wait(kProbeWait), "DREQ");
  EXPECT_EQ(wait(0), "REP");
  EXPECT_EQ(mad::decode_cm<mad::Rep>(sent).remote_comm_id, req(3).local_comm_id);
  EXPECT_EQ(write(1, 0, 4), "write 4@0x0, ACK 1");
}

}  // namespace
}  // namespace fpgacm::ref
