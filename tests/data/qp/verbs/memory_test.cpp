// Rings as an adapter has them: locked, registered, and written in no promised order.
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "data/qp/verbs/fixture.hpp"
#include "data/stream/budget.hpp"
#include "mad/frame.hpp"
#include "os/descriptor.hpp"
#include "support/skip.hpp"

namespace fpgacm {
namespace {

/// As an ordinary user has it, whoever runs the test.
class LockedMemoryLimit {
 public:
  explicit LockedMemoryLimit(std::size_t bytes) {
    EXPECT_EQ(getrlimit(RLIMIT_MEMLOCK, &limit_), 0);
    EXPECT_EQ(syscall(SYS_capget, &header_, capabilities_.data()), 0);
    const rlimit lowered{bytes, limit_.rlim_max};
    auto fewer = capabilities_;
    fewer[0].effective &= ~(1U << unsigned{CAP_IPC_LOCK});
    // Where the hard limit is lower, only the stand-in has the one that was asked for.
    is_the_systems = setrlimit(RLIMIT_MEMLOCK, &lowered) == 0;
    EXPECT_EQ(syscall(SYS_capset, &header_, fewer.data()), 0);
    fake::Pin::limit = bytes;
  }
  LockedMemoryLimit(const LockedMemoryLimit&) = delete;
  LockedMemoryLimit& operator=(const LockedMemoryLimit&) = delete;
  ~LockedMemoryLimit() {
    fake::Pin::limit.reset();
    syscall(SYS_capset, &header_, capabilities_.data());
    setrlimit(RLIMIT_MEMLOCK, &limit_);
  }

  bool is_the_systems = false;

