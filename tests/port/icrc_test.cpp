// The ICRC behind a UDP socket: what passes, for each way in which peers choose their IPv4 IDs.
#include "port/icrc.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "mad/random.hpp"
#include "port/udp/icrc_filter.hpp"
#include "support/traces.hpp"

namespace fpgacm::port {
namespace {

using namespace std::chrono_literals;
using mad::Operation;

constexpr std::uint8_t kRcMiddle = mad::opcode(mad::Service::kRc, Operation::kWriteMiddle);
constexpr std::uint8_t kRcOnly = mad::opcode(mad::Service::kRc, Operation::kSendOnly);
constexpr std::uint8_t kUcOnly = mad::opcode(mad::Service::kUc, Operation::kSendOnly);
constexpr std::uint8_t kUdOnly = mad::opcode(mad::Service::kUd, Operation::kSendOnly);
constexpr std::size_t kMadDatagram = 280;
constexpr std::size_t kLongestDatagram = 4136;
constexpr std::size_t kUncoveredByte = 4;

// A peer, and the filter that hears it.
class Listening {
 public:
  Listening(std::uint8_t opcode, std::size_t size) : storage_(UdpDatagram::kHeadroom + size) {
    datagram.bytes = MutableBytes{storage_}.last(size);
    datagram.bytes[0] = opcode;
    datagram.bytes[7] = opcode == kUdOnly ? 1 : 9;
  }

  /// Makes the next packet, which differs from all before it.
  void make(IpId id) {
    ++serial_;
    std::memcpy(&datagram.bytes[8], &serial_, sizeof serial_);
    remake(id);
  }
  void remake(IpId id) { store_icrc(header(id), datagram.bytes); }
  [[nodiscard]] PseudoHeader header(IpId id) const {
    return {datagram.source, datagram.destination, datagram.source_port, id};
  }

  void hear() {
    const IcrcFilter::Verdict verdict = filter.check(datagram, now += 1us);
    while (filter.has_decided()) {
      const IcrcFilter::Decided decided = filter.take_decided();
      if (decided.is_right) note_passed(decided.datagram.get());
    }
    if (verdict == IcrcFilter::Verdict::kRight) note_passed(datagram);
  }
  void send(IpId id) {
    make(id);
    hear();
  }
  void send_damaged(IpId id, std::size_t offset, unsigned mask) {
    damaged_.insert(serial_ + 1);
    make(id);
    datagram.bytes[offset] ^= static_cast<std::uint8_t>(mask);
    hear();
    datagram.bytes[offset] ^= static_cast<std::uint8_t>(mask);
  }

