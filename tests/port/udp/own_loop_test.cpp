// A Host inside the caller's own poll(2) loop, which sleeps only as the Host says.
#include <gmock/gmock.h>
#include <poll.h>

#include <fpgacm/host.hpp>

#include "port/udp/loopback.hpp"
#include "support/must.hpp"

namespace fpgacm::test {
namespace {

class OwnLoop : public OnLoopback {
 protected:
  static Host open_host() {
    return must(Host::open({.backend = Backend::kUdp, .bind = *parse_gid("127.0.0.1")}));
  }

  // Neither a busy loop nor one that oversleeps gets there.
  static Event next_event_of(Host& host) {
    for (int turn = 0; turn < 100; ++turn) {
      if (const auto event = host.poll()) return *event;
      std::vector<pollfd> watched;
      for (const int fd : host.descriptors()) watched.push_back({fd, POLLIN});
      if (host.poll_timeout() > kPatience) break;
      ::poll(watched.data(), watched.size(), static_cast<int>(host.poll_timeout().count()));
    }
    throw std::runtime_error("no event came");
  }

  const Gid board = *parse_gid("127.0.0.2");
};

TEST_F(OwnLoop, ADescriptorWakesItForAnAnswer) {
  start_peer({"device"});
  Host host = open_host();
  // So long a timer that only the descriptor can wake it in time.
  const Connection link = must(host.start_connect(
      board, kDefaultService,
      {.timeout = Milliseconds{20'000}, .response_timeout = Milliseconds{20'000}}));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(next_event_of(host).kind, Event::Kind::kEstablished);
  EXPECT_LT(std::chrono::steady_clock::now() - start, Milliseconds{20'000});
  EXPECT_EQ(link.queue_pair()->verbs(), nullptr);
}

TEST_F(OwnLoop, TheTimeoutWakesItForADeadline) {
  Host host = open_host();
  const Connection link =
      must(host.start_connect(board, kDefaultService, {.timeout = Milliseconds{250}}));
  EXPECT_EQ(next_event_of(host).error.value().code, ErrorCode::kTimedOut);
}

}  // namespace
}  // namespace fpgacm::test
