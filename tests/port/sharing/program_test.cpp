// The built program beside itself, and beside a Host that is never called.
#include <gmock/gmock.h>

#include <deque>

#include <fpgacm/host.hpp>

#include "support/events.hpp"
#include "support/must.hpp"
#include "support/network.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Launch fpgacm(Arguments words) {
  words.insert(words.begin(), FPGACM_PROGRAM);
  words.emplace_back("--json");
  return {words};
}

void shell(const std::string& script) {
  const Outcome outcome = run({{"sh", "-ec", script}});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
}

// The board has 127.0.0.2, or if it is remote, a network of its own behind a cable.
class Beside : public testing::Test {
 protected:
  void SetUp() override { ENTER_OWN_NETWORK(); }

  void start_local_board() {
    board_ = listening(fpgacm(
        {"device", "--bind", "127.0.0.2", "--send-pattern", "--rate", "2M", "--registers", "4K"}));
  }

  void start_remote_board() {
    board_ = listening({{"unshare", "-n", "sh", "-ec", R"(
        ip link add board type veth peer name host netns $1
        ip address add 192.0.2.7/24 dev board
        ip address add 2001:db8::7/64 dev board nodad
        ip link set board up
        exec "$0" device --send-pattern --rate 2M --registers 4K --mtu 1024 --json)",
                         FPGACM_PROGRAM, std::to_string(getpid())}});
    shell(R"(ip address add 192.0.2.1/24 dev host
             ip address add 2001:db8::1/64 dev host nodad
             ip link set host up)");
  }

  static std::unique_ptr<Process> recorder(const std::string& peer, Arguments more = {}) {
    more.insert(more.begin(), {"connect", peer, "--receive", "/dev/null", "--verify-pattern"});
    auto process = std::make_unique<Process>(fpgacm(more));
    next_event(*process, "established");
    return process;
  }

  // It ends well only if every byte came, on one connection.
  static void expect_whole(Process& recorder) {
    const Outcome outcome = recorder.stop(SIGINT);
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  }

  static void expect_tools_work(const std::string& peer, const Arguments& options = {}) {
    for (Arguments words : {Arguments{"connect", peer},
                            {"connect", peer, "--no-qp"},
                            {"lookup", peer},
                            {"write", peer, "0x40", "7"},
                            {"read", peer, "0x40"},
                            {"info", peer},
                            {"doctor", peer}}) {
      words.insert(words.end(), options.begin(), options.end());
      const Outcome outcome = run(fpgacm(words));
      EXPECT_EQ(outcome.status, 0) << words[0] << ' ' << peer << ": " << outcome.out;
    }
  }

  static std::string refusal(const Arguments& words) {
    const Outcome outcome = run(fpgacm(words));
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr("ibstat")));
    return event_in(outcome, "error")["error"]["cause"];
  }

  std::unique_ptr<Process> board_;
};

TEST_F(Beside, ARecorderOfALocalBoard) {
  start_local_board();
  const auto first = recorder("127.0.0.2");
  expect_tools_work("127.0.0.2");
  EXPECT_THAT(run(fpgacm({"discover", "127.0.0.0/29", "--timeout", "1000"})).out,
              HasSubstr(R"(:"127.0.0.2")"));
  const Outcome doctor = run(fpgacm({"doctor"}));
  EXPECT_EQ(doctor.status, 0);
  EXPECT_THAT(doctor.out, HasSubstr("of 127.0.0.1, for RoCEv2 peers only; it shares the port with "
                                    "1 other program"));
  EXPECT_THAT(doctor.out, Not(HasSubstr("ibstat")));
  EXPECT_TRUE(must(Host::open()).connect(*parse_peer("127.0.0.2")));
  EXPECT_THAT(refusal({"listen"}), HasSubstr("cannot listen on every address"));
  expect_whole(*first);
}

