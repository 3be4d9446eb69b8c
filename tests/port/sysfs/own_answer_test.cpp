// A peer whose address is one of this machine's, and no --bind to keep the two sides apart.
#include <fpgacm/host.hpp>

#include "port/sysfs/machine.hpp"
#include "support/events.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

using LocalPeer = Machine;

TEST_F(LocalPeer, ThatIsAbsentIsSilent) {
  for (const char* peer : {"127.0.0.1", "127.0.0.2", "192.0.2.1"}) {
    for (const char* command : {"connect", "lookup"}) {
      const Outcome outcome = fpgacm({command, peer, "--timeout", "100", "--json"});
      EXPECT_EQ(event_in(outcome, "error")["error"]["code"], "timed_out") << command << ' ' << peer;
    }
  }
  const Outcome checked = fpgacm({"check", "127.0.0.2", "--timeout", "100"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out + checked.err, HasSubstr("did not answer"));
}

TEST_F(LocalPeer, ThatIsThereIsReached) {
  ip("address add 2001:db8::1/64 dev lo");
  for (const char* peer : {"127.0.0.1", "127.0.0.2", "192.0.2.1", "2001:db8::1"}) {
    const auto device = listening({{FPGACM_PROGRAM, "device", "--bind", peer}});
    for (const char* command : {"connect", "lookup"}) {
      const Outcome outcome = fpgacm({command, peer});
      EXPECT_EQ(outcome.status, 0) << command << ' ' << peer << ": " << outcome.err;
    }
  }
}

TEST_F(LocalPeer, IsRefusedWhereOnlyWeCouldAnswer) {
  for (const Arguments& words : {Arguments{"connect", "127.0.0.2", "--bind", "127.0.0.2"},
                                 {"lookup", "192.0.2.1", "--bind", "192.0.2.1"},
                                 {"check", "127.0.0.2", "--bind", "127.0.0.2"},
                                 {"connect", "::1"},
                                 {"connect", "fe80::1"}}) {
    const Outcome outcome = fpgacm(words);
    EXPECT_EQ(outcome.status, 2) << words[0] << ' ' << words[1];
    EXPECT_THAT(outcome.err, HasSubstr("this program's own socket"));
  }
}

TEST_F(LocalPeer, IsRefusedByAHostThatHasEveryAddress) {
  auto host = Host::open();
  ASSERT_TRUE(host);
  for (const char* peer : {"127.0.0.2", "192.0.2.1"}) {
    EXPECT_THAT(host->connect(*parse_peer(peer)).error().next_step, HasSubstr("HostOptions::bind"));
    EXPECT_THAT(host->lookup(*parse_peer(peer)).error().cause, HasSubstr("own socket"));
  }
}

}  // namespace
}  // namespace fpgacm::test
