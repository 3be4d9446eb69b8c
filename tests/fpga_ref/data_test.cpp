// The data engine: scripts, two engines on a bad link, and Linux's own packets as the peer.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "fpga_ref/data/queue_pair.hpp"
#include "mad/frame.hpp"
#include "mad/qp_rules.hpp"
#include "mad/random.hpp"
#include "mad/syndrome.hpp"
#include "support/traces.hpp"

namespace fpgacm::ref {
namespace {

namespace syndrome = mad::syndrome;
using mad::Operation;
using Op = Work::Op;
using Status = Completion::Status;
using Wire = std::vector<std::uint8_t>;

constexpr std::uint32_t kMtu = 256;
constexpr std::uint64_t kAddress = 0x7000'0000'0000;
constexpr std::uint32_t kKey = 0x1234;
constexpr Psn kStart{Psn::kMax - 1};
constexpr Ticks kTimeout = 2148;  // In ticks of 1 ms.
constexpr Path kPath{.local_lid = Lid{1}, .remote_lid = Lid{1}, .mtu = Mtu::k256};
constexpr QpAttributes kQp{.remote_read = true,
                           .path = kPath,
                           .rq_psn = kStart,
                           .max_dest_rd_atomic = 2,
                           .min_rnr_timer = 20,
                           .sq_psn = kStart,
                           .max_rd_atomic = 2,
                           .retry_cnt = 2,
                           .rnr_retry = 7,
                           .timeout = 19};

Wire wire_of(const mad::Packet& packet) {
  Wire wire(mad::encoded_size(packet));
  EXPECT_TRUE(mad::encode_packet(packet, wire));
  return wire;
}

struct End {
  explicit End(const QpAttributes& attributes = kQp, std::uint16_t window = 8,
               std::size_t size = 8192)
      : memory(size), regions{{memory, kAddress, kKey, Access::kRemoteReadWrite}} {
    qp.lend_works(works);
    qp.lend_receives(receives);
    qp.lend_regions(regions);
    EXPECT_TRUE(qp.start(attributes, {.window = window}));
  }

  MutableBytes at(std::size_t offset, std::size_t size) {
    return MutableBytes{memory}.subspan(offset, size);
  }
  void post(Op op, std::size_t size) {
    EXPECT_EQ(qp.post({op, 0, at(0, size), kAddress, kKey}), Posted::kYes);
  }
  void receive(std::size_t size) { EXPECT_TRUE(qp.post_receive(0, at(0, size))); }

  /// What it sends: each packet's number from `kStart`, "?" for AckReq, and any answer's kind.
  std::string out() {
    static const std::map<unsigned, std::string> kAnswers{
        {0x1f, "ack"}, {0x34, "rnr"}, {0x60, "nak"}, {0x61, "invalid"}, {0x62, "access"}};
    std::string line;
    while (const auto packet = qp.poll_transmit()) {
      const Operation operation = mad::operation_of(packet->bth.opcode);
      if (!line.empty()) line += ' ';
      if (operation == Operation::kAcknowledge) line += kAnswers.at(packet->aeth.syndrome);
      if (operation == Operation::kReadRequest) line += "read";
      line += std::to_string(distance(kStart, packet->bth.psn));
      if (packet->bth.acknowledge_request) line += '?';
      last = *packet;
    }
    return line;
  }
  void feed(Operation operation, std::uint32_t number, std::size_t size = 0, mad::Reth reth = {}) {
    const Wire payload(size, 0xee);
    mad::Packet packet{.path = kPath, .reth = reth, .payload = payload};
    packet.bth = {.opcode = mad::opcode(service, operation), .psn = plus(kStart, number)};
    packet.aeth.syndrome = syndrome;
    EXPECT_TRUE(qp.handle(packet));
  }
  std::string in(Operation operation, std::uint32_t number, std::size_t size = 0,
                 mad::Reth reth = {}) {
    feed(operation, number, size, reth);
    return out();
  }
  std::string answer(std::uint8_t code, std::uint32_t number) {
    syndrome = code;
    return in(Operation::kAcknowledge, number);
  }
  std::string wait() {
    waited += qp.ticks_until_due();
    qp.tick(qp.ticks_until_due());
    return out();
  }
  std::vector<Status> statuses() {
    std::vector<Status> all;
    while (const auto completion = qp.poll_completion()) all.push_back(completion->status);
    return all;
  }

