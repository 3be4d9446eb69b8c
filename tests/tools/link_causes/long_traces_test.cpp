// The summary, the limits, and `decode --data`.
#include "tools/explain/cases.hpp"
#include "tools/link_causes/link_capture.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

void next_queue_pair(LinkCapture& link) {
  ++link.host_qpn.value;
  ++link.board_qpn.value;
}

void add_healthy_queue_pairs(LinkCapture& link, std::size_t count) {
  while (count-- > 0) {
    next_queue_pair(link);
    link.deliver(0);
  }
}

// To a host each, so that the test is not spent on pairing their answers.
void add_healthy_hosts(LinkCapture& link, std::uint32_t count) {
  while (count-- > 0) {
    link.host.ip = Gid::from_ipv4(0xc612'0001 + count);
    link.deliver(0);
  }
}

std::size_t lines_with(const std::string& text, std::string_view words) {
  return std::ranges::count_if(lines_of(text), [&](const std::string& line) {
    return line.find(words) != std::string::npos;
  });
}

TEST(LongTrace, OpensWithASummaryAndGivesHealthyQueuePairsALineEach) {
  LinkCapture link;
  link.write_size = 1000;
  add_healthy_queue_pairs(link, 60);
  const std::vector<std::string> lines = lines_of(link.given_to({"explain"}).out);
  ASSERT_EQ(lines.size(), 66U);
  // 60,000 bytes in 236 us.
  EXPECT_THAT(
      std::vector(lines.begin(), lines.begin() + 7),
      ElementsAre(AllOf(StartsWith("summary: 120 frames in 238"), EndsWith(", 60 queue pairs")),
                  "  192.0.2.2 -> 192.0.2.1: 60 packets, 60 kB at 2.03 Gb/s",
                  "  192.0.2.1 -> 192.0.2.2: 60 packets", "  link: no pause, CNP or ICMP error",
                  "  faults: none", "",
                  "queue pair 1: RC to QPN 0x000022; 192.0.2.2 -> 192.0.2.1; 2 packets, 1000 "
                  "bytes; no fault"));
  EXPECT_EQ(lines_with(link.given_to({"explain", "--all"}).out, "verdict: no fault"), 60U);
  EXPECT_THAT(lines_of(link.given_to({"explain", "--json"}).out),
              AllOf(testing::SizeIs(60), Each(StartsWith(R"({"kind":"queue_pair")"))));
}

TEST(LongTrace, CountsWhatWasResentMarkedAndPausedAndGivesFaultsInFull) {
  LinkCapture link{{.has_handshake = true}};
  link.traffic_class |= 3U;
  link.lose_and_mend(0);
  link.traffic_class = LinkCapture::kClass;
  link.cnp();
  link.pause(link.router, 5, 100);
  link.pause(link.router, 5, 0);
  link.wait(std::chrono::seconds{6});
  add_healthy_queue_pairs(link, 50);
  next_queue_pair(link);
  link.lose_for_good(9);
  const Outcome outcome =
      run({{"sh", "-c", R"(cat "$1" | "$0" explain -)", FPGACM_PROGRAM, link.saved()}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(
      outcome.out,
      AllOf(StartsWith("summary: "), HasSubstr(", 1 connection, 51 queue pairs\n"),
            HasSubstr(", 9 resent, 4 marked\n"),
            HasSubstr("link: 1 pause frame for priority 5, 1 CNP\n"),
            HasSubstr("faults: 1 never_acknowledged\n  notes: 1 congestion, 1 sequence_nak\n")));
  EXPECT_EQ(lines_with(outcome.out, "verdict: "), 2U);
  EXPECT_THAT(
      lines_of(link.given_to({"explain", "--summary", "--json"}).out),
      ElementsAre(AllOf(StartsWith(R"({"kind":"summary")"), HasSubstr(R"("resent":9,"marked":4)"),
                        HasSubstr(R"("faults":{"never_acknowledged":1})"))));
}

TEST(LongTrace, KeepsItsOrderThroughATemporaryFileOrWithNoRoomForOne) {
  LinkCapture link;
  add_healthy_hosts(link, 3000);
  const std::string whole = link.given_to({"explain", "--all"}).out;
  EXPECT_THAT(whole, StartsWith("summary: 6000 frames"));
  EXPECT_EQ(lines_with(whole, "verdict: no fault"), 3000U);
  const std::size_t summary_end = whole.find("\n\n") + 1;
  const Outcome cramped =
      run({{"sh", "-c", R"(trap '' XFSZ; ulimit -f 600; "$0" explain --all "$1")", FPGACM_PROGRAM,
            link.saved()}});
  EXPECT_TRUE(cramped.out == whole.substr(summary_end + 1) + '\n' + whole.substr(0, summary_end));
}

TEST(Limits, AnUnansweredReqOutlastsTheQueuePairsBehindIt) {
  LinkCapture link;
  link.req();
  next_queue_pair(link);
  link.lose_for_good(9);
  add_healthy_hosts(link, trace::Cases::kMaxOpen + 100);
  const Outcome outcome = link.given_to({"explain", "--summary"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("faults: 1 never_acknowledged, 1 req_unanswered\n"));
}

TEST(Limits, WhatIsPushedOutWhileItWaitsLeavesNoVerdict) {
  LinkCapture link;
  link.deliver(0);
  link.write(1);
  add_healthy_hosts(link, trace::Cases::kMaxOpen + 100);
  const Outcome outcome = link.given_to({"explain", "--summary"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("and 1 still awaited an answer"));
}

TEST(DecodeData, ListsEachPacketWithItsImmediateValue) {
  LinkCapture link{{.has_handshake = true}};
  link.immediate = 0xcafe'0001;
  link.write(0);
  link.ack(0, mad::syndrome::kRnr + 1);
  link.cnp();
  EXPECT_THAT(
      lines_of(link.given_to({"decode", "--data"}).out),
      ElementsAre(
          HasSubstr(" REQ "), HasSubstr(" REP "), HasSubstr(" RTU "),
          EndsWith(
              "192.0.2.2 -> 192.0.2.1  RC_WRITE_ONLY_IMM qpn=0x000021 psn=0xfffffe ack_request=1 "
              "address=0x0000000000001000 rkey=0x00000077 length=64 immediate=0xcafe0001 bytes=64 "
              "icrc=ok"),
          HasSubstr("RC_RNR_NAK qpn=0x000037 psn=0xfffffe syndrome=0x21"), HasSubstr(" CNP ")));
  EXPECT_THAT(link.given_to({"decode", "--data", "--json"}).out,
              HasSubstr(R"("immediate":"0xcafe0001","bytes":64)"));
  // That JSON is still a trace of the MADs.
  const Outcome again = run({{"sh", "-c", R"("$0" decode --data --json "$1" | "$0" decode -)",
                              FPGACM_PROGRAM, link.saved()}});
  EXPECT_EQ(again.out, link.given_to({"decode"}).out);
  const Outcome judged = run({{"sh", "-c", R"("$0" decode --data --json "$1" | "$0" explain -)",
                               FPGACM_PROGRAM, link.saved()}});
  EXPECT_EQ(judged.status, 2);
  EXPECT_THAT(judged.err, HasSubstr("Give the capture itself"));
}

TEST(DecodeData, ShowsNoFieldThatTheCaptureCutOff) {
  LinkCapture link;
  link.immediate = 0xcafe'0001;
  link.snap_length = 64;
  link.write(0);
  EXPECT_THAT(link.given_to({"decode", "--data"}).out,
              HasSubstr("RC_WRITE_ONLY_IMM qpn=0x000021 psn=0xfffffe ack_request=1 bytes=64 "));
}

}  // namespace
}  // namespace fpgacm::test
