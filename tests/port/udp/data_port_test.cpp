// Data ports on real sockets, in a network namespace of the test's own.
#include <gmock/gmock.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <filesystem>
#include <set>
#include <thread>

#include "data/qp/soft/adapter.hpp"
#include "mad/frame.hpp"
#include "os/descriptor.hpp"
#include "port/record/record.hpp"
#include "port/routes.hpp"
#include "port/udp/udp.hpp"
#include "support/network.hpp"
#include "support/printers.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"

namespace fpgacm::port {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Port = std::unique_ptr<Transport>;

constexpr std::uint32_t kA = 0xf0'0100;
constexpr std::uint32_t kB = 0xf0'0200;
constexpr std::array<std::uint8_t, 8> kWords{1, 2, 3, 4, 5, 6, 7, 8};
const Gid kHost = Gid::from_ipv4(0x7f00'0001);
const Gid kBoard = Gid::from_ipv4(0x7f00'0002);

Port must(Result<Port> port) {
  if (!port) throw std::runtime_error(to_string(port.error()));
  return std::move(*port);
}

mad::Packet packet_for(std::uint32_t qpn) {
  return {.path = {.local_gid = kBoard, .remote_gid = kHost, .traffic_class = 0x68, .hop_limit = 9},
          .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kSendMiddle),
                  .destination_qp = Qpn{qpn}},
          .payload = kWords};
}

bool is_readable(const Transport& port, int milliseconds) {
  pollfd watched{port.descriptor(), POLLIN, 0};
  return ::poll(&watched, 1, milliseconds) == 1;
}

// By the loop that `has_backlog` describes.
std::vector<std::uint32_t> qpns_at(Transport& port, std::size_t expected) {
  std::vector<std::uint32_t> qpns;
  while (port.has_backlog() || is_readable(port, qpns.size() < expected ? 5000 : 0)) {
    const auto packet = port.receive();
    if (!packet) continue;
    EXPECT_THAT(packet->payload, testing::ElementsAreArray(kWords));
    qpns.push_back(packet->bth.destination_qp.value);
  }
  return qpns;
}

class DataPort : public testing::Test {
 protected:
  void SetUp() override {
    ENTER_OWN_NETWORK();
    first_ = must(open_udp({kHost}));
    board_ = must(open_udp({kBoard}));
  }

  Port open(std::uint32_t qpn) { return must(first_->open_data_port(Qpn{qpn})); }

  void send(const std::vector<std::uint32_t>& qpns) {
    board_->hold_sends();
    for (const std::uint32_t qpn : qpns) EXPECT_TRUE(board_->send(packet_for(qpn)));
    EXPECT_EQ(board_->release_sends(), 0U);
  }

  // As one batch, which is what GRO makes of a flow.
  void send_merged(const std::vector<std::uint32_t>& qpns) {
    std::vector<std::uint8_t> all;
    std::uint16_t identification = 0;
    for (const std::uint32_t qpn : qpns) {
      mad::Octets<mad::kMaxFrameSize> storage;
      const mad::Framing framing{.link = mad::Link::kRoceV2,
                                 .ipv4_identification = identification++};
      const Bytes datagram = mad::encode_frame(framing, packet_for(qpn), storage)->subspan(28);
      all.insert(all.end(), datagram.begin(), datagram.end());
    }
    board_.reset();
    const os::Descriptor socket{::socket(AF_INET, SOCK_DGRAM, 0)};
    const SocketAddress from = socket_address(AF_INET, kBoard, mad::kRoceV2Port);
    const SocketAddress to = socket_address(AF_INET, kHost, mad::kRoceV2Port);
    const int size = static_cast<int>(all.size() / qpns.size());
    ASSERT_EQ(::bind(socket.get(), &from.any, sizeof from), 0);
    ASSERT_EQ(::setsockopt(socket.get(), IPPROTO_UDP, UDP_SEGMENT, &size, sizeof size), 0);
    ASSERT_GT(::sendto(socket.get(), all.data(), all.size(), 0, &to.any, sizeof to), 0);
  }

