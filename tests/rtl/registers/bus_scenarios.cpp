// What reaches the bus when the network or the slave misbehaves.
#include <cstring>

#include "mad/syndrome.hpp"
#include "rtl/registers/scenarios.hpp"

namespace fpgacm::board {
namespace {

namespace syndrome = mad::syndrome;

void add_writes(std::vector<Access>& log, std::uint32_t address, const Buffer& bytes) {
  for (std::uint32_t at = 0; at < bytes.size(); at += 4)
    std::memcpy(&log.emplace_back(Access{true, address + at}).data, &bytes[at], 4);
}

std::uint32_t lead_of(const Held& later, const Held& earlier) {
  return (later.packet.bth.psn.value - earlier.packet.bth.psn.value) & Psn::kMax;
}

// A requester that sends all that is unanswered at once, and goes back after a NAK or a silence.
// The cable loses and repeats packets both ways.
class LossyRequester {
 public:
  LossyRequester(Rig& rig, Call& call) : rig_(rig), call_(call) {}

  void write(std::uint32_t address, const Buffer& bytes) {
    const std::vector<Held> packets = Rig::write(call_, address, bytes);
    for (std::size_t done = 0; done < packets.size();) {
      for (std::size_t at = done; at < packets.size(); ++at) send(packets[at]);
      for (const Held& answer : answers()) {
        const bool is_ack = syndrome::is_ack(answer.packet.aeth.syndrome);
        const std::size_t next = (lead_of(answer, packets.front()) + (is_ack ? 1 : 0)) & Psn::kMax;
        if (next <= packets.size()) done = std::max(done, next);
      }
    }
  }

  Buffer read(std::uint32_t address, std::uint32_t size) {
    Held request = Rig::read(call_, address, size);
    Buffer bytes;
    while (bytes.size() < size) {
      send(request);
      for (const Held& answer : answers()) {
        if (lead_of(answer, request) != 0 || answer.payload.empty()) continue;
        bytes.insert(bytes.end(), answer.payload.begin(), answer.payload.end());
        request.packet.bth.psn = Psn{(request.packet.bth.psn.value + 1) & Psn::kMax};
        request.packet.reth.virtual_address += answer.payload.size();
        request.packet.reth.dma_length -= static_cast<std::uint32_t>(answer.payload.size());
      }
    }
    return bytes;
  }

 private:
  void send(const Held& packet) {
    for (int copies = rig_.host.dice.one_of({0, 1, 1, 1, 1, 2}); copies > 0; --copies)
      rig_.send_slowly(packet.get());
  }

  std::deque<Held> answers() {
    if (++rounds_ > 60) throw std::runtime_error("it makes no progress");
    rig_.settle();
    std::deque<Held> all = std::exchange(call_.answers, {});
    std::erase_if(all, [&](const Held&) { return rig_.host.dice.chance(25); });
    return all;
  }

