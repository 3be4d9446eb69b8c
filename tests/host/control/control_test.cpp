#include <cstdlib>

#include <fpgacm/control.hpp>
#include <fpgacm/stream.hpp>

#include "host/bench.hpp"
#include "host/control/bus_board.hpp"
#include "mad/random.hpp"
#include "text/network.hpp"
#include "text/register_number.hpp"

namespace fpgacm {
namespace {

using testing::AllOf;
using testing::Not;
using Table = std::vector<std::uint8_t>;

Table table_of(std::size_t size, unsigned seed = 1) {
  mad::Random random{seed};
  Table table(size);
  for (std::uint8_t& byte : table) byte = static_cast<std::uint8_t>(random.next() >> 8U);
  return table;
}

template <class T>
std::string failure_of(const Result<T>& result, ErrorCode code) {
  if (result) return "it succeeded";
  EXPECT_EQ(result.error().code, code) << to_string(result.error());
  return to_string(result.error());
}

class Registers : public testing::Test {
 protected:
  void SetUp() override { unsetenv("FPGACM_KEY"); }

  /// Loses the frames for which `which` is true.
  void lose(const std::function<bool(const mad::Packet&)>& which) {
    wire.set_hook([=](fabric::Transit& transit) {
      if (which(transit.packet)) transit.delays.clear();
    });
  }