  Port first_;
  Port board_;
};

TEST_F(DataPort, GetsItsBlockAndNothingElse) {
  const Port a = open(kA);
  const Port b = open(kB);
  send({kA - 1, kA, kB, kA + 255, 1, kB + 256});
  EXPECT_THAT(qpns_at(*a, 2), ElementsAre(kA, kA + 255));
  EXPECT_THAT(qpns_at(*b, 1), ElementsAre(kB));
  EXPECT_THAT(qpns_at(*first_, 3), ElementsAre(kA - 1, 1, kB + 256));
}

TEST_F(DataPort, WorksOnAnUnboundPort) {
  first_.reset();
  board_.reset();
  first_ = must(open_udp({}));
  const Port a = open(kA);
  ASSERT_TRUE(first_->send(packet_for(kA)));
  ASSERT_TRUE(a->send(packet_for(7)));
  EXPECT_THAT(qpns_at(*a, 1), ElementsAre(kA));
  EXPECT_THAT(qpns_at(*first_, 1), ElementsAre(7));
}

TEST_F(DataPort, LeavesThePortTakenForOthers) {
  const Port a = open(kA);
  EXPECT_EQ(open_udp({kHost}).error().code, ErrorCode::kCmClassTaken);
  EXPECT_EQ(open_udp({}).error().code, ErrorCode::kCmClassTaken);
}

TEST_F(DataPort, RefusesABlockInUseOrOutOfRange) {
  const Port a = open(kA);
  EXPECT_THAT(first_->open_data_port(Qpn{kA + 1}).error().cause, HasSubstr("already"));
  EXPECT_FALSE(first_->open_data_port(Qpn{0x100}));
  EXPECT_FALSE(first_->open_data_port(Qpn{0xff'ff00}));
}

TEST_F(DataPort, ClosingOneMovesNoOtherAndLeavesNothingBehind) {
  Port a = open(kA);
  const Port b = open(kB);
  send({kA});
  ASSERT_TRUE(is_readable(*a, 5000));
  std::thread{[&] { a.reset(); }}.join();
  send({kA + 1, kB});
  EXPECT_THAT(qpns_at(*b, 1), ElementsAre(kB));
  EXPECT_THAT(qpns_at(*first_, 1), ElementsAre(kA + 1));
  a = open(kA);
  EXPECT_THAT(qpns_at(*a, 0), IsEmpty());
}

TEST_F(DataPort, OutlivesTheFirstPortAndThenFreesTheAddress) {
  Port a = open(kA);
  first_.reset();
  send({1, kA});
  EXPECT_THAT(qpns_at(*a, 1), ElementsAre(kA));
  a.reset();
  EXPECT_TRUE(open_udp({kHost}));
}

TEST_F(DataPort, IsNotClosedByAForkedChild) {
  Port a = open(kA);
  const pid_t child = ::fork();
  if (child == 0) {
    a.reset();
    ::_exit(0);
  }
  ASSERT_EQ(::waitpid(child, nullptr, 0), child);
  send({kA});
  EXPECT_THAT(qpns_at(*a, 1), ElementsAre(kA));
}

TEST_F(DataPort, IsRecordedInTheFirstPortsFileAtTheEndOfEachBatch) {
  const test::TempFolder folder;
  first_ = must(record(std::move(first_), folder.file("a.pcap")));
  const Port a = open(kA);
  // Nothing asks for them to be written, and each has the same size.
  const auto recorded = [&](std::size_t count) {
    const Time deadline = a->now() + test::kPatience;
    while (std::filesystem::file_size(folder.file("a.pcap")) < 24 + 82 * count &&
           a->now() < deadline) {
      std::this_thread::yield();
    }
    return test::read_frames(folder.file("a.pcap")).size();
  };
  send({kA, kA, kA, 1});
  EXPECT_EQ(qpns_at(*a, 3).size(), 3U);
  ASSERT_EQ(recorded(3), 3U);
  EXPECT_EQ(test::read_frames(folder.file("a.pcap"))[0].bytes[1], 0x68) << "the traffic class";
  EXPECT_EQ(qpns_at(*first_, 1).size(), 1U);
  EXPECT_EQ(recorded(4), 4U);
  first_.reset();
  a->hold_sends();
  EXPECT_TRUE(a->send(packet_for(7)));
  a->release_sends();
  EXPECT_EQ(recorded(5), 5U);
}

TEST_F(DataPort, PacketsForAnEarlierRunsStreamAreNoCauseButASwappedQpnIs) {
  const Port a = open(kA);
  const Gid peer = Gid::from_ipv4(0xc000'0207);
  const auto blames = [&](Transport& port, std::optional<Qpn> block, std::uint32_t qpn) {
    port.forget_dropped(peer);
    data::SoftAdapter{port, 1, block}.handle(
        {.path = {.remote_gid = peer}, .bth = {.destination_qp = Qpn{qpn}}});
    return !port.dropped_from(peer).findings.empty();
  };
  EXPECT_FALSE(blames(*first_, {}, kA + 3 * kQpnsPerDataPort));
  EXPECT_TRUE(blames(*first_, {}, __builtin_bswap32(kA + 239) >> 8U));
  EXPECT_TRUE(blames(*a, Qpn{kA}, kA + 1));
}

TEST_F(DataPort, ItsAdapterKeepsToItsBlockAndOthersKeepOut) {
  const Port a = open(kA);
  const auto adapter = data::make_soft_adapter(*a, 1, Qpn{kA});
  std::vector<std::shared_ptr<data::Endpoint>> endpoints;
  std::set<std::uint32_t> qpns;
  for (std::uint32_t i = 0; i < 240; ++i) {
    endpoints.push_back(*adapter->create(QpType::kRc, Role::kActive, {}));
    qpns.insert(endpoints.back()->qpn().value);
  }
  EXPECT_EQ(*qpns.begin(), kA);
  EXPECT_EQ(*qpns.rbegin(), kA + 239);
  EXPECT_EQ(adapter->create(QpType::kRc, Role::kActive, {}).error().code, ErrorCode::kExhausted);
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto other = data::make_soft_adapter(*first_, seed);
    EXPECT_FALSE(is_data_port_qpn((*other->create(QpType::kRc, Role::kActive, {}))->qpn()));
  }
}

TEST_F(DataPort, HasALimit) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  SKIP_UNLESS(files.rlim_cur > 4 * kMostDataPorts, "too few descriptors are allowed");
  std::vector<Port> ports;
  ports.reserve(kMostDataPorts);
  for (std::uint32_t i = 0; i < kMostDataPorts; ++i)
    ports.push_back(open(kA + i * kQpnsPerDataPort));
  EXPECT_EQ(first_->open_data_port(kFirstDataPortQpn).error().code, ErrorCode::kExhausted);
  const std::uint32_t last = kA + (kMostDataPorts - 1) * kQpnsPerDataPort;
  send({last});
  EXPECT_THAT(qpns_at(*ports.back(), 1), ElementsAre(last));
}

TEST_F(DataPort, AMergedBatchIsSortedOut) {
  const Port a = open(kA);
  const Port b = open(kB);
  send_merged({kA, 1, kB, kA});
  EXPECT_THAT(qpns_at(*a, 2), ElementsAre(kA, kA));
  EXPECT_THAT(qpns_at(*b, 1), ElementsAre(kB));
  EXPECT_THAT(qpns_at(*first_, 1), ElementsAre(1));
}

TEST_F(DataPort, AFullMailboxCountsWhatItLoses) {
  const Port a = open(kA);
  std::vector<std::uint32_t> batch(51, kA);
  batch.front() = 1;
  for (int i = 0; i < 3; ++i) send_merged(batch);
  EXPECT_EQ(qpns_at(*first_, 3).size(), 3U);
  EXPECT_EQ(qpns_at(*a, 128).size(), 128U);
  EXPECT_EQ(a->drops().queue_full, 22U);
}

}  // namespace
}  // namespace fpgacm::port
