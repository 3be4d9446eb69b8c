#include <gmock/gmock.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <numeric>

#include "mad/frame.hpp"
#include "port/faults.hpp"
#include "port/record/record.hpp"
#include "sa/rmpp.hpp"
#include "support/printers.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"

namespace fpgacm::port {
namespace {

using Payload = std::vector<std::uint8_t>;

// Receives what it sends, on virtual time.
class Echo final : public Transport {
 public:
  explicit Echo(mad::Link link = mad::Link::kInfiniBand)
      : info_{.link = link, .reassembles_tables = true} {}

  void inject(const mad::Packet& packet) {
    queue_.emplace_back(packet, Payload{packet.payload.begin(), packet.payload.end()});
  }

  [[nodiscard]] const PortInfo& port() const override { return info_; }
  Result<> send(const mad::Packet& packet) override {
    inject(packet);
    return {};
  }
  std::optional<mad::Packet> receive() override {
    if (queue_.empty()) return std::nullopt;
    current_ = std::move(queue_.front());
    queue_.pop_front();
    current_.first.payload = current_.second;
    return current_.first;
  }
  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] int descriptor() const override { return -1; }
  bool wait(Time deadline, std::span<const int> /*others*/) override {
    if (deadline != kNever) now_ = std::max(now_, deadline);
    return deadline != kNever;
  }
  [[nodiscard]] Drops drops() const override { return {}; }

 private:
  PortInfo info_;
  std::deque<std::pair<mad::Packet, Payload>> queue_;
  std::pair<mad::Packet, Payload> current_;
  Time now_{};
};

const mad::Datagram kDatagram{.path = {.local_lid = Lid{2}, .remote_lid = Lid{3}}};

TEST(Record, WritesBothDirectionsOfEachLinkAtOnce) {
  const Path ipv4{
      .local_gid = Gid::from_ipv4(1), .remote_gid = Gid::from_ipv4(2), .hop_limit = 255};
  const Path ipv6{.local_gid = Gid::link_local(Guid{1}),
                  .remote_gid = Gid::link_local(Guid{2}),
                  .hop_limit = 255};
  const test::TempFolder folder;
  for (const auto& [link, path] : {std::pair{mad::Link::kInfiniBand, kDatagram.path},
                                   {mad::Link::kRoceV2, ipv4},
                                   {mad::Link::kRoceV2, ipv6}}) {
    auto port = record(std::make_unique<Echo>(link), folder.file("a.pcap"), /*overwrite=*/true);
    const mad::Datagram datagram{.path = path};
    ASSERT_TRUE((*port)->send(mad::packet_of(datagram)));
    (*port)->wait(std::chrono::milliseconds{1500}, {});
    ASSERT_TRUE((*port)->receive());

    const auto frames = test::read_frames(folder.file("a.pcap"));
    ASSERT_EQ(frames.size(), 2U);
    const auto out = mad::decode_frame(link, frames[0].bytes);
    const auto in = mad::decode_frame(link, frames[1].bytes);
    ASSERT_TRUE(out && in);
    EXPECT_EQ(out->packet.path, path.reversed());
    EXPECT_EQ(in->packet.path, path);
    EXPECT_TRUE(mad::icrc_is_right(link, *in));
    EXPECT_EQ(frames[1].time - frames[0].time, std::chrono::milliseconds{1500});
  }
}

TEST(Record, WritesATableAsSegmentsThatReassemble) {
  const test::TempFolder folder;
  for (const std::size_t size : {0U, 112U, 200U, 201U, 400U, 112U * 50}) {
    Payload table(sa::kDataOffset + size);
    std::iota(table.begin(), table.end(), std::uint8_t{0});
    ASSERT_TRUE(mad::encode_at(
        mad::Header{.mgmt_class = mad::MadClass::kSa, .method = mad::Method::kGetTableResp},
        table));
    mad::Packet packet = mad::packet_of(kDatagram);
    packet.payload = table;
    auto echo = std::make_unique<Echo>();
    echo->inject(packet);
    auto port = record(std::move(echo), folder.file("a.pcap"), /*overwrite=*/true);
    EXPECT_EQ((*port)->receive()->payload.size(), table.size());

    sa::RmppReceiver receiver;
    Payload rebuilt(table.begin(), table.begin() + sa::kDataOffset);
    for (const auto& each : test::read_datagrams(folder.file("a.pcap"), mad::MadClass::kSa)) {
      const auto step = receiver.handle(sa::headers_of(each.datagram.mad).rmpp);
      ASSERT_TRUE(step.accepted && !step.aborted) << size;
      std::copy_n(&each.datagram.mad[sa::kDataOffset], *step.accepted, std::back_inserter(rebuilt));
    }
    EXPECT_GE(receiver.received(), 1U);
    EXPECT_EQ(rebuilt, table);
  }
}

TEST(Record, AFullDiskKeepsTheTrafficAndTheEarlierPackets) {
  const test::TempFolder folder;
  EXPECT_EQ(record(std::make_unique<Echo>(), folder.file("no/a.pcap")).error().code,
            ErrorCode::kInvalidArgument);

  auto port = record(std::make_unique<Echo>(), folder.file("a.pcap"));
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit two_and_a_half_packets{830, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &two_and_a_half_packets);
  int echoed = 0;
  for (int i = 0; i < 5; ++i) {
    if ((*port)->send(mad::packet_of(kDatagram)) && (*port)->receive()) ++echoed;
  }
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);