  Wire memory;
  std::vector<Region> regions;
  std::array<Work, 4> works;
  std::array<Receive, 4> receives;
  QueuePair qp;
  mad::Packet last;
  mad::Service service = mad::Service::kRc;
  std::uint8_t syndrome = syndrome::kAck;
  Ticks waited = 0;
};

TEST(DataRequester, KeepsToItsWindowAndGoesBackToANak) {
  End end;
  end.post(Op::kWrite, 10 * kMtu + 1);
  EXPECT_EQ(end.out(), "0 1? 2 3? 4 5? 6 7?");
  EXPECT_EQ(end.answer(syndrome::kAck, 1), "8 9?");
  EXPECT_EQ(end.answer(syndrome::kSequence, 7), "7? 8 9? 10?");
  EXPECT_EQ(end.answer(syndrome::kAck, 11), "");
  EXPECT_EQ(end.answer(syndrome::kSequence, 3), "");
  EXPECT_EQ(end.qp.counters().dropped_stale, 2U);
  EXPECT_TRUE(end.statuses().empty());
  end.answer(syndrome::kAck, 10);
  EXPECT_EQ(end.statuses(), std::vector{Status::kSuccess});
  EXPECT_EQ(end.qp.ticks_until_due(), kNeverDue);
}

TEST(DataRequester, ResendsEarlyButGivesUpOnlyByTheQueuePairsTimeout) {
  End end;
  end.receive(1);
  end.post(Op::kSend, 1);
  end.post(Op::kSend, 1);
  EXPECT_EQ(end.out(), "0? 1?");
  EXPECT_EQ(end.wait(), "0?");
  EXPECT_EQ(end.waited, 9U);
  for (int i = 0; i < 12 && end.qp.running(); ++i) end.wait();
  EXPECT_EQ(end.waited, 3 * kTimeout);
  EXPECT_EQ(end.statuses(), (std::vector{Status::kNoAck, Status::kFlushed, Status::kFlushed}));
}

TEST(DataRequester, StopsResendingEarlyOnceItKnowsTheRoundTrip) {
  constexpr Ticks kRoundTrip = 12;
  End end;
  for (std::uint32_t round = 0; round < 4; ++round) {
    end.post(Op::kWrite, 8 * kMtu);
    end.out();
    end.qp.tick(kRoundTrip);
    EXPECT_EQ(end.out().empty(), round > 0);
    end.answer(syndrome::kAck, 8 * round + 7);
    EXPECT_EQ(end.statuses(), std::vector{Status::kSuccess});
  }
}

TEST(DataRequester, WaitsOutAnRnrNakAndCountsIt) {
  QpAttributes attributes = kQp;
  attributes.rnr_retry = 1;
  End end{attributes};
  end.post(Op::kSend, 1);
  end.out();
  EXPECT_EQ(end.answer(syndrome::kRnr, 0), "");
  EXPECT_EQ(end.answer(syndrome::kRnr, 0), "");
  EXPECT_EQ(end.wait(), "0?");
  EXPECT_EQ(end.waited, 656U);
  end.answer(syndrome::kRnr, 0);
  EXPECT_EQ(end.statuses(), std::vector{Status::kNoReceive});
}

TEST(DataRequester, KnowsTheRnrScale) {
  const std::map<unsigned, Ticks> microseconds{{0, 655'360}, {1, 10},   {2, 20},      {3, 30},
                                               {5, 60},      {12, 640}, {31, 491'520}};
  for (const auto& [code, wait] : microseconds) EXPECT_EQ(rnr_ticks(code, 1000), wait) << code;
}

TEST(DataRequester, AsksAgainForTheRestOfARead) {
  End end;
  end.post(Op::kRead, 3 * kMtu);
  end.post(Op::kWrite, 0);
  EXPECT_EQ(end.out(), "read0? 3?");
  EXPECT_EQ(end.in(Operation::kReadResponseFirst, 0, kMtu), "");
  EXPECT_EQ(end.answer(syndrome::kAck, 3), "read1? 3?");
  EXPECT_EQ(end.in(Operation::kReadResponseLast, 2, kMtu), "");
  EXPECT_EQ(end.wait(), "read1?");
  EXPECT_EQ(end.last.reth.virtual_address, kAddress + kMtu);
  EXPECT_EQ(end.last.reth.dma_length, 2 * kMtu);
  end.in(Operation::kReadResponseFirst, 1, kMtu - 4);
  EXPECT_EQ(end.statuses(), (std::vector{Status::kFailed, Status::kFlushed}));
}

TEST(DataRequester, KeepsToItsReadDepthAndTakesAResponseAsAnAck) {
  End end;
  end.post(Op::kWrite, 1);
  for (int i = 0; i < 3; ++i) end.post(Op::kRead, 1);
  EXPECT_EQ(end.qp.post({}), Posted::kFull);
  EXPECT_EQ(end.out(), "0? read1? read2?");
  EXPECT_EQ(end.in(Operation::kReadResponseOnly, 1, 1), "read3?");
  end.answer(syndrome::kAccess, 2);
  EXPECT_EQ(end.statuses(), (std::vector{Status::kSuccess, Status::kSuccess, Status::kRemoteAccess,
                                         Status::kFlushed}));
}

TEST(DataResponder, CoalescesAcksAndNaksAGapOnce) {
  End end;
  end.feed(Operation::kWriteOnly, 0);
  EXPECT_EQ(end.in(Operation::kWriteOnly, 1), "ack1");
  EXPECT_EQ(end.in(Operation::kWriteOnly, 3), "nak2");
  EXPECT_EQ(end.in(Operation::kWriteOnly, 4), "");
  EXPECT_EQ(end.in(Operation::kWriteOnly, 3), "nak2");  // The retransmission was lost too.
  EXPECT_EQ(end.in(Operation::kWriteOnly, 0), "ack1");
  EXPECT_EQ(end.in(Operation::kSendOnly, 2), "rnr2");
  EXPECT_EQ(end.in(Operation::kWriteOnly, 3), "");
  end.receive(0);
  EXPECT_EQ(end.in(Operation::kSendOnly, 2), "ack2");
  EXPECT_EQ(end.in(Operation::kSendOnly, 2), "ack2");
  EXPECT_EQ(end.statuses(), std::vector{Status::kSuccess});
}

TEST(DataResponder, AnswersAReadAgainAndAheadOfLaterAcks) {
  End end;
  end.feed(Operation::kReadRequest, 0, 0, {kAddress, kKey, 3 * kMtu});
  EXPECT_EQ(end.in(Operation::kWriteOnly, 3), "0 1 2 ack3");
  EXPECT_EQ(end.in(Operation::kReadRequest, 1, 0, {kAddress + kMtu, kKey, 2 * kMtu}), "1 2");
  EXPECT_EQ(end.in(Operation::kReadRequest, 1, 0, {kAddress, kKey, 9 * kMtu}), "");
  end.feed(Operation::kReadRequest, 4);
  end.feed(Operation::kReadRequest, 5);
  EXPECT_EQ(end.in(Operation::kReadRequest, 6), "4 5 invalid6");
}

TEST(DataResponder, GuardsItsMemory) {
  for (const mad::Reth reth : std::vector<mad::Reth>{{kAddress, kKey + 1, 4},
                                                     {kAddress - 1, kKey, 4},
                                                     {kAddress + 8189, kKey, 4},
                                                     {~std::uint64_t{1}, kKey, 4},
                                                     {kAddress + (1ULL << 32U), kKey, 4}}) {
    End end;
    EXPECT_EQ(end.in(Operation::kWriteOnly, 0, 4, reth), "access0");
    EXPECT_EQ(end.memory, Wire(8192));
    EXPECT_FALSE(end.qp.running());
    EXPECT_EQ(End{}.in(Operation::kReadRequest, 0, 0, reth), "access0");
  }
  End end;
  end.regions[0].access = Access::kRemoteWrite;
  EXPECT_EQ(end.in(Operation::kWriteOnly, 0, 4, {kAddress + 8188, kKey, 4}), "ack0");
  EXPECT_EQ(end.in(Operation::kReadRequest, 1, 0, {kAddress, kKey, 4}), "access1");
}

TEST(DataResponder, RefusesWrongLengthsAndSequences) {
  EXPECT_EQ(End{}.in(Operation::kWriteOnly, 0, 5, {kAddress, kKey, 4}), "invalid0");
  EXPECT_EQ(End{}.in(Operation::kWriteOnly, 0, 3, {kAddress, kKey, 4}), "invalid0");
  EXPECT_EQ(End{}.in(Operation::kWriteOnly, 0, 260, {kAddress, kKey, 260}), "invalid0");
  EXPECT_EQ(End{}.in(Operation::kWriteFirst, 0, 4, {kAddress, kKey, 999}), "invalid0");
  EXPECT_EQ(End{}.in(Operation::kWriteMiddle, 0, kMtu), "invalid0");
  EXPECT_EQ(End{}.in(Operation::kFetchAdd, 0, 28), "invalid0");
  for (const Operation next :
       {Operation::kSendLast, Operation::kWriteOnly, Operation::kReadRequest}) {
    End end;
    end.feed(Operation::kWriteFirst, 0, kMtu, {kAddress, kKey, 999});
    EXPECT_EQ(end.in(next, 1), "invalid1");
  }
  End end;
  end.post(Op::kSend, 0);
  end.receive(3);
  EXPECT_EQ(end.in(Operation::kSendOnly, 0, 4), "invalid0");
  EXPECT_EQ(end.statuses(), (std::vector{Status::kTooLong, Status::kFlushed}));
}

TEST(DataEngine, TakesOnlyItsPeersPackets) {
  End end;
  std::array<mad::Packet, 3> packets;
  packets.fill({.path = kPath});
  packets[0].path.remote_lid = Lid{9};
  packets[1].path.pkey = PKey{0x8001};
  packets[2].bth.opcode = mad::opcode(mad::Service::kUc, Operation::kSendOnly);
  for (const mad::Packet& packet : packets) EXPECT_FALSE(end.qp.handle(packet));
  EXPECT_EQ(end.qp.counters().dropped_wrong_source, 2U);
  EXPECT_EQ(end.out(), "");
}

TEST(DataEngine, OnUcALostPacketLosesOnlyItsMessage) {
  End end{{.type = QpType::kUc, .path = kPath, .rq_psn = kStart, .sq_psn = kStart}};
  end.service = mad::Service::kUc;
  end.receive(1024);
  end.feed(Operation::kSendFirst, 0, kMtu);
  end.feed(Operation::kSendLast, 2, 1);
  end.feed(Operation::kSendFirst, 3, kMtu);
  EXPECT_EQ(end.in(Operation::kSendLast, 4, 7), "");
  EXPECT_EQ(end.qp.poll_completion().value().length, kMtu + 7);

  EXPECT_EQ(end.qp.post({.op = Op::kRead}), Posted::kNoReads);
  end.post(Op::kWrite, 10 * kMtu);
  EXPECT_EQ(end.out(), "0 1 2 3 4 5 6 7 8 9");
  EXPECT_EQ(end.last.bth.opcode, 0x28);
  EXPECT_EQ(end.statuses(), std::vector{Status::kSuccess});
}

TEST(DataEngine, OnUcADoubledPacketCostsNothing) {
  End end{{.type = QpType::kUc, .path = kPath, .rq_psn = kStart, .sq_psn = kStart}};
  end.service = mad::Service::kUc;
  for (int i = 0; i < 2; ++i) end.receive(1024);
  for (const unsigned number : {0, 0, 1, 1, 0, 2, 1}) {
    end.feed(number == 0 ? Operation::kSendFirst : Operation::kSendMiddle, number, kMtu);
  }
  for (int i = 0; i < 2; ++i) end.feed(Operation::kSendLast, 3, 7);
  end.feed(Operation::kSendFirst, 4, kMtu);
  end.feed(Operation::kSendLast, 3, 7);
  end.feed(Operation::kSendLast, 5, 9);
  EXPECT_EQ(end.qp.poll_completion().value().length, 3 * kMtu + 7);
  EXPECT_EQ(end.qp.poll_completion().value().length, kMtu + 9);
  EXPECT_EQ(end.qp.counters().duplicates, 6U);
  EXPECT_EQ(end.qp.counters().abandoned + end.qp.counters().out_of_sequence, 0U);
}

TEST(DataEngine, OnUcEachPacketIsDeliveredOrCountedByCause) {
  End end{{.type = QpType::kUc, .path = kPath, .rq_psn = kStart, .sq_psn = kStart}};
  end.service = mad::Service::kUc;
  mad::Random random{1};
  std::uint32_t delivered = 0;
  for (std::uint32_t message = 0; message < 2000; ++message) {
    if (random.next() % 8 != 0) static_cast<void>(end.qp.post_receive(0, {}));
    const mad::Reth reth{kAddress, random.next() % 16 == 0 ? kKey + 1 : kKey, 3 * kMtu};
    std::uint32_t number = 3 * message;
    for (const Operation operation :
         {Operation::kWriteFirst, Operation::kWriteMiddle, Operation::kWriteLastImmediate}) {
      const std::uint32_t fate = random.next() % 16;
      for (int copies = fate == 0 ? 0 : (fate == 1 ? 2 : 1); copies > 0; --copies)
        end.feed(operation, number, fate == 2 ? 4 : kMtu, reth);
      ++number;
    }
    delivered += 3 * static_cast<std::uint32_t>(end.statuses().size());
  }
  end.feed(Operation::kWriteFirst, 6000, kMtu, {kAddress, kKey, 3 * kMtu});
  end.qp.stop();
  const DataCounters& count = end.qp.counters();
  std::uint32_t dropped = 0;
  for (const std::uint32_t cause : {count.duplicates, count.out_of_sequence, count.no_receive,
                                    count.access_errors, count.invalid_requests, count.abandoned}) {
    EXPECT_GT(cause, 0U);
    dropped += cause;
  }
  EXPECT_EQ(delivered + dropped, count.packets_in);
}

/// Each end posts random work. Message n uses lane n of each of four areas, so that all can be
/// checked: what this end offers, and what SEND, WRITE and READ bring to it.
class BadLink {
 public:
  static constexpr std::uint32_t kMessages = 40;
  static constexpr std::size_t kLane = 20 * kMtu;
  static constexpr std::size_t kArea = kMessages * kLane;

  BadLink(unsigned seed, unsigned percent) : random_(seed), percent_(percent) {
    for (Side& side : sides_) {
      mad::Random bytes{random_()};
      for (std::uint8_t& byte : side.end.at(0, kArea))
        byte = static_cast<std::uint8_t>(bytes.next());
      for (std::uint32_t n = 0; n < kMessages; ++n) side.plan.push_back(random_work(side.end, n));
    }
  }

  void run() {
    for (; now_ < 100'000 && !(done(sides_[0]) && done(sides_[1])); ++now_) {
      step(sides_[0], sides_[1]);
      step(sides_[1], sides_[0]);
      if (testing::Test::HasFailure()) return;
    }
    for (Side& side : sides_) {
      EXPECT_TRUE(done(side));
      EXPECT_GT(side.end.qp.counters().retransmitted, 0U);
      EXPECT_EQ(side.end.qp.counters().timeouts, 0U);
    }
  }

 private:
  struct Side {
    End end{kQp, 8, 4 * kArea};
    std::vector<Work> plan;
    std::uint32_t posted = 0;
    std::uint32_t completed = 0;
    std::uint32_t awaited = 0;  ///< Of the other side's plan.
    std::uint32_t receiving = 0;
    std::multimap<Ticks, Wire> inbox;
  };

  static bool done(const Side& side) { return side.completed == kMessages && side.receiving == 0; }

  Work random_work(End& end, std::uint32_t n) {
    const auto op = static_cast<Op>(random_() % 3);
    const std::size_t size = random_() % 2 == 0 ? random_() % kLane : random_() % 3 * kMtu;
    const std::size_t lane = n * kLane;
    if (op == Op::kRead) return {op, n, end.at(3 * kArea + lane, size), kAddress + lane, kKey};
    Work work{op, n, end.at(lane, size), kAddress + 2 * kArea + lane, kKey};
    if (random_() % 2 == 0) work.immediate = n;
    return work;
  }

  bool chance() { return random_() % 100 < percent_; }

  void step(Side& side, Side& other) {
    QueuePair& qp = side.end.qp;
    qp.tick(1);
    if (side.posted < kMessages && qp.post(side.plan[side.posted]) == Posted::kYes) ++side.posted;
    if (side.awaited < kMessages && random_() % 4 == 0)
      post_receive(side, other.plan[side.awaited]);
    while (!side.inbox.empty() && side.inbox.begin()->first <= now_) {
      const auto node = side.inbox.extract(side.inbox.begin());
      mad::Packet packet = mad::decode_packet(node.mapped()).value();
      packet.path = kPath;
      qp.handle(packet);
    }
    for (int i = 0; i < 3; ++i) {
      const auto packet = qp.poll_transmit();
      if (!packet || chance()) continue;
      other.inbox.emplace(now_ + 1 + (chance() ? random_() % 8 : 0), wire_of(*packet));
      if (chance()) other.inbox.emplace(now_ + 1 + random_() % 30, wire_of(*packet));
    }
    while (const auto completion = qp.poll_completion()) check(side, other, *completion);
  }

  static void post_receive(Side& side, const Work& coming) {
    if (coming.op == Op::kSend || coming.immediate) {
      if (!side.end.qp.post_receive(coming.id, side.end.at(kArea + coming.id * kLane, kLane)))
        return;
      ++side.receiving;
    }
    ++side.awaited;
  }

  static void check(Side& side, Side& other, const Completion& completion) {
    ASSERT_EQ(completion.status, Status::kSuccess);
    if (completion.kind != Completion::Kind::kWork) {
      const Work& work = other.plan.at(completion.id);
      EXPECT_EQ(completion.kind == Completion::Kind::kWritten, work.op == Op::kWrite);
      EXPECT_EQ(completion.length, work.local.size());
      EXPECT_EQ(completion.immediate, work.immediate);
      --side.receiving;
      return;
    }
    ASSERT_EQ(completion.id, side.completed++);
    const Work& work = side.plan[completion.id];
    const std::size_t area = work.op == Op::kRead ? 0 : work.op == Op::kSend ? 1 : 2;
    EXPECT_TRUE(std::ranges::equal(
        work.local, other.end.at(area * kArea + work.id * kLane, work.local.size())));
  }

  std::mt19937 random_;
  unsigned percent_;
  std::array<Side, 2> sides_;
  Ticks now_ = 0;
};

TEST(DataEngine, DeliversEachMessageOnceOverABadLinkWithoutATimeout) {
  for (unsigned seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    BadLink(seed, seed % 2 == 0 ? 3 : 10).run();
  }
}

/// Plays one side of Linux's rping: posts what Linux was asked to, and takes the other's packets.
class LinuxRping : public testing::TestWithParam<Role> {};

TEST_P(LinuxRping, EveryPacketIsOursByteForByte) {
  const auto file = test::linux_traces() / "rping.pcap";
  const auto req = test::read_messages<mad::Req>(file).at(0);
  const Path passive = mad::passive_path(req, test::read_datagrams(file).at(0).datagram.path);
  const Path path = GetParam() == Role::kPassive ? passive : passive.reversed();
  End end{mad::qp_attributes(GetParam(), req, test::read_messages<mad::Rep>(file).at(0), path)};

  const auto frames = test::read_frames(file);
  unsigned compared = 0;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const auto packet_at = [&](std::size_t n) {
      return mad::decode_frame(frames.at(n).link, frames[n].bytes)->packet;
    };
    const mad::Packet theirs = packet_at(i);
    if (mad::is_management(theirs)) continue;
    const Operation operation = mad::operation_of(theirs.bth.opcode);
    const mad::Reth& reth = theirs.reth;
    const Bytes data =
        operation == Operation::kReadRequest ? packet_at(i + 1).payload : theirs.payload;
    if (theirs.path.local_gid == path.local_gid) {
      if (operation == Operation::kSendOnly) end.receive(64);
      if (operation == Operation::kReadRequest) std::ranges::copy(data, end.memory.begin());
      end.regions[0] = {end.at(0, data.size()), reth.virtual_address, reth.rkey,
                        Access::kRemoteReadWrite};
      ASSERT_TRUE(end.qp.handle(theirs));
      EXPECT_TRUE(std::ranges::equal(data, end.at(0, data.size())));
      for (const Status status : end.statuses()) EXPECT_EQ(status, Status::kSuccess);
      continue;
    }
    if (!mad::is_response(operation)) {
      const Op op = operation == Operation::kReadRequest ? Op::kRead : segment_of(operation)->op;
      std::ranges::copy(theirs.payload, end.memory.begin());
      ASSERT_EQ(end.qp.post({op, 0, end.at(0, data.size()), reth.virtual_address, reth.rkey}),
                Posted::kYes);
    }
    const mad::Frame frame = *mad::decode_frame(frames[i].link, frames[i].bytes);
    const Bytes captured = frame.covered.subspan(frame.bth_offset);
    // The one difference: we set MigReq, as adapters do, and Soft-RoCE never does.
    mad::Packet ours = end.qp.poll_transmit().value();
    EXPECT_TRUE(ours.bth.migration_request);
    ours.bth.migration_request = false;
    ASSERT_EQ(wire_of(ours), Wire(captured.begin(), captured.end()))
        << "frame " << frames[i].number;
    ++compared;
  }
  EXPECT_EQ(compared, 18U);
  EXPECT_EQ(end.qp.ticks_until_due(), kNeverDue);
}

INSTANTIATE_TEST_SUITE_P(Sides, LinuxRping, testing::Values(Role::kActive, Role::kPassive));

}  // namespace
}  // namespace fpgacm::ref