TEST_F(Beside, ARecorderThatIsBoundOrNot) {
  start_remote_board();
  for (const auto& [peer, ours] :
       {std::pair{"192.0.2.7", "192.0.2.1"}, {"2001:db8::7", "2001:db8::1"}}) {
    for (const Arguments& options : {Arguments{}, {"--bind", ours}}) {
      const auto first = recorder(peer, options);
      expect_tools_work(peer);
      expect_tools_work(peer, {"--bind", ours});
      expect_whole(*first);
    }
  }
}

TEST_F(Beside, AHostThatIsNeverCalled) {
  start_remote_board();
  std::optional<Host> idle = must(Host::open());
  const auto second = recorder("192.0.2.7");
  expect_tools_work("192.0.2.7");
  EXPECT_THAT(run(fpgacm({"discover", "192.0.2.0/28", "--timeout", "1000"})).out,
              HasSubstr(R"(:"192.0.2.7")"));
  idle.reset();
  expect_tools_work("192.0.2.7");
  expect_whole(*second);
}

TEST_F(Beside, OthersThatAreKilledOrStopped) {
  start_local_board();
  const auto first = recorder("127.0.0.2");
  const auto second = recorder("127.0.0.2");
  const auto stopped = recorder("127.0.0.2");
  const auto killed = recorder("127.0.0.2");
  stopped->signal(SIGSTOP);
  killed->stop(SIGKILL);
  first->stop(SIGKILL);
  const auto last = recorder("127.0.0.2");
  expect_tools_work("127.0.0.2");
  expect_whole(*second);
  expect_whole(*last);
}

TEST_F(Beside, EightThatStartAtOnce) {
  start_remote_board();
  for (int round = 0; round < 3; ++round) {
    std::deque<Process> tools;
    for (int i = 0; i < 8; ++i)
      tools.emplace_back(fpgacm({i % 2 == 0 ? "connect" : "lookup", "192.0.2.7"}));
    for (Process& tool : tools) {
      const Outcome outcome = tool.finish();
      EXPECT_EQ(outcome.status, 0) << outcome.out;
    }
  }
}

TEST_F(Beside, AListenerThatCameSecond) {
  const Host idle = must(Host::open({.bind = std::get<Gid>(*parse_peer("127.0.0.2"))}));
  const auto listener = listening(fpgacm({"listen", "--bind", "127.0.0.2"}));
  EXPECT_THAT(refusal({"listen", "--bind", "127.0.0.2"}), HasSubstr("already listens"));
  EXPECT_THAT(refusal({"device", "--bind", "127.0.0.2"}), HasSubstr("is taken"));
  EXPECT_EQ(run(fpgacm({"connect", "127.0.0.2"})).status, 0);
}

TEST_F(Beside, OneThatIsStoppedOrDoesNotShare) {
  start_local_board();
  EXPECT_THAT(refusal({"lookup", "127.0.0.3", "--bind", "127.0.0.2"}), HasSubstr("older release"));
  const auto first = recorder("127.0.0.2");
  first->signal(SIGSTOP);
  EXPECT_THAT(refusal({"lookup", "127.0.0.2"}), HasSubstr("an fpgacm that does not answer"));
  first->signal(SIGCONT);
  EXPECT_EQ(run(fpgacm({"lookup", "127.0.0.2"})).status, 0);
}

TEST_F(Beside, AHostWithEveryAddressNoLocalPeerIsBelieved) {
  const Host everywhere = must(Host::open({.own_thread = true}));
  for (const char* command : {"connect", "lookup", "doctor"}) {
    EXPECT_THAT(refusal({command, "127.0.0.2"}), HasSubstr("own socket"));
  }
}

TEST_F(Beside, ARecorderItsQpnsAreRefused) {
  start_local_board();
  const auto first = recorder("127.0.0.2");
  Host second = must(Host::open());
  EXPECT_THAT(second.create_qp({.qpn = Qpn{0x123}}).error().cause, HasSubstr("belongs to"));
  const auto link = second.connect(*parse_peer("127.0.0.2"), kAutoService,
                                   {.qp = {.handshake_only = true, .qpn = Qpn{0x123}}});
  EXPECT_THAT(link.error().cause, HasSubstr("belongs to"));
  expect_whole(*first);
}

}  // namespace
}  // namespace fpgacm::test