  Subnet embedded;
  fabric::Fabric& wire = host::Access::fabric(embedded);
  Host pc = must(embedded.add_host(kPc));
};

class Bus : public Registers {
 protected:
  std::optional<BusBoard> board{std::in_place, wire, kBoard};
  Control control = must(pc.control(kBoard));
};

TEST_F(Registers, ATableOfMegabytesGoesThereAndBackWithNoEvents) {
  must(embedded.add_device(kBoard, {.registers = 4 << 20}));
  Control control = must(pc.control(kBoard));
  EXPECT_EQ(control.size(), 4U << 20U);
  const Table table = table_of((1 << 20) + 4100);
  must(control.write(0x40, table));
  EXPECT_TRUE(must(control.read(0x40, table.size())) == table);
  must(control.write_word(8, 0x11223344));
  EXPECT_EQ(must(control.read(8, 4)), (Table{0x44, 0x33, 0x22, 0x11}));
  EXPECT_EQ(must(control.read_word(8)), 0x11223344U);
  control.disconnect();
  EXPECT_EQ(must(control.info()).controls, 0U);
  EXPECT_FALSE(pc.poll());
}

TEST_F(Registers, TheyWorkBesideAStreamOfTheSameHost) {
  const Table data = table_of(600'000);
  must(embedded.add_device(kBoard, {.stream = data, .registers = 64, .name = "adc", .version = 7}));
  Stream stream = must(pc.receive(kBoard, {.ring_size = 64 << 10}));
  Control control = must(pc.control(kBoard));
  const BoardInfo info = must(control.info());
  EXPECT_EQ(info.guid, kBoard);
  EXPECT_EQ(info.name, "adc");
  EXPECT_EQ(info.version, 7U);
  EXPECT_THAT(info.capabilities, testing::IsSupersetOf({"registers", "stream"}));
  EXPECT_EQ(info.streams_to, Peer{pc.port().gid});
  Table got;
  for (std::uint32_t i = 0; !stream.ended(); ++i) {
    const Chunk chunk = must(stream.next());
    got.insert(got.end(), chunk.bytes().begin(), chunk.bytes().end());
    must(control.write_word(4, i));
    ASSERT_EQ(must(control.read_word(4)), i);
  }
  EXPECT_TRUE(got == data);
}

TEST_F(Registers, EachRefusalHasItsOwnWords) {
  must(embedded.add_device(kBoard));
  EXPECT_THAT(failure_of(pc.control(kBoard), ErrorCode::kRejected),
              HasSubstr("offers no registers"));
  must(embedded.add_device(kBoard, {.registers = 64, .key = 0xfeed'beef}));
  EXPECT_THAT(failure_of(pc.control(kBoard), ErrorCode::kRejected), HasSubstr("demands a key"));
  EXPECT_THAT(failure_of(pc.control(kBoard, {.key = 0xfeed'beee}), ErrorCode::kRejected),
              AllOf(HasSubstr("refused the key"), Not(HasSubstr("feed"))));
  must(pc.control(kBoard, {.key = 0xfeed'beef}));
}

TEST_F(Registers, TheKeyComesFromTheEnvironmentAndIsNeverRepeated) {
  must(embedded.add_device(kBoard, {.registers = 64, .key = 0xfeed'beef}));
  for (const char* key : {"0xfeed_beef", "4276993775"}) {
    setenv("FPGACM_KEY", key, 1);
    must(pc.control(kBoard));
  }
  for (const char* key : {"feedbeef", "0xfeedbeeg", "0xfeedbeeffeedbeef0", " "}) {
    setenv("FPGACM_KEY", key, 1);
    EXPECT_THAT(failure_of(pc.control(kBoard), ErrorCode::kInvalidArgument),
                AllOf(HasSubstr("FPGACM_KEY"), Not(HasSubstr("feed"))));
  }
  must(pc.control(kBoard, {.key = 0xfeed'beef}));
}

TEST_F(Bus, ALiveHostKeepsTheOnlySlotAndADeadOneLosesIt) {
  Host other = must(embedded.add_host(kOtherPc));
  EXPECT_THAT(failure_of(other.control(kBoard), ErrorCode::kRejected),
              HasSubstr("no room for another connection"));
  must(control.write_word(0, 1));
  const Lid lid = pc.port().lid;
  lose([=](const mad::Packet& packet) { return packet.path.local_lid == lid; });
  must(must(other.control(kBoard)).write_word(0, 2));
  wire.set_hook({});
  wire.run_for(100ms);
  EXPECT_EQ(must(control.read_word(0)), 2U);
}

TEST_F(Bus, WhatDoesNotFitIsNotBegun) {
  const auto refusal = [&](std::uint64_t address, std::size_t size) {
    EXPECT_FALSE(control.read(address, size));
    return failure_of(control.write(address, Table(size)), ErrorCode::kBadAddress);
  };
  EXPECT_THAT(refusal(0x40000, 4), HasSubstr("0x00040000 is outside"));
  EXPECT_THAT(refusal(4, BusBoard::kSize), HasSubstr("at 0x00000004 run past 0x00040000"));
  EXPECT_THAT(refusal(~std::uint64_t{3}, 8), HasSubstr("0xfffffffffffffffc is outside"));
  EXPECT_THAT(refusal(0x42, 4), HasSubstr("0x00000042 is not a multiple"));
  EXPECT_THAT(refusal(0x40, 6), HasSubstr("6 bytes at 0x00000040 are not a whole number"));
  EXPECT_FALSE(control.read(0, SIZE_MAX));
  must(control.write(0, {}));
  EXPECT_TRUE(board->writes.empty() && board->reads.empty());
  must(control.write_word(0x3fffc, 1));
}

TEST_F(Bus, ABusErrorNamesItsAddressAndWhatWasDone) {
  board->bad_word = 0x9234;
  const Table table = table_of(0x20000);
  EXPECT_THAT(failure_of(control.write(0x100, table), ErrorCode::kBadAddress),
              HasSubstr("bus error in the write at 0x00009234; the first 37172 of 131072 bytes"));
  EXPECT_EQ(board->writes.size(), 37172U / 4);
  EXPECT_EQ(must(control.info()).fault_address, 0x9234U);
  Table out(table.size());
  std::size_t done = 0;
  EXPECT_THAT(failure_of(control.read(0x100, out, &done), ErrorCode::kBadAddress),
              HasSubstr("bus error in the read at 0x00009234; the first 37120 of"));
  ASSERT_EQ(done, 37120U);
  EXPECT_TRUE(std::ranges::equal(Bytes{out}.first(done), Bytes{table}.first(done)));
  must(control.write_word(0, 5));
}

TEST_F(Bus, AnAddressOutsideTheRequestIsNotBelieved) {
  board->bad_word = 0x110;
  board->on_identity = [](MutableBytes data) { data[85] = 1; };
  EXPECT_THAT(failure_of(control.write(0x100, Table(64)), ErrorCode::kBadAddress),
              HasSubstr("between 0x00000100 and 0x0000013f, and did not say where"));
}

TEST_F(Bus, EachWordIsTouchedOnceWhateverIsLostOrRepeated) {
  wire.set_hook([random = mad::Random{7}](fabric::Transit& transit) mutable {
    if (random.next() % 8 == 0) transit.delays.push_back(30us);
    if (random.next() % 12 == 0) transit.delays.clear();
  });
  const Table table = table_of(0x18000);
  must(control.write(0, table));
  EXPECT_TRUE(must(control.read(0, table.size())) == table);
  for (const auto* counts : {&board->writes, &board->reads}) {
    EXPECT_EQ(counts->size(), table.size() / 4);
    EXPECT_THAT(*counts, testing::Each(testing::Pair(testing::_, 1)));
  }
}

TEST_F(Bus, AfterATimeoutTheAccessIsInDoubtAndNeverSentAgain) {
  lose([](const mad::Packet& packet) { return !mad::is_management(packet); });
  EXPECT_THAT(failure_of(control.write_word(0x40, 1), ErrorCode::kTimedOut),
              HasSubstr("not known whether the write at 0x00000040 took effect"));
  wire.set_hook({});
  wire.run_for(30s);
  must(control.write_word(0x44, 1));
  EXPECT_THAT(board->writes, testing::ElementsAre(testing::Pair(0x44, 1)));
}

TEST_F(Bus, ALongerTimeoutWaitsLonger) {
  control.disconnect();
  Control patient = must(pc.control(kBoard, {.timeout = 600s}));
  const Time end = wire.now() + 500s;
  lose([&](const mad::Packet&) { return wire.now() < end; });
  must(patient.write_word(0, 1));
  wire.set_hook({});
}

TEST_F(Bus, ItNeverWritesToAnotherBoardAtTheSameAddress) {
  board.reset();
  wire.run_for(100ms);
  board.emplace(wire, kBoard, 2, Guid{0x99});
  EXPECT_THAT(failure_of(control.write_word(0, 1), ErrorCode::kUnknownPeer),
              HasSubstr("is now 0x0000000000000099"));
  EXPECT_THAT(board->writes, testing::IsEmpty());
}

TEST_F(Bus, ItOutlivesARebootAndAHangUp) {
  must(control.write_word(0, 1));
  board.reset();
  wire.run_for(1s);
  EXPECT_THAT(failure_of(control.write_word(0, 2), ErrorCode::kTimedOut),
              HasSubstr("was not sent"));
  for (std::uint64_t boot = 2; boot < 5; ++boot) {
    board.reset();
    wire.run_for(100ms);
    board.emplace(wire, kBoard, boot);
    must(control.write_word(4, 3));
    EXPECT_THAT(board->writes, testing::ElementsAre(testing::Pair(4, 1)));
  }
  board->hang_up();
  wire.run_for(1ms);
  EXPECT_EQ(must(control.read_word(4)), 3U);
}

TEST_F(Bus, AWakeEndsALongAccess) {
  wire.set_hook([&, frames = 0](fabric::Transit&) mutable {
    if (++frames == 100) pc.wake();
  });
  Table out(BusBoard::kSize);
  std::size_t done = 0;
  const std::string words = failure_of(control.read(0, out, &done), ErrorCode::kCancelled);
  EXPECT_THAT(words, HasSubstr("the first " + std::to_string(done) + " of"));
  EXPECT_LT(board->reads.size() * 4, BusBoard::kSize / 2);
  must(control.read_word(0));
}

TEST_F(Bus, NoRepAndNoIdentityDoesHarm) {
  mad::Random random{3};
  const auto spoil = [&](std::size_t among) {
    return [&random, among](MutableBytes data) {
      data[random.next() % among] = static_cast<std::uint8_t>(random.next() >> 8U);
    };
  };
  board->on_rep = spoil(30);
  board->on_identity = spoil(mad::Identity::kSize);
  std::map<std::string, int> outcomes;
  for (int i = 0; i < 300; ++i) {
    control.disconnect();
    const auto bytes = control.read(0, 1024);
    ++outcomes[bytes ? "read" : to_string(bytes.error().code)];
    const auto info = control.info();
    EXPECT_TRUE(info ? info->name.size() <= 32 : info.error().code == ErrorCode::kProtocol);
  }
  using testing::Key;
  EXPECT_THAT(outcomes, testing::ElementsAre(Key("bad_address"), Key("protocol"), Key("read")));
}

TEST(Numbers, AreReadAsTypedOrRefused) {
  const auto word = [](const char* typed) {
    return text::parse_register_number(typed, "value", 32);
  };
  for (const char* typed : {"0x40", "0X0000_0040", "64", "6_4", " 0x0000000000000000040\n"})
    EXPECT_EQ(must(word(typed)), 64U) << typed;
  EXPECT_EQ(must(word("0")), 0U);
  EXPECT_EQ(must(word("0xFFFF_ffff")), UINT32_MAX);
  for (const char* typed :
       {"", "0x", "040", "0_1", "ff", "1e3", "0b11", "-1", "+1", "32'h40", "40h", "_1", "1_",
        "0x_1", "1 2", "1,000", "1.0", "0x1_0000_0000", "4294967296"})
    EXPECT_FALSE(word(typed)) << typed;
}

TEST(Networks, HaveOnlyAddressesOfHosts) {
  const auto ends = [](const char* typed) {
    const auto hosts = text::parse_network(typed);
    if (!hosts) return std::string{"refused"};
    return to_string(hosts->front()) + " " + std::to_string(hosts->size()) + " " +
           to_string(hosts->back());
  };
  EXPECT_EQ(ends("192.0.2.0/24"), "192.0.2.0 256 192.0.2.255");
  EXPECT_EQ(ends("192.0.2.77/28"), "192.0.2.64 16 192.0.2.79");
  EXPECT_EQ(ends("192.0.2.6/31"), "192.0.2.6 2 192.0.2.7");
  EXPECT_EQ(ends("192.0.2.7"), "192.0.2.7 1 192.0.2.7");
  EXPECT_EQ(ends("127.9.0.0/16"), "127.9.0.0 65536 127.9.255.255");
  EXPECT_EQ(ends("2001:db8::/112"), "2001:db8::1 65535 2001:db8::ffff");
  EXPECT_EQ(ends("2001:db8::100/126"), "2001:db8::100 4 2001:db8::103");
  for (const char* typed : {"127.0.0.0/15", "2001:db8::/111", "224.0.0.0/24", "255.255.255.255",
                            "ff02::1", "0.0.0.0/24", "192.0.2.0/33", "192.0.2.0/", "192.0.2/24",
                            "192.0.2.0/24/8", "192.0.02.0/24", "::ffff:192.0.2.0/24", ""})
    EXPECT_EQ(ends(typed), "refused") << typed;
}

TEST_F(Registers, ACmThatIsNoBoardSaysSoAndInfiniBandHasNoSweep) {
  Host other = must(embedded.add_host(kOtherPc));
  must(other.listen(kDefaultService));
  EXPECT_THAT(failure_of(pc.identify(kOtherPc), ErrorCode::kRejected), HasSubstr("does not tell"));
  EXPECT_THAT(failure_of(pc.find_boards("192.0.2.0/24"), ErrorCode::kUnsupported),
              HasSubstr("InfiniBand"));
}

}  // namespace
}  // namespace fpgacm