  UdpDatagram datagram{Gid::from_ipv4(0xc000'0202), Gid::from_ipv4(0xc000'0201), {}, 0, 50'000};
  IcrcFilter filter;
  Time now = 1h;
  std::vector<std::uint32_t> passed;  ///< Serial numbers, from 1.
  std::size_t damaged_passed = 0;

 private:
  void note_passed(const UdpDatagram& each) {
    std::uint32_t serial = 0;
    std::memcpy(&serial, &each.bytes[8], sizeof serial);
    passed.push_back(serial);
    damaged_passed += damaged_.count(serial);
  }

  std::vector<std::uint8_t> storage_;
  std::uint32_t serial_ = 0;
  std::set<std::uint32_t> damaged_;
};

struct ByteError {
  std::size_t offset;
  unsigned mask;
  IpId change;
};

// Tries each mask on each byte, and returns those that leave an ID with which the ICRC is right.
std::vector<ByteError> sweep(std::size_t size) {
  Listening peer{kRcMiddle, size};
  peer.make({});
  std::vector<ByteError> found;
  for (std::size_t offset = 0; offset < size; ++offset) {
    for (unsigned mask = 1; mask < 256 && offset != kUncoveredByte; ++mask) {
      peer.datagram.bytes[offset] ^= static_cast<std::uint8_t>(mask);
      if (const auto id = solve_for_id(peer.header({}), peer.datagram.bytes)) {
        found.push_back({offset, mask, *id});
      }
      peer.datagram.bytes[offset] ^= static_cast<std::uint8_t>(mask);
    }
  }
  return found;
}

const std::vector<ByteError>& hidden_errors() {
  static const std::vector<ByteError> kAll = sweep(kLongestDatagram);
  return kAll;
}

using Ids = std::function<IpId()>;
struct Habit {
  const char* name;
  Ids next;
};

std::vector<Habit> habits() {
  const auto counting = [](IpId id) { return [id]() mutable { return id = id + 1; }; };
  return {{"0", [] { return IpId{}; }},
          {"0, may fragment",
           [] {
             return IpId{0, true};
           }},
          {"another constant", [] { return IpId{0x1234}; }},
          {"counting from 1", counting({})},
          {"counting round the wrap", counting({0xfff0})},
          {"counting, may fragment", counting({0x8765, true})},
          {"GSO segments", [n = 0U]() mutable { return IpId{} + n++ % 61; }},
          {"counting, with losses", [id = IpId{0x5a05}, random = mad::Random{1}]() mutable {
             return id = id + 1 + (random.next() % 4 == 0 ? random.next() % 20 : 0);
           }}};
}

TEST(Icrc, IsThatOfTheWholeFrameAndNamesItsId) {
  mad::Random random{1};
  for (std::size_t size = 0; size <= mad::kMaxPayload; size += 4) {
    const Gid from = size % 12 == 0 ? Gid::link_local(Guid{7}) : Gid::from_ipv4(random.next());
    const Gid to = size % 12 == 0 ? Gid::link_local(Guid{8}) : Gid::from_ipv4(random.next());
    const IpId id{static_cast<std::uint16_t>(from.is_ipv4() ? random.next() : 0)};
    const std::vector<std::uint8_t> payload(size, 0x5a);
    const mad::Packet packet{.path = {from, to, 5}, .payload = payload};
    mad::Octets<kIcrcHeadroom + mad::kMaxFrameSize> storage{};
    const MutableBytes room = MutableBytes{storage}.subspan(kIcrcHeadroom);
    const mad::Framing framing{mad::Link::kRoceV2, 77, fast_crc32, id.number};
    const MutableBytes datagram = room.first(mad::encode_frame(framing, packet, room)->size())
                                      .subspan(mad::link_headers_size(framing.link, packet.path));
    ASSERT_EQ(solve_for_id({from, to, 77, {}}, datagram), id) << size;
  }
}

TEST(Icrc, TheAliasesAreAllThatASweepFinds) {
  for (const std::size_t size :
       {std::size_t{20}, kMadDatagram, std::size_t{1040}, kLongestDatagram}) {
    const std::vector<ByteError> found = size == kLongestDatagram ? hidden_errors() : sweep(size);
    EXPECT_TRUE(std::ranges::is_permutation(
        found, id_aliases(size), {},
        [](const ByteError& error) {
          return std::pair{error.offset, error.change};
        },
        [](const IdAlias& alias) {
          return std::pair{std::size_t{alias.offset}, alias.change};
        }))
        << size;
  }
  EXPECT_EQ(hidden_errors().size(), 36U);
}

TEST(Icrc, NoErrorInAByteOfAnAddressOrPortNamesAnId) {
  Listening peer{kRcMiddle, 1040};
  peer.make({});
  const auto names_id = [&] {
    return solve_for_id(peer.header({}), peer.datagram.bytes).has_value();
  };
  for (unsigned mask = 1; mask < 256; ++mask) {
    for (Gid* address : {&peer.datagram.source, &peer.datagram.destination}) {
      for (std::uint8_t& byte : MutableBytes{address->bytes}.last(4)) {
        byte ^= static_cast<std::uint8_t>(mask);
        EXPECT_FALSE(names_id()) << mask;
        byte ^= static_cast<std::uint8_t>(mask);
      }
    }
    for (const unsigned shift : {0, 8}) {
      peer.datagram.source_port ^= static_cast<std::uint16_t>(mask << shift);
      EXPECT_FALSE(names_id()) << mask;
      peer.datagram.source_port ^= static_cast<std::uint16_t>(mask << shift);
    }
  }
}

TEST(IcrcFilter, PassesNothingOfASweepOverEachByteAndMask) {
  for (Habit& habit : habits()) {
    Listening peer{kRcOnly, kMadDatagram};
    for (int i = 0; i < 2; ++i) peer.send(habit.next());
    for (std::size_t offset = 0; offset < kMadDatagram; ++offset) {
      for (unsigned mask = 1; mask < 256 && offset != kUncoveredByte; ++mask)
        peer.send_damaged(habit.next(), offset, mask);
    }
    EXPECT_EQ(peer.passed.size(), 2U) << habit.name;
    for (int i = 0; i < 2; ++i) peer.send(habit.next());
    EXPECT_EQ(peer.passed.size(), 4U) << habit.name;
    EXPECT_EQ(peer.damaged_passed, 0U) << habit.name;
  }
}

// The other errors name no ID, as the sweep shows. Each of these is the first damage on its link.
TEST(IcrcFilter, PassesNoErrorThatLooksLikeAnotherId) {
  for (const std::uint8_t opcode : {kRcMiddle, kRcOnly, kUcOnly}) {
    for (const ByteError& error : hidden_errors()) {
      for (Habit& habit : habits()) {
        Listening peer{opcode, kLongestDatagram};
        for (int i = 0; i < 61; ++i) peer.send(habit.next());
        peer.send_damaged(habit.next(), error.offset, error.mask);
        peer.send(habit.next());
        EXPECT_EQ(peer.damaged_passed, 0U) << habit.name << ", byte " << error.offset;
        EXPECT_EQ(peer.passed.size(), 62U) << habit.name << ", byte " << error.offset;
      }
    }
  }
}

TEST(IcrcFilter, PassesNoErrorThatEveryPacketHas) {
  for (const ByteError& error : hidden_errors()) {
    for (const auto& [step, starts_well] :
         {std::pair{0U, true}, {1U, true}, {0U, false}, {1U, false}}) {
      Listening peer{kUcOnly, kLongestDatagram};
      if (starts_well) peer.send({});
      for (unsigned i = 1; i < 20; ++i)
        peer.send_damaged(IpId{} + i * step, error.offset, error.mask);
      EXPECT_EQ(peer.damaged_passed, 0U) << error.offset;
    }
  }
}

TEST(IcrcFilter, PassesNoErrorInAFirstPacketOrRightAfterAJump) {
  for (const ByteError& error : hidden_errors()) {
    for (const std::uint8_t opcode : {kRcMiddle, kRcOnly}) {
      Listening peer{opcode, kLongestDatagram};
      for (const IpId id : {IpId{0x4321}, IpId{0x9000}}) {
        peer.send_damaged(id, error.offset, error.mask);
        for (unsigned i = 1; i <= 3; ++i) peer.send(id + i);
      }
      EXPECT_THAT(peer.passed, testing::ElementsAre(2, 3, 4, 6, 7, 8)) << error.offset;
    }
    if (error.offset >= kMadDatagram) continue;
    Listening board{kUdOnly, kMadDatagram};
    board.send_damaged({}, error.offset, error.mask);
    board.send({});
    EXPECT_THAT(board.passed, testing::ElementsAre(2)) << error.offset;
  }
}

// Each way in which a flow can stand when its count skips.
TEST(IcrcFilter, PassesNoErrorInTheEndOfAnRcMessageAfterASkip) {
  for (const ByteError& error : hidden_errors()) {
    for (const Duration pause : std::to_array<Duration>({0ms, 130ms, 3s, 1min})) {
      for (const auto& [before, after] :
           {std::pair{10U, 0U}, {200U, 0U}, {2500U, 0U}, {10U, 9000U}, {200U, 200U}}) {
        Listening peer{kRcOnly, kLongestDatagram};
        IpId id{0x0400};
        for (int i = 0; i < 9; ++i) peer.send(id = id + 1);
        peer.now += pause;
        peer.send_damaged(id = id + 1 + before, error.offset, error.mask);
        id = id + after;
        for (int i = 0; i < 2; ++i) peer.send(id = id + 1);
        const std::vector<std::uint32_t> all_but_it{1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12};
        ASSERT_EQ(peer.passed, all_but_it) << error.offset << ", " << before << ", " << after;
      }
    }
  }
}

TEST(IcrcFilter, HoldsAndCountsAUcErrorThatLeapsAfterAShortSkip) {
  std::size_t leaps = 0;
  for (const ByteError& error : hidden_errors()) {
    Listening peer{kUcOnly, kLongestDatagram};
    IpId id{0x0400};
    for (int i = 0; i < 3; ++i) peer.send(id = id + 1);
    const auto step = static_cast<std::uint16_t>(((id + 11) ^ error.change).number - id.number);
    if (!error.change.may_fragment && step <= 4096 + 130) continue;
    ++leaps;
    peer.now += 130ms;
    peer.send_damaged(id + 11, error.offset, error.mask);
    EXPECT_EQ(peer.filter.held_uc(), 1U);
    EXPECT_TRUE(peer.filter.holds_from(peer.datagram.source));
    EXPECT_FALSE(peer.filter.holds_from(peer.datagram.destination));
    peer.send(id + 12);
    EXPECT_THAT(peer.passed, testing::ElementsAre(1, 2, 3, 5)) << error.offset;
    EXPECT_EQ(peer.filter.held_uc(), 0U);
  }
  EXPECT_GE(leaps, 30U);
}

// Linux skips up to an ID for each idle millisecond, and a board as many as it sends to others.
TEST(IcrcFilter, GivesOutEachUcMessageOfAHealthyPeerAsItEnds) {
  for (unsigned seed = 1; seed <= 2000; ++seed) {
    mad::Random random{seed};
    const auto below = [&](std::uint32_t limit) { return (random.next() >> 8U) % limit; };
    const bool is_linux = seed % 2 == 0;
    const std::uint32_t longest_pause = std::array{50U, 400U, 5000U, 100'000U}[below(4)];
    const std::uint32_t packets = 1 + below(3);
    Listening peer{kUcOnly, seed % 4 < 2 ? kLongestDatagram : 1040};
    IpId id = IpId{} + below(2) * below(0x10000);
    std::size_t sent = 0;
    for (int message = 0; message < 60; ++message) {
      for (std::uint32_t left = packets; left > 0; --left, ++sent) {
        peer.datagram.bytes[0] = mad::opcode(
            mad::Service::kUc, left > 1 ? Operation::kSendMiddle : Operation::kSendLast);
        peer.send(id = id + 1);
      }
      ASSERT_EQ(peer.passed.size(), sent) << "seed " << seed << ", message " << message;
      const std::uint32_t pause = 20 + below(longest_pause);
      peer.now += pause * 1ms;
      id = id + below(is_linux ? pause : 4096);
    }
  }
}

TEST(IcrcFilter, PassesNoErrorInAMadAfterAShortSkipOrAStream) {
  for (const ByteError& error : sweep(kMadDatagram)) {
    for (const unsigned streamed : {0, 1000}) {
      Listening control{kUdOnly, kMadDatagram};
      Listening data{kRcOnly, 20};
      data.filter = control.filter.sibling();
      IpId id{0x5a05};
      for (int i = 0; i < 2; ++i) control.send(id = id + 1);
      for (unsigned i = 0; i < streamed; ++i) data.send(id = id + 1);
      control.send_damaged(id + (streamed == 0 ? 50 : 1), error.offset, error.mask);
      EXPECT_THAT(control.passed, testing::ElementsAre(1, 2)) << error.offset;
    }
  }
}

TEST(IcrcFilter, TakesTheFirstDataOfALinuxThatIdledSinceTheHandshake) {
  Listening control{kUdOnly, kMadDatagram};
  Listening data{kUcOnly, 1040};
  data.filter = control.filter.sibling();
  control.send({0x5a05});
  data.now += 1s;
  data.send(IpId{0x5a05} + 700);
  EXPECT_THAT(data.passed, testing::ElementsAre(1));
}

// Damage leaves each of 2^32 ICRCs alike, and 2^17 of those name an ID: here is each of them.
TEST(IcrcFilter, PassesRandomDamageAtMostOnceIn2To24) {
  for (const unsigned step : {0, 1}) {
    Listening peer{kRcOnly, 20};
    IpId id{0x7000};
    for (int i = 0; i < 100; ++i) peer.send(id = id + step);
    std::size_t passes = 0;
    for (std::uint32_t change = 1; change < 1U << 17U; ++change) {
      peer.passed.clear();
      id = id + step;
      peer.send((id + change) ^ IpId{0, change >> 16U != 0});
      peer.send(id = id + step);
      if (peer.passed.size() == 1) continue;
      ++passes;
      peer.filter = {};
      for (int i = 0; i < 100; ++i) peer.send(id = id + step);
    }
    EXPECT_GT(passes, 0U);
    EXPECT_LE(passes, 256U);
  }
}

// After a pause, so long a skip would pass at once.
TEST(IcrcFilter, PassesNoMoreInASteadyUcFlowThatHasHadNoDamage) {
  std::size_t passes = 0;
  for (std::uint32_t skip = 1; skip < 5000; ++skip) {
    Listening peer{kUcOnly, 20};
    IpId id{0x7000};
    for (int i = 0; i < 100; ++i) peer.send(id = id + 1);
    peer.send(id + 1 + skip);
    peer.send(id + 2);
    passes += peer.passed.size() - 101;
  }
  EXPECT_GT(passes, 0U);
  EXPECT_LE(passes, 256U);
}

void expect_all_in_order(const Listening& peer, std::uint32_t first, std::uint32_t last) {
  std::vector<std::uint32_t> all(last - first + 1);
  std::iota(all.begin(), all.end(), first);
  ASSERT_GE(peer.passed.size(), all.size());
  EXPECT_TRUE(std::ranges::equal(std::span{peer.passed}.last(all.size()), all));
}

TEST(IcrcFilter, LosesNothingToBurstsOfLossOrOtherTraffic) {
  for (const std::uint8_t opcode : {kRcMiddle, kUcOnly}) {
    Listening peer{opcode, 1040};
    mad::Random random{2};
    IpId id{0xc96c};
    for (int burst = 0; burst < 300; ++burst) {
      id = id + random.next() % 3000;
      for (int i = 0; i < 16; ++i) peer.send(id = id + 1);
    }
    expect_all_in_order(peer, 1, 300 * 16);
  }
}

TEST(IcrcFilter, LosesNothingOfAPeerWithRandomIdsOnceItKnowsThat) {
  for (const std::size_t size : {std::size_t{20}, kLongestDatagram}) {
    Listening peer{kUcOnly, size};
    mad::Random random{3};
    peer.send_damaged({}, 12, 1);
    for (int i = 0; i < 5000; ++i) peer.send(IpId{} + (random.next() >> 8U));
    expect_all_in_order(peer, 30, 5001);
    peer.send_damaged({0x1111}, size - 8, 1);
    if (size > 173) peer.send_damaged({0x2222}, 173, 8);  // It looks like Don't Fragment.
    peer.send({0x3333});
    EXPECT_EQ(peer.damaged_passed, 0U);
    EXPECT_GT(peer.passed.back(), 5002U);
  }
}

TEST(IcrcFilter, SeldomMakesALinuxThatIdlesSendAgain) {
  for (const std::uint8_t opcode : {kRcOnly, kUcOnly, kUdOnly}) {
    Listening peer{opcode, 1040};
    mad::Random random{4};
    IpId id{0x9eb1};
    for (int i = 0; i < 2; ++i) peer.send(id = id + 1);
    int resends = 0;
    for (std::uint32_t serial = 3; serial < 500; ++serial) {
      const std::uint32_t idle = 1 + random.next() % 2500;
      peer.now += idle * 1ms;
      const IpId last = id;
      peer.send(id = id + 1 + random.next() % idle);
      if (peer.passed.back() != serial) {
        // Only if it could as well be another of Linux's IDs, with an error in one byte.
        EXPECT_TRUE(std::ranges::any_of(id_aliases(1040), [&](const IdAlias& alias) {
          return static_cast<std::uint16_t>((id ^ alias.change).number - last.number) < idle + 16;
        }));
        ++resends;
        peer.remake(id = id + 200);
        peer.hear();
      }
      ASSERT_EQ(peer.passed.back(), serial);
    }
    EXPECT_LE(resends, opcode == kUdOnly ? 0 : 10);
  }
}

TEST(IcrcFilter, AResendEndsAnyLockOut) {
  for (const IpId after_reboot : {IpId{0x4444}, IpId{0x4444, true}, IpId{0, true}, IpId{0x771c}}) {
    for (const unsigned step : {0, 500}) {
      Listening peer{kUdOnly, kMadDatagram};
      for (int i = 0; i < 3; ++i) peer.send({});
      peer.now += 10s;
      peer.send(after_reboot);
      peer.remake(after_reboot + step);
      peer.hear();
      peer.send(after_reboot + step);
      EXPECT_THAT(peer.passed, testing::ElementsAre(1, 2, 3, 4, 5)) << after_reboot.number;
    }
  }
}

TEST(IcrcFilter, ADataPortKnowsWhatTheHandshakeShowed) {
  Listening control{kUdOnly, kMadDatagram};
  Listening data{kRcOnly, 1040};
  data.filter = control.filter.sibling();
  control.send({0x5a05});
  for (unsigned i = 1; i <= 1000; ++i) {
    data.send(IpId{0x5a05} + i);
    ASSERT_EQ(data.passed.size(), i);
  }
  control.send_damaged({}, 12, 1);
  control.send(IpId{0x5a05} + 1001);
  EXPECT_THAT(control.passed, testing::ElementsAre(1, 3));
}

TEST(IcrcFilter, AFloodOfFlowsLeavesNoneUnaccountedFor) {
  Listening peer{kRcMiddle, 20};
  std::size_t dropped = 0;
  for (std::uint32_t address = 1; address <= 20'000; ++address) {
    peer.datagram.source = Gid::from_ipv4(address);
    peer.make({0x4444});
    ASSERT_EQ(peer.filter.check(peer.datagram, peer.now), IcrcFilter::Verdict::kLater);
    while (peer.filter.has_decided()) dropped += peer.filter.take_decided().is_right ? 0 : 1;
  }
  EXPECT_GE(dropped, 20'000U - 4096U);
}

TEST(IcrcFilter, PassesEachOfLinuxsPacketsAtOnce) {
  int count = 0;
  for (const auto& file : test::traces_in(test::linux_traces())) {
    std::map<Gid, IcrcFilter> hosts;
    for (auto& [number, time, link, bytes] : test::read_frames(file)) {
      const auto frame = mad::decode_frame(link, bytes);
      if (!frame || bytes[0] != 0x45) continue;
      const Path& path = frame->packet.path;
      const auto port = mad::decode_at<mad::UdpHeader>(bytes, mad::Ipv4Header::kSize).source_port;
      const MutableBytes all = MutableBytes{bytes}.first(frame->covered.size() + mad::kIcrcSize);
      const StoredDatagram datagram{
          {path.remote_gid, path.local_gid, all.subspan(frame->bth_offset), 0, port}};
      EXPECT_EQ(hosts[path.local_gid].check(datagram.get(), time), IcrcFilter::Verdict::kRight)
          << file << " frame " << number;
      ++count;
    }
  }
  EXPECT_GT(count, 50);
}

}  // namespace
}  // namespace fpgacm::port
