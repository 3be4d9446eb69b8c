// Streams through data workers, on real sockets and threads. CI runs these under TSan.
#include <gmock/gmock.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <filesystem>
#include <future>
#include <thread>
#include <vector>

#include <fpgacm/pattern.hpp>
#include <fpgacm/stream.hpp>

#include "support/contents.hpp"
#include "support/must.hpp"
#include "support/network.hpp"
#include "support/printers.hpp"

namespace fpgacm::workers {
namespace {

using namespace std::chrono_literals;
using test::must;

constexpr Milliseconds kLongWait = 30s;

Gid address(std::uint32_t last) { return Gid::from_ipv4(0x7f00'0000U | last); }

/// Sends the pattern to one receiver, from a thread of its own.
class Board {
 public:
  Board(std::uint32_t last, std::uint64_t size, std::size_t piece = 100'000)
      : host_(must(Host::open({.backend = Backend::kUdp, .bind = address(last)}))) {
    must(host_.listen(kDefaultIpService));
    must(host_.listen(kDefaultIbPortService));
    thread_ = std::jthread{[=, this] { send(size, piece); }};
  }

 private:
  void send(std::uint64_t size, std::size_t piece) {
    StreamWriter writer = must(host_.send({}, kLongWait));
    std::vector<std::uint8_t> bytes(piece);
    for (std::uint64_t done = 0; done < size; done += bytes.size()) {
      bytes.resize(std::min<std::uint64_t>(piece, size - done));
      fill_pattern(done, bytes);
      if (!writer.write(bytes, kLongWait)) return;
    }
    static_cast<void>(writer.finish(kLongWait));  // The receiver may have left.
  }

  Host host_;
  std::jthread thread_;
};

class Workers : public testing::Test {
 protected:
  void SetUp() override { ENTER_OWN_NETWORK(); }

  static Host open(std::size_t workers = 1, std::vector<int> cpus = {}) {
    return must(Host::open({.backend = Backend::kUdp,
                            .bind = address(1),
                            .data_workers = workers,
                            .worker_cpus = std::move(cpus)}));
  }

  /// Returns the bytes that it has read.
  static std::uint64_t verify_to_the_end(Stream& stream) {
    std::uint64_t count = 0;
    while (!stream.ended()) {
      const Chunk chunk = must(stream.next(kLongWait));
      EXPECT_EQ(find_pattern_fault(chunk.offset(), chunk.bytes()), std::nullopt);
      count += chunk.bytes().size();
    }
    return count;
  }

  static void await(const std::function<bool()>& done) {
    for (int i = 0; i < 3000 && !done(); ++i) std::this_thread::sleep_for(10ms);
    ASSERT_TRUE(done());
  }

  static std::vector<pid_t> worker_threads() {
    std::vector<pid_t> found;
    for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
      if (test::contents_of(task.path() / "comm") != "fpgacm-data\n") continue;
      found.push_back(std::stoi(task.path().filename()));
    }
    return found;
  }
};

TEST_F(Workers, HostsThatShareAnAddressEachGetTheirStream) {
  constexpr std::uint64_t kSize = 1'000'001;
  std::vector<std::jthread> recorders;
  for (std::uint32_t last = 2; last < 6; ++last) {
    recorders.emplace_back([=] {
      const Board board{last, kSize};
      Host host = open();
      Stream stream = must(host.receive(address(last), {.ring_size = 256 << 10}));
      EXPECT_EQ(verify_to_the_end(stream), kSize);
    });
  }
}

TEST_F(Workers, EachOfSeveralBoardsArrivesWholeOnAThreadOfItsOwn) {
  constexpr std::uint64_t kSize = 3'000'001;
  std::deque<Board> boards;
  Host host = open(2);
  std::vector<std::future<std::uint64_t>> counts;
  std::deque<Stream> streams;
  for (std::uint32_t last = 2; last < 6; ++last) {
    boards.emplace_back(last, kSize);
    streams.push_back(must(host.receive(address(last), {.ring_size = 256 << 10})));
  }
  EXPECT_EQ(worker_threads().size(), 2U);
  counts.reserve(streams.size());
  for (Stream& stream : streams) {
    counts.push_back(std::async(std::launch::async, verify_to_the_end, std::ref(stream)));
  }
  while (counts.back().wait_for(1ms) != std::future_status::ready) {
    EXPECT_FALSE(streams.back().counters().empty() || host.counters().empty());
  }
  for (auto& count : counts) EXPECT_EQ(count.get(), kSize);
}

TEST_F(Workers, TwoThreadsMayReadOneStream) {
  const Board board{2, 2'000'000};
  Host host = open();
  Stream stream = must(host.receive(address(2), {.ring_size = 64 << 10}));
  auto other = std::async(std::launch::async, verify_to_the_end, std::ref(stream));
  EXPECT_EQ(verify_to_the_end(stream) + other.get(), 2'000'000U);
  EXPECT_TRUE(stream.status().crc32);
}

TEST_F(Workers, OneIsPinnedToTheCpuThatIsAskedFor) {
  const int cpu = sched_getcpu();
  Host host = open(1, {cpu});
  const Stream stream = must(host.start_receive(address(2), {}));
  cpu_set_t set;
  ASSERT_EQ(sched_getaffinity(worker_threads().at(0), sizeof set, &set), 0);
  EXPECT_EQ(CPU_COUNT(&set), 1);
  EXPECT_TRUE(CPU_ISSET(cpu, &set));
}

TEST_F(Workers, TheRingFillsWhileTheHostIsLockedAndTheReaderAway) {
  const Board board{2, 8 << 20};
  std::atomic<bool> blocks = false;
  std::promise<void> release;
  Host host = must(Host::open({.backend = Backend::kUdp,
                               .bind = address(1),
                               .log = [&, released = release.get_future().share()](auto) {
                                 if (blocks.exchange(false)) released.wait();
                               }}));
  Stream stream = must(host.receive(address(2), {.ring_size = 1 << 20}));
  blocks = true;
  // Its log is called with the Host's lock held.
  const std::jthread control{[&] { EXPECT_TRUE(host.resolve(address(3))); }};
  await([&] { return !blocks; });
  await([&] { return stream.status().ring_fill > (1U << 20U) * 9 / 10; });
  std::uint64_t read = 0;
  while (read < 4 << 20) read += must(stream.next(kLongWait)).bytes().size();
  release.set_value();
  EXPECT_EQ(read + verify_to_the_end(stream), 8U << 20U);
}

TEST_F(Workers, FreeRunningEachByteIsGivenOrInAGap) {
  for (const QpType type : {QpType::kRc, QpType::kUc}) {
    const Board board{2, 2'000'000};
    Host host = open();
    Stream stream = must(host.receive(address(2), {.connect = {.qp_type = type},
                                                   .ring_size = 64 << 10,
                                                   .free_running = true,
                                                   .allow_gaps = true}));
    // It does not read the bytes: that they may change under a reader is the mode's nature.
    while (!stream.ended()) {
      const Chunk chunk = must(stream.next(kLongWait));
      std::this_thread::sleep_for(100us);
    }
    EXPECT_EQ(stream.status().bytes + stream.status().lost_bytes, 2'000'000U);
  }
}

TEST_F(Workers, ADreqDoesNotOvertakeTheDataAheadOfIt) {
  constexpr std::uint64_t kSize = 150'000;  // A socket of the usual size holds it all.
  Host host = open();
  for (std::uint32_t last = 2; last < 42; ++last) {
    const Board board{last, kSize};
    Stream stream = must(host.receive(address(last), {.connect = {.qp_type = QpType::kUc}}));
    EXPECT_EQ(verify_to_the_end(stream), kSize);
  }
}

TEST_F(Workers, AWakeEndsAReadAndAStopEndsTheStream) {
  const Board board{2, 1U << 30U};
  Host host = open();
  Stream stream = must(host.receive(address(2), {.ring_size = 64 << 10}));
  const Chunk kept = must(stream.next(kLongWait));
  auto reader = std::async(std::launch::async, [&] {
    for (;;) {
      if (const auto chunk = stream.next(); !chunk) return chunk.error().code;
    }
  });
  host.wake();
  EXPECT_EQ(reader.get(), ErrorCode::kCancelled);
  stream.stop();
  verify_to_the_end(stream);
  must(stream.close());
}

#if !FPGACM_HAS_SANITIZER  // Its runtime makes system calls, and dislikes a fork among threads.

TEST_F(Workers, WhileChunksWaitTakingThemMakesNoSystemCall) {
  const Board board{2, 8 << 20};
  Host host = open();
  Stream stream = must(host.receive(address(2), {.ring_size = 1 << 20}));
  await([&] { return stream.status().ring_fill > (1U << 20U) * 9 / 10; });
  std::atomic<int> taken = 0;
  std::thread{[&] {
    // From here on, nearly any system call ends this thread.
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) return;
    while (taken < 32 && stream.next()) ++taken;
    ::syscall(SYS_exit, 0);
  }}.join();
  EXPECT_EQ(taken, 32);
}

TEST_F(Workers, AForkedChildLeavesItsParentsStreamAlone) {
  const Board board{2, 8 << 20};
  std::optional<Host> host = open();
  std::optional<Stream> stream = must(host->receive(address(2), {.ring_size = 256 << 10}));
  std::optional<Chunk> chunk = must(stream->next(kLongWait));
  std::optional<QueuePair> qp = must(host->create_qp());
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    const bool is_refused = stream->next().error().code == ErrorCode::kUnsupported &&
                            !host->wait(1s) && stream->close();
    chunk.reset();
    stream.reset();
    qp.reset();
    host.reset();
    _exit(is_refused ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  const std::size_t first = chunk->bytes().size();
  chunk.reset();
  EXPECT_EQ(first + verify_to_the_end(*stream), 8U << 20U);
}

TEST_F(Workers, AForkedChildDoesNotKeepItsParentsPort) {
  std::optional<Host> host = open();
  std::optional<Stream> stream = must(host->start_receive(address(2), {}));
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    raise(SIGSTOP);
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, WUNTRACED), child);
  stream.reset();
  host.reset();
  EXPECT_TRUE(Host::open({.backend = Backend::kUdp, .bind = address(1)}));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

#endif

TEST_F(Workers, TheDescriptorMissesNoChunkAndRestsWhileNoneWaits) {
  Host sender = must(Host::open({.backend = Backend::kUdp, .bind = address(2)}));
  must(sender.listen(kDefaultIpService));
  Host host = open();
  Stream stream = must(host.start_receive(address(2), {}));
  pollfd watched{.fd = must(stream.descriptor()), .events = POLLIN};
  StreamWriter writer = must(sender.send({.frames = true}, kLongWait));
  constexpr std::uint64_t kFrames = 300;
  std::uint64_t count = 0;
  const auto read_until = [&](const auto& is_done) {
    while (!is_done() && ::poll(&watched, 1, static_cast<int>(kLongWait.count())) == 1) {
      while (const auto chunk = stream.next({})) {
        for (const Frame& frame : chunk->frames()) EXPECT_EQ(frame.tag, count++);
        if (stream.ended()) return;
      }
    }
  };
  {
    const std::jthread source{[&] {
      for (std::uint64_t i = 0; i < kFrames; ++i) {
        must(writer.write_frame(0, i, std::vector<std::uint8_t>(1 + i * i), kLongWait));
      }
    }};
    read_until([&] { return count == kFrames; });
  }
  EXPECT_EQ(count, kFrames);
  // One ring may still be on its way, for a chunk that was taken before it.
  if (::poll(&watched, 1, 50) == 1) {
    EXPECT_FALSE(stream.next({}));
  }
  EXPECT_EQ(::poll(&watched, 1, 50), 0);
  must(writer.finish(kLongWait));
  read_until([&] { return stream.ended(); });
  EXPECT_TRUE(stream.outcome().value());
}

}  // namespace
}  // namespace fpgacm::workers
