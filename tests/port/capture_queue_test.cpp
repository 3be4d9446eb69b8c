// A recording on real time, to a file that is slow or stalls.
#include "port/record/capture_queue.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <thread>

#include "port/real_time.hpp"
#include "port/record/record.hpp"
#include "support/must.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"

namespace fpgacm::port {
namespace {

constexpr std::size_t kRecordSize = 16 + 14 + 28 + 12 + mad::kMaxPayload + 4;
constexpr std::size_t kQueueful =
    CaptureQueue::kMostBuffers * (CaptureQueue::kBufferSize / kRecordSize + 1);

// It always has another packet, with the next PSN.
class Torrent final : public RealTimeTransport {
 public:
  explicit Torrent(mad::Service service)
      : packet_{.path = {Gid::from_ipv4(1), Gid::from_ipv4(2), 9},
                .bth = {.opcode = mad::opcode(service, mad::Operation::kSendMiddle)},
                .payload = payload_} {}

  [[nodiscard]] const PortInfo& port() const override { return info_; }
  Result<> send(const mad::Packet& /*packet*/) override { return {}; }
  std::optional<mad::Packet> receive() override {
    ++packet_.bth.psn.value;
    return packet_;
  }
  [[nodiscard]] bool has_backlog() const override { return true; }
  [[nodiscard]] int descriptor() const override { return STDIN_FILENO; }
  [[nodiscard]] Drops drops() const override { return {}; }

 private:
  PortInfo info_{.link = mad::Link::kRoceV2};
  mad::Octets<mad::kMaxPayload> payload_{};
  mad::Packet packet_;
};

class QueuedCapture : public testing::Test {
 protected:
  void start(mad::Service service = mad::Service::kRc) {
    port = test::must(record(std::make_unique<Torrent>(service), path));
  }
  void start_on_pipe(mad::Service service) {
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    pipe = os::Descriptor{open(path.c_str(), O_RDONLY | O_NONBLOCK)};
    start(service);
    fcntl(pipe.get(), F_SETFL, 0);
  }
  void receive(std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) ASSERT_TRUE(port->receive());
  }
  // The packets in the pipe, up to its end. It rests after each read.
  [[nodiscard]] std::future<std::size_t> read_pipe(std::chrono::microseconds rest = {}) const {
    return std::async(std::launch::async, [this, rest] {
      std::vector<char> block(1 << 16);
      std::size_t size = 0;
      for (ssize_t count = 0; (count = read(pipe.get(), block.data(), block.size())) > 0;) {
        size += count;
        std::this_thread::sleep_for(rest);
      }
      EXPECT_EQ(size % kRecordSize, kCaptureHeaderSize);
      return size / kRecordSize;
    });
  }
  [[nodiscard]] std::string failure() const {
    const Result<> health = port->health();
    return health ? "" : health.error().cause;
  }

  test::TempFolder folder;
  std::string path = folder.file("a.pcap");
  os::Descriptor pipe;
  std::unique_ptr<Transport> port;
};

TEST_F(QueuedCapture, ASlowFileHoldsRcBackAndIsWhole) {
  start_on_pipe(mad::Service::kRc);
  auto packets = read_pipe(std::chrono::microseconds{300});
  receive(2 * kQueueful);
  EXPECT_EQ(failure(), "");
  port.reset();
  EXPECT_EQ(packets.get(), 2 * kQueueful);
}

TEST_F(QueuedCapture, AStalledFileCostsOnlyTheCaptureAndCountsWhatItLacks) {
  start_on_pipe(mad::Service::kRc);
  receive(2 * kQueueful);
  EXPECT_THAT(failure(), testing::HasSubstr(" " + std::to_string(2 * kQueueful) + " packets"));
  auto packets = read_pipe();
  while (failure().find(std::to_string(2 * kQueueful)) != std::string::npos) continue;
  const std::string cause = failure();
  port.reset();
  const std::size_t lacking = 2 * kQueueful - packets.get();
  EXPECT_THAT(cause, testing::HasSubstr(" " + std::to_string(lacking) + " packets"));
}

TEST_F(QueuedCapture, UcNeverWaitsForTheFile) {
  start_on_pipe(mad::Service::kUc);
  auto packets = read_pipe(std::chrono::milliseconds{2});
  receive(8 * kQueueful);
  EXPECT_THAT(failure(), testing::HasSubstr("did not keep up"));
  port.reset();
  EXPECT_GE(packets.get(), kQueueful);
}

TEST_F(QueuedCapture, APortClosesThoughItsFileHasStalledAndALateReaderGetsAll) {
  start_on_pipe(mad::Service::kRc);
  receive(kQueueful / 2);
  const Time before = port->now();
  for (int i = 0; i < 100; ++i) ASSERT_EQ(failure(), "");
  EXPECT_LT(port->now() - before, std::chrono::seconds{2});
  port.reset();
  EXPECT_EQ(read_pipe().get(), kQueueful / 2);
}

TEST_F(QueuedCapture, AForkedChildWritesNothing) {
  start();
  receive(5);
  const pid_t child = fork();
  if (child == 0) {
    receive(1);
    const bool is_sound = failure().empty();
    port.reset();
    _exit(is_sound ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  port.reset();
  EXPECT_EQ(test::read_frames(path).size(), 5U);
}

TEST_F(QueuedCapture, IsWholeIfTheProgramExitsWithItsPortOpen) {
  const auto record_and_exit = [&] {
    start();
    receive(100);
    std::exit(0);
  };
  EXPECT_EXIT(record_and_exit(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(test::read_frames(path).size(), 100U);
}

TEST_F(QueuedCapture, AFileThatTakesNoHeaderIsRefused) {
  EXPECT_EQ(record(std::make_unique<Torrent>(mad::Service::kRc), "/dev/full").error().code,
            ErrorCode::kInvalidArgument);
}

}  // namespace
}  // namespace fpgacm::port
