// read, write, info and discover on udp, and a Control among threads.
#include <future>

#include <fpgacm/control.hpp>

#include "cli/acquisition/fixture.hpp"
#include "mad/sidr.hpp"
#include "port/udp/udp.hpp"
#include "support/must.hpp"

namespace fpgacm::test {
namespace {

using testing::Not;

class Commands : public Acquisition {
 protected:
  /// With no option that a user would not need.
  static Launch tool(Arguments words) {
    words.insert(words.begin(), FPGACM_PROGRAM);
    return {words};
  }
  static std::string printed_by(const Arguments& words) {
    const Outcome outcome = run(tool(words));
    EXPECT_TRUE(succeeded(outcome));
    return outcome.out;
  }
  static void expect_refused(const Outcome& outcome, int status, const std::string& cause) {
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  static void filter(const std::string& rule) {
    ASSERT_TRUE(
        succeeded(run({{"nft", "table ip t { chain in { type filter hook input priority 0; " +
                                   rule + "; }; }"}})));
  }
  void expect_round_trip(std::size_t size) const {
    const std::string table = folder.file("table");
    std::ofstream{table} << pattern(8, size);
    printed_by({"write", kBoard, "0x100", "--from", table});
    printed_by(
        {"read", kBoard, "256", "--bytes", std::to_string(size), "--to", file, "--overwrite"});
    EXPECT_TRUE(contents_of(file) == pattern(8, size));
  }
};

TEST_F(Commands, WordsAreWrittenAndPrinted) {
  const auto fpga = board({"--registers", "4K"});
  EXPECT_EQ(printed_by({"write", kBoard, "0x0000_0040", "0xdead_beef", "17"}),
            "wrote 8 bytes at 0x00000040\n");
  EXPECT_EQ(printed_by({"read", kBoard, "64"}), "0x00000040: 0xdeadbeef\n");
  EXPECT_EQ(printed_by({"read", kBoard, "0x34", "--bytes", "20"}),
            "0x00000034: 0x00000000 0x00000000 0x00000000 0xdeadbeef\n0x00000044: 0x00000011\n");
  EXPECT_EQ(printed_by({"read", kBoard, "0x40", "--to", "-"}), "\xef\xbe\xad\xde");
  EXPECT_EQ(json::parse(printed_by({"read", kBoard, "0x44", "--json"}))["words"], json({17}));
  EXPECT_EQ(json::parse(printed_by({"info", kBoard, "--json"}))["controls"], 0);
}

TEST_F(Commands, BadUsageSendsNothing) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"write", kBoard, "0x40", "ff"}, "is not decimal"},
      {{"write", kBoard, "040", "1"}, "leading zero"},
      {{"write", kBoard, "0", "0x1_0000_0000"}, "does not fit in 32 bits"},
      {{"write", kBoard, "0"}, "nothing to write"},
      {{"write", kBoard, "0", "1", "--from", file}, "exclude each other"},
      {{"write", kBoard, "0", "--from", folder.path()}, "Is a directory"},
      {{"read", kBoard, "0", "--bytes", "6"}, "32-bit words"},
      {{"read", kBoard, "0", "--bytes", "2G"}, "to 1G"},
      {{"read", kBoard, "0", "--to", file}, "already holds 5 bytes"},
      {{"discover", "127.0.0.0/15"}, "at most a /16"}};
  for (const auto& [words, cause] : cases) expect_refused(run(tool(words)), 2, cause);
}

TEST_F(Commands, APipeIsWrittenWholeOrNotAtAll) {
  const auto fpga = board({"--registers", "64K"});
  const Launch write = tool({"write", kBoard, "4", "--from", "-"});
  expect_refused(run(in_shell(R"("$@" < <(yes))", write)), 1, "more than the 65532 bytes");
  expect_refused(run(in_shell(R"(: | "$@")", write)), 2, "is empty");
  EXPECT_EQ(printed_by({"read", kBoard, "4"}), "0x00000004: 0x00000000\n");
  EXPECT_TRUE(succeeded(run(in_shell(R"((printf ab; sleep 0.1; printf cd) | "$@")", write))));
  EXPECT_EQ(printed_by({"read", kBoard, "4"}), "0x00000004: 0x64636261\n");
}

TEST_F(Commands, TheKeyIsDemandedAndNeverPrinted) {
  Launch device = at(kBoard, {"device", "--registers", "4K"});
  device.environment = {"FPGACM_KEY=0xc0ffee1234"};
  const auto fpga = listening(device);
  const auto write_with = [](const std::string& key) {
    const Outcome outcome =
        run({tool({"write", kBoard, "0", "1", "-v", "--json"}).arguments, {"FPGACM_KEY=" + key}});
    EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr("c0ffee")));
    return outcome;
  };
  expect_refused(write_with(""), 1, "Give it with FPGACM_KEY");
  expect_refused(write_with("0xc0ffee1235"), 1, "refused the key");
  expect_refused(write_with("c0ffee1234"), 2, "FPGACM_KEY is not decimal");
  EXPECT_TRUE(succeeded(write_with("0xc0ffee1234")));
  EXPECT_EQ(json::parse(printed_by({"info", kBoard, "--json"}))["counters"]["wrong_keys"], 2);
}

TEST_F(Commands, ATableSurvivesLoss) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  const auto fpga = board({"--registers", "2M"});
  filter("numgen inc mod 11 == 1 drop");
  expect_round_trip(1'000'000);
}

