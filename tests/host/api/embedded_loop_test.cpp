// The poll loop that the manual gives, on virtual time.
#include "host/bench.hpp"

namespace fpgacm {
namespace {

class EmbeddedLoop : public Bench {
 protected:
  static constexpr int kMostTurns = 1000;

  // Nothing outside the process can end a sleep here, so the loop ends where all would sleep.
  static std::vector<Event::Kind> run_until_idle(std::initializer_list<Host*> hosts,
                                                 std::vector<Connection>* accepted = nullptr) {
    std::vector<Event::Kind> kinds;
    for (int turn = 0; turn < kMostTurns; ++turn) {
      for (Host* host : hosts) {
        while (const auto event = host->poll()) {
          kinds.push_back(event->kind);
          if (event->kind == Event::Kind::kRequest)
            accepted->push_back(must(host->start_accept(event->connection)));
        }
      }
      Milliseconds sleep = kForever;
      for (const Host* host : hosts) sleep = std::min(sleep, host->poll_timeout());
      if (sleep > 0ms) return kinds;
    }
    throw std::runtime_error("the loop spins");
  }
};

using enum Event::Kind;
using testing::ElementsAre;

TEST_F(EmbeddedLoop, ConnectsAndDisconnects) {
  must(embedded.add_device(kBoard, {.pattern = true}));  // An echo device never falls silent.
  Connection link = must(pc.start_connect(kBoard));
  EXPECT_THAT(run_until_idle({&pc}), ElementsAre(kEstablished));
  link.start_disconnect();
  EXPECT_THAT(run_until_idle({&pc}), ElementsAre(kDisconnected));
}

TEST_F(EmbeddedLoop, ReachesATimeout) {
  const Connection link =
      must(pc.start_connect(Guid{77}, kDefaultService, {.path = {.dlid = Lid{99}}}));
  EXPECT_THAT(run_until_idle({&pc}), ElementsAre(kFailed));
}

TEST_F(EmbeddedLoop, ServesTwoHosts) {
  Host server = must(embedded.add_host(kOtherPc));
  must(server.listen(kDefaultService));
  const Connection link = must(pc.start_connect(kOtherPc));
  std::vector<Connection> accepted;
  EXPECT_THAT(run_until_idle({&pc, &server}, &accepted),
              ElementsAre(kRequest, kEstablished, kEstablished));
}

TEST_F(EmbeddedLoop, SleepsWhenIdle) {
  EXPECT_THAT(run_until_idle({&pc}), ElementsAre());
  EXPECT_FALSE(pc.poll());
  EXPECT_GE(pc.poll_timeout(), 1min);
}

}  // namespace
}  // namespace fpgacm