  EXPECT_EQ(echoed, 5);
  EXPECT_THAT((*port)->health().error().cause, testing::HasSubstr("a.pcap"));
  EXPECT_EQ(test::read_frames(folder.file("a.pcap")).size(), 2U);
}

TEST(Record, ABatchThatFillsTheDiskKeepsItsWholePackets) {
  const test::TempFolder folder;
  auto port = record(std::make_unique<Echo>(), folder.file("a.pcap"));
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit two_and_a_half_packets{830, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &two_and_a_half_packets);
  (*port)->hold_sends();
  for (int i = 0; i < 5; ++i) EXPECT_TRUE((*port)->send(mad::packet_of(kDatagram)));
  const Result<> health = (*port)->health();
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);

  EXPECT_FALSE(health);
  EXPECT_EQ(test::read_frames(folder.file("a.pcap")).size(), 2U);
}

// Sends the numbers from 0 to 199, and returns those that come back.
Payload echo_through(const FaultOptions& options) {
  const auto port = with_faults(std::make_unique<Echo>(), options);
  for (std::uint8_t i = 0; i < 200; ++i) EXPECT_TRUE(port->send({.payload = {&i, 1}}));
  Payload received;
  do {
    while (const auto packet = port->receive()) received.push_back(packet->payload[0]);
  } while (port->wait(kNever, {}));
  return received;
}

TEST(Faults, EachKindDoesWhatItSaysInBothDirections) {
  const Payload clean = echo_through({});
  EXPECT_EQ(clean.size(), 200U);
  EXPECT_TRUE(std::is_sorted(clean.begin(), clean.end()));
  EXPECT_EQ(echo_through({.drop = 1}).size(), 0U);
  EXPECT_NEAR(static_cast<double>(echo_through({.drop = 0.5}).size()), 50, 20);
  EXPECT_EQ(echo_through({.repeat = 1}).size(), 800U);

  Payload delayed = echo_through({.delay = 0.5});
  EXPECT_NE(delayed, clean);
  std::sort(delayed.begin(), delayed.end());
  EXPECT_EQ(delayed, clean);
}

TEST(Faults, TheSeedDecidesTheRun) {
  const auto run = [](std::uint64_t seed) { return echo_through({seed, 0.1, 0.1, 0.1}); };
  EXPECT_EQ(run(1), run(1));
  EXPECT_NE(run(1), run(2));
}

TEST(Faults, HoldsABoundedNumberOfPackets) {
  const auto port = with_faults(std::make_unique<Echo>(), {.delay = 1});
  for (std::size_t i = 0; i < kMaxHeldPackets + 5; ++i) EXPECT_TRUE(port->send({}));
  EXPECT_EQ(port->drops().queue_full, 5U);
}

}  // namespace
}  // namespace fpgacm::port