TEST_F(Commands, AReadThatFailsKeepsWhatCameAndTheOlderFile) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  const auto fpga = board({"--registers", "2M"});
  expect_round_trip(1 << 20);
  std::ofstream{file} << "older";
  filter("ip daddr 127.0.0.1 quota over 300000 bytes drop");
  const Outcome outcome = run(tool({"read", kBoard, "0x100", "--bytes", "1M", "--to", file,
                                    "--overwrite", "--timeout", "1000", "--json"}));
  expect_refused(outcome, 1, "not known whether the read");
  EXPECT_EQ(contents_of(file), "older");
  const json kept = event_in(outcome, "incomplete");
  EXPECT_GT(kept["bytes"], 0);
  EXPECT_TRUE(contents_of(kept["file"]) == pattern(8, kept["bytes"]));
}

TEST_F(Commands, TheyLeaveARecorderAlone) {
  const auto fpga = board({"--registers", "2M", "--send-pattern", "--rate", "2M"});
  Process recorder{at("127.0.0.9", {"connect", kBoard, "--verify-pattern"})};
  next_event(recorder, "established");
  expect_round_trip(1 << 20);
  EXPECT_THAT(printed_by({"info", kBoard}), HasSubstr("streaming to 127.0.0.9"));
  await_data(recorder);
  const Outcome outcome = recorder.stop();
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "received")["gaps"], 0);
}

TEST_F(Commands, DiscoverListsTheBoardsThatItIsToldToAsk) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  const auto first = board({"--name", "a\x1b[2J", "--guid", "0x11", "--design-version", "0x102"});
  const auto last = board({"--registers", "4K"}, "127.0.0.15");
  const auto beyond = board({}, "127.0.0.16");
  const auto other = listening(at("127.0.0.5", {"listen"}));
  filter("ip saddr 127.0.0.2 udp dport 4791 numgen inc mod 2 == 0 drop");
  const Outcome outcome = run(tool({"discover", "127.0.0.0/28"}));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(
      lines_of(outcome.out),
      testing::UnorderedElementsAre(
          testing::StartsWith("ADDRESS"), testing::StartsWith("127.0.0.15 "),
          testing::MatchesRegex(R"(127.0.0.2 +0x0000000000000011 +a\\x1b\[2J +0x00000102 +idle)")));
  EXPECT_THAT(outcome.err, HasSubstr("127.0.0.5 has a CM"));
}

TEST_F(Commands, DiscoverSkipsTheEndOfABlockOnlyIfItIsABroadcastAddress) {
  const auto first = board({}, "127.0.1.0");
  const auto last = board({}, "127.0.1.3");
  EXPECT_THAT(printed_by({"discover", "127.0.1.0/30"}),
              testing::AllOf(HasSubstr("127.0.1.0 "), HasSubstr("127.0.1.3 ")));
  const auto beside_broadcast = board({}, "127.255.255.254");
  const Outcome outcome = run(tool({"discover", "127.255.255.252/30", "--json"}));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(events_in(outcome.out, "board").size(), 1U);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Commands, DiscoverFollowsNoRedirect) {
  const auto fpga = board({});
  const auto port = must(port::open_udp({must(parse_gid(kOtherBoard))}));
  mad::SidrRep rep{.status = mad::SidrStatus::kRedirect,
                   .additional_info_length = mad::ClassPortInfo::kSize};
  mad::ClassPortInfo where;
  where.redirect.gid = must(parse_gid(kBoard));
  ASSERT_TRUE(mad::encode_at(where, rep.additional_info));
  auto discover = std::async(std::launch::async, run, tool({"discover", kOtherBoard}));
  while (discover.wait_for(Milliseconds{5}) != std::future_status::ready) {
    const auto packet = port->receive();
    const auto request = packet ? mad::datagram_of(*packet) : std::nullopt;
    if (!request) continue;
    rep.request_id = mad::decode_cm<mad::SidrReq>(request->mad).request_id;
    must(port->send(mad::packet_of(mad::sidr_reply(*request, rep))));
  }
  const Outcome outcome = discover.get();
  EXPECT_EQ(outcome.out, "");
  expect_refused(outcome, 0, "127.0.0.3 has a CM");
}

// On a real link each silent address holds socket memory, and Linux's ARP gives up only after 3 s.
TEST_F(Commands, DiscoverReachesTheEndOfALinkOfSilentAddresses) {
  SKIP_UNLESS(std::filesystem::exists("/dev/net/tun"), "there is no /dev/net/tun");
  ASSERT_TRUE(succeeded(run({{"sh", "-ec",
                              "ip tuntap add t0 mode tap; ip addr add 192.0.2.1/24 dev t0; "
                              "ip link set t0 up"}})));
  const auto fpga = listening(tool({"device", "--link", "tap:t0", "--bind", "192.0.2.254"}));
  const Outcome outcome = run(tool({"discover", "192.0.2.0/24", "--json"}));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "board")["peer"], "192.0.2.254");
  EXPECT_EQ(event_in(outcome, "board")["counters"]["bad_packets"], 0);
}

TEST_F(Commands, ThreadsShareAControlAndItsHost) {
  const auto fpga = board({"--registers", "1M"});
  const Peer peer = must(parse_peer(kBoard));
  Host host = must(Host::open({.backend = Backend::kUdp, .towards = peer}));
  Control control = must(host.control(peer));
  const auto work = [&](std::uint8_t who) {
    for (std::uint8_t round = 0; round < 20; ++round) {
      const std::vector<std::uint8_t> table(40'000, static_cast<std::uint8_t>(who * 32 + round));
      must(control.write(who * 0x10000U, table));
      EXPECT_TRUE(must(control.read(who * 0x10000U, table.size())) == table);
      EXPECT_EQ(must(host.identify(peer)).controls, 1U);
    }
  };
  std::vector<std::future<void>> threads(4);
  for (std::uint8_t who = 0; who < 4; ++who)
    threads[who] = std::async(std::launch::async, work, who);
  for (auto& thread : threads) thread.get();
}

}  // namespace
}  // namespace fpgacm::test