  Rig& rig_;
  Call& call_;
  int rounds_ = 0;
};

void expect_failure(Rig& rig, Call& call, const Held& request, std::uint64_t address) {
  const Held answer = rig.ask(call, request);
  EXPECT_EQ(answer.packet.aeth.syndrome, syndrome::kOperation);
  EXPECT_EQ(lead_of(answer, request), 0U);
  EXPECT_EQ(rig.identify().fault_address, address);
  rig.hang_up(call);
}

void expect_fresh_word(Rig& rig, Call& call) {
  const Buffer bytes = rig.ask(call, Rig::read(call, 0x80, 4)).payload;
  ASSERT_EQ(bytes.size(), 4U);
  Access read{false, 0x80};
  std::memcpy(&read.data, bytes.data(), 4);
  EXPECT_EQ(rig.slave.log.back(), read);
}

}  // namespace

void acts_once_under_loss(Rig& rig) {
  Dice& dice = rig.host.dice;
  std::vector<Access> expected;
  for (const Mtu mtu : {Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096}) {
    Call& call = rig.connect(mtu);
    LossyRequester requester{rig, call};
    for (const unsigned waits : {0U, 70U}) {
      rig.slave.waits = waits;
      const Buffer table = dice.bytes(2 * mtu_bytes(mtu) + 4 * dice.below(200));
      requester.write(0x100, table);
      add_writes(expected, 0x100, table);
      const Buffer bytes = requester.read(0x40, 4 * (130 + dice.below(127)));
      for (std::uint32_t at = 0; at < bytes.size(); at += 4)
        std::memcpy(&expected.emplace_back(Access{false, 0x40 + at}).data, &bytes[at], 4);
      ASSERT_TRUE(rig.slave.log == expected) << rig.slave.log.size() << " of " << expected.size();
    }
    rig.hang_up(call);
  }
}

// No timer sends these again, so only NAKs can bring a table to its end. A fast cable overruns the
// endpoint's first FIFO, and a slow slave the queue of requests.
void tells_of_a_burst_that_it_could_not_hold(Rig& rig) {
  for (const bool is_cable_fast : {true, false}) {
    Call& call = rig.connect(is_cable_fast ? Mtu::k1024 : Mtu::k4096);
    rig.slave.waits = is_cable_fast ? 0 : 90;
    rig.slave.log.clear();
    const Buffer table = rig.host.dice.bytes(12288);
    const std::vector<Held> packets = Rig::write(call, 0, table);
    int bursts = 0;
    for (std::size_t next = 0; next < packets.size(); ++bursts) {
      ASSERT_LT(bursts, 4);
      for (std::size_t at = next; at < packets.size(); ++at) {
        if (is_cable_fast)
          rig.host.send(packets[at].get());
        else
          rig.send_slowly(packets[at].get());
      }
      rig.run_until([&] { return !call.answers.empty(); });
      const Held answer = std::exchange(call.answers, {}).back();
      const bool is_ack = syndrome::is_ack(answer.packet.aeth.syndrome);
      next = lead_of(answer, packets.front()) + (is_ack ? 1 : 0);
    }
    EXPECT_GT(bursts, 1);
    std::vector<Access> expected;
    add_writes(expected, 0, table);
    EXPECT_TRUE(rig.slave.log == expected);
    rig.hang_up(call);
  }
}

void names_the_word_that_erred(Rig& rig) {
  rig.slave.errs_at = 0x208;
  Call& writer = rig.connect(Mtu::k256);
  const std::vector<Held> packets = Rig::write(writer, 0x100, rig.host.dice.bytes(600));
  rig.host.send(packets[0].get());
  EXPECT_EQ(rig.ask(writer, packets[1]).packet.aeth.syndrome, syndrome::kOperation);
  EXPECT_EQ(lead_of(rig.ask(writer, packets[2]), packets[1]), 0U);
  expect_failure(rig, writer, packets[1], 0x208);
  EXPECT_EQ(rig.slave.log.size(), (0x208 - 0x100) / 4 + 1U);

  rig.slave.log.clear();
  Call& reader = rig.connect(Mtu::k256);
  const Held read = Rig::read(reader, 0, 1024);
  rig.ask(reader, read);
  expect_failure(rig, reader, read, 0x208);
  EXPECT_EQ(rig.slave.log.size(), 0x208 / 4 + 1U);
}

void outlives_a_slave_that_hangs(Rig& rig) {
  const auto fails = [&](bool writes, std::uint32_t address) {
    Call& call = rig.connect();
    const Held request =
        writes ? Rig::write(call, address, {1, 2, 3, 4}).front() : Rig::read(call, address, 4);
    expect_failure(rig, call, request, address);
  };
  for (bool* const hangs : {&rig.slave.takes_nothing, &rig.slave.answers_nothing}) {
    rig.slave.log.clear();
    *hangs = true;
    fails(false, 0x10);
    fails(false, 0x14);
    fails(true, 0x20);
    fails(true, 0x24);
    // It wakes while a READ waits behind the one that hung, whose word must not pass for this
    // one's.
    Call& call = rig.connect();
    const Held read = Rig::read(call, 0x80, 4);
    rig.settle();
    rig.host.send(read.get());
    rig.run(kBusTimeout * 3 / 4);
    *hangs = false;
    rig.settle();
    ASSERT_EQ(rig.slave.log.size(), 3U);
    ASSERT_EQ(call.answers.size(), 1U);
    EXPECT_EQ(std::memcmp(call.answers[0].payload.data(), &rig.slave.log[2].data, 4), 0);
    EXPECT_THAT(rig.slave.log, testing::Contains(Access{true, 0x20, 0x0403'0201}));
    EXPECT_EQ(rig.ask(call, Rig::write(call, 0, {0, 0, 0, 0}).front()).packet.aeth.syndrome,
              syndrome::kAck);
    expect_fresh_word(rig, call);
    rig.hang_up(call);
  }
}

void takes_nothing_that_is_damaged_or_foreign(Rig& rig) {
  Call& call = rig.connect();
  const Held write = Rig::write(call, 0, rig.host.dice.bytes(64)).front();
  Buffer damaged = rig.host.frame_of(write.get());
  damaged[damaged.size() - 5] ^= 1U;
  rig.host.rx.frames.push_back({damaged});
  for (const std::uint8_t opcode : Buffer{0x2a, 0x10}) {  // UC's WRITE, and a READ's response.
    Held other = write;
    other.packet.bth.opcode = opcode;
    rig.host.send(other.get());
  }

  mad::Packet foreign = write.get();
  foreign.path = {.local_gid = Gid::from_ipv4(0xc000'0202),
                  .remote_gid = Gid::from_ipv4(Host::kBoardIp)};
  Buffer frame(damaged.begin(), damaged.end());
  ASSERT_TRUE(
      mad::encode_frame({.link = mad::Link::kRoceV2}, foreign, MutableBytes{frame}.subspan(14)));
  rig.host.rx.frames.push_back({frame});
  rig.settle();
  EXPECT_THAT(rig.slave.log, testing::IsEmpty());
  EXPECT_TRUE(call.answers.empty());
  EXPECT_EQ(rig.identify().bad_packets, 2U);

  EXPECT_EQ(rig.ask(call, write).packet.aeth.syndrome, syndrome::kAck);
  EXPECT_EQ(rig.slave.log.size(), 16U);

  // What still waits when its host hangs up is never done, and holds up no successor.
  rig.slave.waits = 97;
  for (const Held& packet : Rig::write(call, 0, rig.host.dice.bytes(3072)))
    rig.send_slowly(packet.get());
  rig.hang_up(call);
  Call& next = rig.connect();
  rig.slave.waits = 0;
  rig.settle();
  EXPECT_LT(rig.slave.log.size(), 16U + 256);
  expect_fresh_word(rig, next);
}

// Each has a right ICRC.
void takes_no_unsound_header(Rig& rig) {
  constexpr std::size_t kIpChecksumAt = 24;
  Call& call = rig.connect();
  const Held write = Rig::write(call, 0, Buffer(4)).front();
  Buffer frame = rig.host.frame_of(write.get());
  frame[kIpChecksumAt] ^= 1U;
  rig.host.rx.frames.push_back({frame});
  mad::Packet other = write.get();
  other.bth.version = 1;
  rig.host.send(other);
  other = write.get();
  other.path = {.local_gid = Gid::from_ipv4(0xc000'0201),
                .remote_gid = Gid::from_ipv4(Host::kBoardIp)};
  other.path.pkey = PKey{0x8001};
  ASSERT_TRUE(
      mad::encode_frame({.link = mad::Link::kRoceV2}, other, MutableBytes{frame}.subspan(14)));
  rig.host.rx.frames.push_back({frame});
  rig.settle();
  EXPECT_THAT(rig.slave.log, testing::IsEmpty());
  EXPECT_EQ(rig.host["dropped_malformed"], 2U);
  EXPECT_EQ(rig.host["dropped_not_ours"], 1U);
}

// The host checks each tag. That pushes the end of every other answer into one more beat.
void answers_with_the_hosts_priority(Rig& rig) {
  rig.host.priority = 5;
  Call& call = rig.connect();
  for (const std::uint32_t size : {4U, 8U, 12U})
    EXPECT_EQ(rig.ask(call, Rig::read(call, 0, size)).payload.size(), size);
}

}  // namespace fpgacm::board
