// `connect --count`, against the built program on loopback.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "port/udp/loopback.hpp"
#include "support/events.hpp"

namespace fpgacm::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

long lines_with(const Outcome& outcome, const std::string& words) {
  return std::ranges::count_if(lines_of(outcome.out), [&](const std::string& line) {
    return line.find(words) != std::string::npos;
  });
}

using Count = OnLoopback;

TEST_F(Count, AllAreOpenAtOnceAndEachStepIsTimed) {
  for (const char* command : {"device", "listen"}) {
    start_peer({command, "--slots", "70", "--json"});
    Process host{connect({"--count", "70"})};
    ASSERT_TRUE(peer->wait_for_line("disconnected"));  // Or its pipe would fill.
    const Outcome outcome = host.finish();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, ContainsRegex("^step +total ms +max ms +min us +us / conn\n"
                                           "resolve path( +[0-9.]+){4}\ncreate qp( +[0-9.]+){4}\n"
                                           "connect( +[0-9.]+){4}\ndisconnect( +[0-9.]+){4}\n"
                                           "destroy( +[0-9.]+){4}\n70 set up and torn down in "));
    const Outcome served = peer->stop();
    EXPECT_EQ(lines_with(served, "established"), 70) << command;
    EXPECT_EQ(lines_with(served, "disconnected"), 70) << command;
    EXPECT_LT(served.out.rfind("established"), served.out.find("disconnected")) << command;
  }
}

TEST_F(Count, ReuseTimesASecondRoundOnTheSameQueuePairsAtBothEnds) {
  start_peer({"listen", "--reuse", "--json"});
  const Outcome outcome = run(connect({"--count", "10", "--reuse"}));
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("\nreset qp "), HasSubstr("\n10 set up")));
  std::multiset<std::string> ours;
  std::multiset<std::string> theirs;
  for (int i = 0; i < 20; ++i) {
    const json qp = next_event(*peer, "established").at("local");
    ours.insert(qp.at("dest_qp_num").get<std::string>());
    theirs.insert(qp.at("qp_num").get<std::string>());
  }
  for (const auto& qpns : {ours, theirs}) {
    for (const std::string& qpn : qpns) EXPECT_EQ(qpns.count(qpn), 2U);
  }
}

TEST_F(Count, ReuseHasSlotsForBothRounds) {
  peer.emplace(
      Launch{{"sh", "-c", R"(exec "$0" listen --transport udp --bind 127.0.0.2 >/dev/null)",
              FPGACM_PROGRAM}});
  const Outcome outcome = run(connect({"--count", "1000", "--reuse"}));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Count, JsonHasTheStepsThatWereTaken) {
  start_peer({"device"});
  const Outcome outcome = run(connect({"--count", "1", "--no-qp", "--json"}));
  EXPECT_THAT(outcome.out,
              ContainsRegex(R"(^\{"event":"timing","connections":1,"total_ns":[1-9])"));
  EXPECT_THAT(outcome.out, ContainsRegex(R"(\{"name":"connect","total_ns":[1-9][0-9]*,"max_ns":)"));
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("create qp")));
}

TEST_F(Count, APeerThatFillsUpIsLeftEmpty) {
  start_peer({"device", "--max-connections", "5"});
  const Outcome outcome = run(connect({"--count", "200"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("with 5 of 200 connections made"), HasSubstr("REJ 1")));
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(peer->wait_for_line("disconnected"));
}

TEST_F(Count, ASilentPeerCostsOneTimeout) {
  const Outcome outcome = run(connect({"--count", "60000", "--no-qp", "--timeout", "200"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("with 0 of 60000 connections made: 127.0.0.2 did not answer"));
}

TEST_F(Count, ASignalClosesWhatIsOpen) {
  // The listener stalls on its full pipe until it is read, so the run cannot end first.
  start_peer({"listen", "--no-qp"});
  Process host{connect({"--count", "4000", "--no-qp", "--timeout", "60000"})};
  ASSERT_TRUE(peer->wait_for_line("established"));
  host.signal(SIGINT);
  EXPECT_TRUE(peer->wait_for_line("connection 1 disconnected"));
  peer->close_output();
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("connections made: interrupted"));
}

TEST_F(Count, ASignalEndsTheWaitForAFrozenPeer) {
  start_peer({"listen", "--no-qp"});
  Process host{connect({"--count", "4000", "--no-qp", "--timeout", "600000"})};
  ASSERT_TRUE(peer->wait_for_line("connection 2 established"));
  peer->signal(SIGSTOP);
  const Outcome outcome = host.stop(SIGINT);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("interrupted"));
}

TEST_F(Count, BadUsageNamesItsCause) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--reuse"}, "--reuse needs --count"},
      {{"--count", "2", "--reuse", "--no-qp"}, "and queue pairs"},
      {{"--count", "0"}, "65536"},
      {{"--count", "65537"}, "65536"},
      {{"--count", "2", "--receive", "file"}, "Leave out --receive"},
      {{"--count", "2", "--exchange", "udp"}, "--exchange"}};
  for (const auto& [words, cause] : cases) {
    const Outcome outcome = run(connect(words));
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace fpgacm::test