 private:
  rlimit limit_{};
  __user_cap_header_struct header_{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities_{};
};

constexpr std::size_t kLinuxsDefaultLimit = 8 << 20;

TEST_P(EachDriver, AStreamLocksNoMoreThanIsReckoned) {
  for (const std::size_t size : {4 << 10, 1 << 20, 4 << 20, 17 << 20, 64 << 20}) {
    const Stream stream = must(pc.receive(kBoard, {.ring_size = size}));
    EXPECT_GT(fake::Pin::total, size);
    EXPECT_LE(fake::Pin::total, data::locked_by_stream(size));
  }
}

TEST_P(EachDriver, BoardsShareTheLockedMemoryOfAnOrdinaryUser) {
  const LockedMemoryLimit limit{kLinuxsDefaultLimit};
  SKIP_UNLESS(limit.is_the_systems, "the hard limit on locked memory is below 8 MiB");
  EXPECT_EQ(pc.default_ring_size(1), kDefaultRingSize);
  for (const std::size_t boards : {2, 8, 16}) {
    must(embedded.add_device(kBoard, {.pattern = true}));
    std::vector<Stream> streams;
    while (streams.size() < boards) {
      streams.push_back(must(pc.receive(kBoard, {.ring_size = pc.default_ring_size(boards)})));
    }
    EXPECT_GE(fake::Pin::total, kLinuxsDefaultLimit / 3);
  }
}

TEST_P(EachDriver, ARingThatNobodySizedTakesWhatIsLeftButOneThatWasSizedFails) {
  const LockedMemoryLimit limit{kLinuxsDefaultLimit};
  const Stream first = must(pc.receive(kBoard));
  const Error error = pc.receive(kBoard, {.ring_size = kDefaultRingSize}).error();
  EXPECT_THAT(error.next_step, HasSubstr("ulimit -l"));
  Stream second = must(pc.receive(kBoard));
  EXPECT_EQ(first.status().ring_size, kDefaultRingSize);
  EXPECT_EQ(second.status().ring_size, kDefaultRingSize / 2);
  EXPECT_THAT(log, testing::Contains(HasSubstr("trying a smaller ring")));
  EXPECT_FALSE(must(second.next(1s)).bytes().empty());
}

TEST_F(OnAdapter, WithNoMemoryToLockTheLimitIsNamed) {
  const LockedMemoryLimit limit{64 << 10};
  EXPECT_THAT(pc.receive(kBoard).error().next_step, HasSubstr("may lock only 64 KiB"));
}

TEST_F(OnAdapter, MemoryThatLinuxWillNotPinIsExplained) {
  adapter.next_registration_fails = EFAULT;
  EXPECT_THAT(pc.receive(kBoard).error().next_step, HasSubstr("tmpfs"));
}

TEST_P(EachDriver, ReconnectingKeepsTheRingRegistered) {
  constexpr std::size_t kRing = 32 << 20;
  Stream stream = must(pc.receive(kBoard, {.ring_size = kRing, .reconnect = true}));
  wire.set_hook([](fabric::Transit& frame) { frame.delays.clear(); });
  while (stream.next(1min)) {
  }
  must(embedded.add_device(kBoard, {.stream = pattern(1000)}));
  wire.set_hook({});
  EXPECT_EQ(must(stream.next(1min)).bytes().size(), 1000U);
  EXPECT_EQ(stream.status().connections, 2U);
  EXPECT_LT(adapter.registered_bytes, 2 * kRing);
}

TEST_P(EachDriver, ARingInADmaBufNeedsNoMappingAndNoByteOfItIsRead) {
  constexpr std::size_t kStart = 8192;
  const os::Descriptor buffer{memfd_create("dma-buf", 0)};
  ASSERT_EQ(ftruncate(buffer.get(), kStart + kSmallRing.ring_size), 0);
  must(embedded.add_device(kBoard, {.stream = pattern(20'000)}));
  ReceiveOptions options = kSmallRing;
  options.dma_buf = buffer.get();
  options.dma_buf_offset = kStart;
  auto stream = pc.receive(kBoard, options);
  if (!driver.has_dma_buf) {
    EXPECT_THAT(stream.error().cause, HasSubstr("cannot register the dma-buf"));
    return;
  }
  Blob all;
  while (!stream->ended()) {
    const Chunk chunk = must(stream->next(1s));
    const std::size_t size = chunk.bytes().size();
    all.resize(all.size() + size);
    ASSERT_EQ(pread(buffer.get(), all.data() + all.size() - size, size,
                    static_cast<off_t>(kStart + chunk.ring_offset())),
              size);
  }
  EXPECT_EQ(all, pattern(20'000));
  options.free_running = true;
  EXPECT_THAT(pc.receive(kBoard, options).error().cause, HasSubstr("cannot run free"));
}

TEST_F(OnAdapter, AChunkIsDistrustedWhenTheSenderIsAboutToWriteOverIt) {
  Host board = must(embedded.add_host(kOtherPc));
  must(board.listen(kDefaultService));
  ReceiveOptions options = kSmallRing;
  options.connect.qp_type = QpType::kUc;
  Stream stream = must(pc.start_receive(kOtherPc, options));
  StreamWriter writer = must(board.send({}));
  const Blob full(kSlot - mad::ChunkHeader::kSize);
  const auto send = [&](std::size_t chunks) {
    for (; chunks > 0; --chunks) must(writer.write(full));
    wire.run_for(1ms);
  };
  send(3);
  must(stream.next(1s));
  Chunk second = must(stream.next(1s));
  Chunk third = must(stream.next(1s));
  send(kSlots - 3);
  // The next lands in the first slot, with no completion: it seems to find no receive.
  change_boards_data([](fabric::Transit& frame) {
    mad::Packet unseen = frame.packet;
    unseen.bth.opcode = mad::opcode(mad::Service::kUc, mad::Operation::kWriteOnly);
    frame.bytes.resize(mad::encode_frame({}, unseen, frame.bytes)->size());
  });
  send(1);
  EXPECT_FALSE(second.give_back());
  EXPECT_TRUE(third.give_back());
}

}  // namespace
}  // namespace fpgacm
