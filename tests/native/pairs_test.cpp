// fpgacm in two guests with no IPoIB. No flag names a back end: each takes the one that can work.
#include "native/fixture.hpp"
#include "rig/files.hpp"

namespace fpgacm::test {
namespace {

// The back ends of the listener, and of the client.
class Pair : public Native,
             public testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  static std::unique_ptr<Process> listener(Arguments options) {
    guest().set_kernel_cm(std::get<0>(GetParam()) == "kernel");
    options.insert(options.begin(), "listen");
    return listening(guest().command(fpgacm(options)));
  }

  static Outcome client(const Arguments& words) {
    other_guest().set_kernel_cm(std::get<1>(GetParam()) == "kernel");
    return other_guest().run(fpgacm(words));
  }

  static void expect_connection(Process& server, const Arguments& words, const std::string& type) {
    const Outcome outcome = client(words);
    ASSERT_TRUE(succeeded(outcome));
    const json ours = event_in(outcome, "established");
    const json theirs = next_event(server, "established");
    EXPECT_EQ(ours.at("qp_type"), type);
    EXPECT_EQ(theirs.at("qp_type"), type);
    EXPECT_EQ(ours.at("local").at("dest_qp_num"), theirs.at("local").at("qp_num"));
    EXPECT_EQ(ours.at("local").at("qp_num"), theirs.at("local").at("dest_qp_num"));
    EXPECT_EQ(ours.at("local").at("sq_psn"), theirs.at("local").at("rq_psn"));
    EXPECT_EQ(ours.at("local").at("rq_psn"), theirs.at("local").at("sq_psn"));
    next_event(server, "disconnected");
  }
};

TEST_P(Pair, ConnectsWithRcAndUc) {
  const auto server = listener({});
  expect_connection(*server, {"connect", guest().guid()}, "rc");
  expect_connection(*server, {"connect", guest().guid(), "--qp-type", "uc"}, "uc");
  EXPECT_TRUE(succeeded(server->stop()));
}

TEST_P(Pair, MovesAFileThoughLidsChangeUnderTheListener) {
  const Files files{rig().shared(), kMebibyte + 3};
  const auto server = listener({"--send", files.source});
  rig().restart_opensm_with_new_lids();
  files.expect_whole(client(files.receive(guest().guid())));
  EXPECT_TRUE(succeeded(server->stop()));
}

TEST_P(Pair, LooksUpAServiceAndExchangesDatagrams) {
  const auto server = listener({"--app", "echo"});
  const Outcome outcome = client({"lookup", guest().guid(), "--datagram", "c0ffee"});
  ASSERT_TRUE(succeeded(outcome));
  const json answer = event_in(outcome, "datagram");
  EXPECT_EQ(answer.at("qpn"), event_in(outcome, "lookup").at("qpn"));
  EXPECT_EQ(answer.at("data"), "c0ffee");
  EXPECT_TRUE(succeeded(server->stop()));
}

// The exchange goes by Ethernet and carries the LIDs; the data goes by InfiniBand.
TEST_F(Native, MovesAFileWithNoCm) {
  const Files files{rig().shared(), kMebibyte};
  const auto server =
      listening(guest().command(fpgacm({"listen", "--exchange", "udp", "--send", files.source})));
  files.expect_whole(other_guest().run(
      fpgacm({"connect", guest().ipv4(), "--exchange", "udp", "--receive", files.copy})));
  EXPECT_TRUE(succeeded(server->stop()));
}

INSTANTIATE_TEST_SUITE_P(Native, Pair,
                         testing::Combine(testing::Values("kernel", "umad"),
                                          testing::Values("kernel", "umad")),
                         [](const auto& test) {
                           return std::get<1>(test.param) + "_to_" + std::get<0>(test.param);
                         });

}  // namespace
}  // namespace fpgacm::test
