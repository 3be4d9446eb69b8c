// One Host and several threads, against a device that has a thread too. CI runs these under TSan.
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/time.h>

#include <atomic>
#include <csignal>
#include <future>
#include <thread>
#include <vector>

#include <fpgacm/host.hpp>
#include <fpgacm/stream.hpp>

#include <fpgacm/pattern.hpp>
#include "data/apps/test_apps.hpp"
#include "port/udp/udp.hpp"
#include "sim/device/device.hpp"
#include "support/must.hpp"
#include "support/network.hpp"

namespace fpgacm {
namespace {

using namespace std::chrono_literals;
using test::must;

constexpr Milliseconds kPatient = 30s;

Gid loopback(std::uint32_t last) { return Gid::from_ipv4(0x7f00'0000U | last); }

class EchoDevice {
 public:
  ~EchoDevice() {
    ending_ = true;
    thread_.join();
  }
  void disconnect_all() { leaving_ = true; }
  [[nodiscard]] bool has_heard_goodbye() const { return said_goodbye_; }

 private:
  void run() {
    while (!ending_) {
      if (leaving_.exchange(false)) device_->disconnect_all();
      EXPECT_TRUE(device_->service());
      port_->wait(std::min<Time>(device_->next_deadline(), port_->now() + 5ms), {});
    }
  }

  std::atomic<bool> ending_ = false;
  std::atomic<bool> leaving_ = false;
  std::atomic<bool> said_goodbye_ = false;
  std::unique_ptr<port::Transport> port_ = must(port::open_udp({loopback(2)}));
  std::unique_ptr<device::SoftDevice> device_ =
      must(device::SoftDevice::create(*port_, {.slots = 256,
                                               .on_event =
                                                   [this](const ref::Event& event) {
                                                     if (event.cause == ref::Cause::kDisconnected)
                                                       said_goodbye_ = true;
                                                   },
                                               .app = data::open_echo,
                                               .echo_datagrams = true}));
  std::thread thread_{[this] { run(); }};
};

class OnLoopback : public testing::Test {
 protected:
  void SetUp() override { ENTER_OWN_NETWORK(); }

  static Host open(bool own_thread) {
    return must(
        Host::open({.backend = Backend::kUdp, .bind = loopback(1), .own_thread = own_thread}));
  }
};

class Threads : public OnLoopback, public testing::WithParamInterface<bool> {};

// Calls again for as long as a wake is what ended the call.
template <class Call>
auto until_not_woken(Call call) {
  auto result = call();
  while (!result && result.error().code == ErrorCode::kCancelled) result = call();
  return result;
}

void echo_once(Host& host, std::uint8_t mark) {
  Connection link = must(until_not_woken(
      [&] { return host.connect(loopback(2), kDefaultService, {.timeout = kPatient}); }));
  QueuePair qp = *link.queue_pair();
  const MutableBytes bytes = must(qp.allocate(2)).bytes;
  bytes[0] = mark;
  must(qp.post_receive(0, bytes.last(1)));
  must(qp.post({.local = bytes.first(1)}));
  for (int i = 0; i < 2; ++i) must(until_not_woken([&] { return qp.wait(kPatient); }));
  EXPECT_EQ(bytes[1], mark);
  must(until_not_woken(
      [&] { return host.lookup(loopback(2), kDefaultService, {.timeout = kPatient}); }));
  must(until_not_woken([&] { return link.disconnect(kPatient); }));
}

TEST_P(Threads, FourConnectWhileAFifthWakes) {
  Host host = open(GetParam());
  const EchoDevice device;
  std::atomic<int> working = 4;
  std::vector<std::jthread> threads;
  for (std::uint8_t mark = 1; mark <= 4; ++mark) {
    threads.emplace_back([&, mark] {
      for (int round = 0; round < 10; ++round) echo_once(host, mark);
      --working;
    });
  }
  // Ever more slowly, so that a loaded machine gets through too.
  for (auto pause = 100us; working > 0; pause += 100us) {
    host.wake();
    std::this_thread::sleep_for(pause);
  }
}

TEST_P(Threads, AWakeEndsEveryCallThatWaits) {
  Host host = open(GetParam());
  must(host.listen(kDefaultService));
  std::vector<std::future<ErrorCode>> calls;
  calls.push_back(std::async(std::launch::async, [&] { return host.accept().error().code; }));
  calls.push_back(std::async(std::launch::async, [&] { return host.receive_from().error().code; }));
  for (auto& call : calls) {
    // A thread that starts late has missed the wake that ended the other's call.
    while (call.wait_for(20ms) != std::future_status::ready) host.wake();
    EXPECT_EQ(call.get(), ErrorCode::kCancelled);
  }
}

TEST_P(Threads, AWakeThatComesFirstEndsOneCall) {
  Host host = open(GetParam());
  host.wake();
  EXPECT_FALSE(host.poll());
  EXPECT_EQ(host.receive_from(0ms).error().code, ErrorCode::kTimedOut);
  EXPECT_EQ(host.receive_from(kPatient).error().code, ErrorCode::kCancelled);
  EXPECT_EQ(host.receive_from(5ms).error().code, ErrorCode::kTimedOut);
}

std::atomic<Host*> to_wake = nullptr;
std::atomic<int> alarms = 0;

// While it lives, SIGALRM comes every few milliseconds.
class Alarms {
 public:
  explicit Alarms(Host* waking) {
    to_wake = waking;
    alarms = 0;
    std::signal(SIGALRM, [](int) {
      ++alarms;
      if (Host* host = to_wake) host->wake();
    });
    const itimerval often{{0, 5000}, {0, 5000}};
    setitimer(ITIMER_REAL, &often, nullptr);
  }
  ~Alarms() {
    const itimerval never{};
    setitimer(ITIMER_REAL, &never, nullptr);
    to_wake = nullptr;
  }
};

TEST_P(Threads, AHandledSignalCancelsNothing) {
  Host host = open(GetParam());
  const Alarms ringing{nullptr};
  const auto silent = host.connect(loopback(3), kDefaultService, {.timeout = 200ms});
  EXPECT_EQ(silent.error().code, ErrorCode::kTimedOut);
  EXPECT_GT(alarms, 0);
}

TEST_P(Threads, ASignalHandlerCanWake) {
  Host host = open(GetParam());
  const Alarms ringing{&host};
  const auto silent = host.connect(loopback(3), kDefaultService, {.timeout = kPatient});
  EXPECT_EQ(silent.error().code, ErrorCode::kCancelled);
}

INSTANTIATE_TEST_SUITE_P(Host, Threads, testing::Bool(),
                         [](const auto& test) { return test.param ? "OwnThread" : "NoThread"; });

TEST_F(OnLoopback, ItsOwnThreadAnswersAPeerWhileTheProgramIsAway) {
  Host host = open(true);
  EchoDevice device;
  const Connection link = must(host.connect(loopback(2), kDefaultService, {.timeout = kPatient}));
  device.disconnect_all();
  for (int i = 0; i < 3000 && !device.has_heard_goodbye(); ++i) std::this_thread::sleep_for(10ms);
  EXPECT_TRUE(device.has_heard_goodbye());
  EXPECT_EQ(host.poll().value().kind, Event::Kind::kDisconnected);
}

TEST_F(OnLoopback, AWakeEndsTheSleepOfAnOwnLoopOnce) {
  Host host = open(false);
  const auto readable = [&] {
    std::vector<pollfd> watched;
    for (const int fd : host.descriptors()) watched.push_back({.fd = fd, .events = POLLIN});
    return ::poll(watched.data(), watched.size(), 0);
  };
  host.wake();
  EXPECT_EQ(readable(), 1);
  EXPECT_FALSE(host.poll());
  EXPECT_EQ(host.poll_timeout(), 0ms);
  EXPECT_EQ(readable(), 0);
  EXPECT_GT(host.poll_timeout(), 1s);
}

TEST_F(OnLoopback, AStreamFillsOnTheHostsThreadWhileOthersGiveItsChunksBack) {
  std::vector<std::uint8_t> sent(300'001);
  for (std::size_t i = 0; i < sent.size(); ++i) sent[i] = pattern_byte(i);
  Host board = must(Host::open({.backend = Backend::kUdp, .bind = loopback(2)}));
  must(board.listen(kDefaultService));
  const std::jthread sender{[&] {
    StreamWriter writer = must(board.send({}, kPatient));
    EXPECT_TRUE(writer.write(sent, kPatient) && writer.finish(kPatient));
  }};
  Host host = open(false);
  Stream stream =
      must(host.receive(loopback(2), {.service = kDefaultService, .ring_size = 64 << 10}));
  std::vector<std::jthread> readers;
  while (!stream.ended()) {
    readers.emplace_back([chunk = must(stream.next(kPatient))]() mutable {
      EXPECT_FALSE(find_pattern_fault(chunk.offset(), chunk.bytes()));
      EXPECT_TRUE(chunk.give_back());
    });
  }
  EXPECT_EQ(stream.status().bytes, sent.size());
}

}  // namespace
}  // namespace fpgacm
