// Each cause on the link, with its look-alikes, over IPv4 and IPv6, with a VLAN and with a CM.
#include <fmt/format.h>

#include "support/traces.hpp"
#include "tools/link_causes/link_capture.hpp"

namespace fpgacm::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// JSON has each cause and fix unbroken.
Outcome findings_in(const LinkCapture& capture) { return capture.given_to({"explain", "--json"}); }

auto has_finding(std::string_view severity, std::string_view code, std::uint64_t frame) {
  return HasSubstr(
      fmt::format(R"("code":"{}","severity":"{}","frame":{},)", code, severity, frame));
}

auto has_no_fault_of(std::string_view code) {
  return Not(HasSubstr(fmt::format(R"("code":"{}","severity":"fault")", code)));
}

void expect_nothing_found(const LinkCapture& capture) {
  const Outcome outcome = findings_in(capture);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr(R"("findings":[])"));
}

TEST(LinkSamples, EachGetsItsAnswer) {
  struct Sample {
    std::string name;
    int status;
    const char* finding;
    const char* words;
  };
  for (const Sample& each : std::vector<Sample>{
           {"neighbour-unanswered", 1, "fault neighbour_unanswered: frame 1\n", "static neighbour"},
           {"hop-limit-one", 1, "fault hop_limit_exceeded: frame 1,", "router 192.0.2.254"},
           {"pause-ignored", 1, "fault pause_ignored: frame 5\n", "priority 3"},
           {"traffic-class-not-copied", 1, "fault wrong_dscp: frame 4,",
            "DSCP 0, where the REQ asks for 26"},
           {"congestion-not-told", 0, "note congestion: frame 1\n", "sends 5 CNPs"},
           {"healthy-pause-obeyed", 0, "|\n\n  verdict: no fault\n", ""},
           {"healthy-remarked-and-static-neighbour", 0, "verdict: closed, no fault\n", ""}}) {
    const Outcome outcome = run({{FPGACM_PROGRAM, "explain",
                                  source_root() / "tests/samples/links" / (each.name + ".pcap")}});
    EXPECT_EQ(outcome.status, each.status) << each.name;
    EXPECT_THAT(outcome.out, AllOf(HasSubstr(each.finding), HasSubstr(each.words))) << each.name;
  }
}

class OnALink : public testing::TestWithParam<unsigned> {
 protected:
  const LinkKind kind{(GetParam() & 1U) != 0, (GetParam() & 2U) != 0, (GetParam() & 4U) != 0};
  LinkCapture link{kind};
  const unsigned time_exceeded = kind.is_v6 ? 0x0300 : 0x0b00;
  const unsigned too_big = kind.is_v6 ? 0x0200 : 0x0304;
  const unsigned no_port = kind.is_v6 ? 0x0104 : 0x0303;

  std::uint64_t ask_thrice(const Station& asker) {
    const std::uint64_t first = link.ask(asker, link.board);
    for (int more = 0; more < 2; ++more) {
      link.wait(1s);
      link.ask(asker, link.board);
    }
    return first;
  }
  // Just ahead of a packet.
  std::function<void()> pausing(const Station& from, std::optional<unsigned> priority) {
    return [=, this] {
      link.pause(from, priority, 0xffff);
      link.wait(40us);
    };
  }
};

INSTANTIATE_TEST_SUITE_P(EachKind, OnALink, testing::Range(0U, 8U));

TEST_P(OnALink, AnUnansweredNeighbourRequestIsTheCause) {
  const std::uint64_t first = ask_thrice(link.host);
  link.lose_for_good(0);
  EXPECT_THAT(findings_in(link).out,
              AllOf(has_finding("fault", "neighbour_unanswered", first),
                    HasSubstr(kind.is_v6 ? "answer neighbour discovery" : "answer ARP")));
}

TEST_P(OnALink, ItStaysTheCauseWhereAMirrorMayHaveRewrittenThePort) {
  const std::uint64_t first = ask_thrice(link.host);
  link.has_port_rewritten = true;
  link.lose_for_good(0);
  EXPECT_THAT(findings_in(link).out, has_finding("fault", "neighbour_unanswered", first));
}

TEST_P(OnALink, SoIsThatOfTheRouterOnTheWay) {
  link.router.mac = link.host.mac;  // All that comes from the host comes by way of it.
  const std::uint64_t first = ask_thrice(link.router);
  link.lose_for_good(0);
  EXPECT_THAT(findings_in(link).out, has_finding("fault", "neighbour_unanswered", first));
}

TEST_P(OnALink, ARequestThatIsAnsweredOrAStrangersIsNoCause) {
  ask_thrice(link.host);
  link.answer(link.board, link.host);
  ask_thrice(link.router);
  link.lose_for_good(0);
  EXPECT_THAT(findings_in(link).out,
              AllOf(HasSubstr("never_acknowledged"), Not(HasSubstr("neighbour_un"))));
}

TEST_P(OnALink, AHostThatSendsAllTheSameHasAStaticNeighbour) {
  ask_thrice(link.host);
  link.deliver(0);
  expect_nothing_found(link);
  link.lose_for_good(1);
  EXPECT_THAT(findings_in(link).out,
              AllOf(HasSubstr("never_acknowledged"), Not(HasSubstr("neighbour_un"))));
}

TEST_P(OnALink, AHopLimitRunsOutHoweverMuchIsQuoted) {
  link.hop_limit = 2;
  const std::uint64_t first =
      link.lose_for_good(0, [&] { link.bounce(time_exceeded, 0, kind.is_tagged ? 8 : 28); });
  EXPECT_THAT(
      findings_in(link).out,
      AllOf(has_finding("fault", "hop_limit_exceeded", first),
            HasSubstr("of 2 runs out at router " + to_string(link.router.ip)), HasSubstr("of 64")));
}

TEST_P(OnALink, AnAmpleHopLimitRunsOutInALoop) {
  link.lose_for_good(0, [&] { link.bounce(time_exceeded); });
  EXPECT_THAT(findings_in(link).out, HasSubstr("a loop"));
}

TEST_P(OnALink, APacketThatIsTooBigIsGivenAPathMtu) {
  link.deliver(0);
  link.write_size = 4096;
  const std::uint64_t first = link.lose_for_good(1, [&] { link.bounce(too_big, 2200); });
  EXPECT_THAT(findings_in(link).out,
              AllOf(has_finding("fault", "packet_too_big", first), HasSubstr("whose MTU is 2200"),
                    HasSubstr(R"("Use path MTU 2048, or raise)")));
}

TEST_P(OnALink, EachWayOfBeingUnreachableIsNamed) {
  for (const auto& [v4, v6, words] : {std::tuple{0x0300U, 0x0100U, "no route"},
                                      {0x0301U, 0x0103U, "no MAC address"},
                                      {0x0303U, 0x0104U, "nothing listens"},
                                      {0x030dU, 0x0101U, "firewall"}}) {
    LinkCapture asking{{kind.is_v6, kind.is_tagged}};
    asking.req();
    asking.bounce(kind.is_v6 ? v6 : v4);
    EXPECT_THAT(findings_in(asking).out,
                AllOf(has_finding("fault", "destination_unreachable", 1), HasSubstr(words)));
  }
}

TEST_P(OnALink, AnErrorThatPassesIsANoteAndNoCauseOfALaterFailure) {
  const std::uint64_t first = link.write(0);
  link.bounce(no_port);
  link.wait(67ms);
  link.deliver(0);
  EXPECT_EQ(findings_in(link).status, 0);
  link.lose_for_good(1);
  EXPECT_THAT(findings_in(link).out, has_finding("note", "destination_unreachable", first + 1));
}

TEST_P(OnALink, OnUcAnErrorIsAllThatShowsTheLoss) {
  LinkCapture unreliable{{kind.is_v6, kind.is_tagged}};
  unreliable.service = mad::Service::kUc;
  for (std::uint32_t index = 0; index < 10; ++index) unreliable.write(index);
  unreliable.bounce(no_port);  // The receiver has just closed.
  EXPECT_EQ(findings_in(unreliable).status, 0);
  unreliable.bounce(time_exceeded);
  EXPECT_THAT(findings_in(unreliable).out, has_finding("fault", "hop_limit_exceeded", 1));
}

TEST_P(OnALink, SendingThroughPfcOrPauseIsTheCause) {
  const std::uint64_t last = link.lose_for_good(
                                 0, [] {}, pausing(link.router, 3)) +
                             14;
  EXPECT_THAT(findings_in(link).out,
              AllOf(has_finding("fault", "pause_ignored", last - 1), HasSubstr("priority 3")));
  LinkCapture direct{kind};
  direct.lose_for_good(
      0, [] {},
      [&] {
        direct.pause(direct.host, std::nullopt, 0xffff);
        direct.wait(40us);
      });
  EXPECT_THAT(findings_in(direct).out, HasSubstr("obey PAUSE"));
}

TEST_P(OnALink, ASlowLinksPauseIsKnownByItsRefreshes) {
  std::uint64_t start = 0;
  link.lose_for_good(
      0, [] {},
      [&] {
        for (int refresh = 0; refresh < 4; ++refresh) {
          const std::uint64_t frame = link.pause(link.router, 3, 0xffff);
          if (refresh == 0) start = frame;
          link.wait(refresh < 3 ? 1600us : 900us);
        }
      });
  EXPECT_THAT(findings_in(link).out, has_finding("fault", "pause_ignored", start));
}

TEST_P(OnALink, APauseThatDoesNotBindThePacketIsNoCause) {
  link.lose_for_good(
      0, [] {}, pausing(link.router, 5));
  link.lose_for_good(
      0, [] {}, pausing(link.board, 3));
  link.lose_for_good(
      0, [] {}, [&] { link.pause(link.router, 3, 0xffff); });  // Under way.
  link.lose_for_good(
      0, [] {},
      [&] {
        pausing(link.router, 3)();
        link.pause(link.router, 3, 0);
      });
  link.lose_for_good(
      0, [] {},
      [&] {
        pausing(link.router, 3)();
        link.wait(335us);  // It has run out, at 100 Gb/s.
      });
  EXPECT_THAT(findings_in(link).out,
              AllOf(HasSubstr("never_acknowledged"), Not(HasSubstr("pause_ignored"))));
}

TEST_P(OnALink, AnIgnoredPauseIsNothingWithNoLossAndANoteWithOne) {
  pausing(link.router, 3)();
  const std::uint64_t first = link.deliver(0);
  expect_nothing_found(link);
  link.lose_and_mend(1);
  EXPECT_THAT(findings_in(link).out, has_finding("note", "pause_ignored", first - 1));
}

TEST_P(OnALink, AnotherDscpThanTheReqsGrowsFromNothingToAFault) {
  link.traffic_class = 10 << 2;
  const std::uint64_t first = link.deliver(0);
  expect_nothing_found(link);
  link.lose_and_mend(1);
  const std::string mended = findings_in(link).out;
  link.lose_for_good(3);
  const std::string failed = findings_in(link).out;
  if (!kind.has_handshake) {
    EXPECT_THAT(failed, Not(HasSubstr("wrong_dscp")));
    return;
  }
  EXPECT_THAT(mended, has_finding("note", "wrong_dscp", first));
  EXPECT_THAT(failed, AllOf(has_finding("fault", "wrong_dscp", first),
                            HasSubstr("DSCP 10, where the REQ asks for 26")));
}

TEST_P(OnALink, ADscpDoesNotExplainWhyNothingEverArrives) {
  link.traffic_class = 0;
  link.lose_for_good(0);
  EXPECT_THAT(findings_in(link).out,
              AllOf(HasSubstr("never_acknowledged"), has_no_fault_of("wrong_dscp")));
}

TEST_P(OnALink, MarksAndCnpsGrowFromNothingToAFault) {
  link.traffic_class |= 2U;  // Able to be marked.
  link.deliver(0);
  link.traffic_class |= 3U;
  const std::uint64_t first = link.deliver(1);
  link.cnp();
  expect_nothing_found(link);
  link.lose_and_mend(2);
  link.wait(1ms);
  link.cnp();
  EXPECT_THAT(findings_in(link).out, AllOf(has_finding("note", "congestion", first),
                                           HasSubstr("5 of the 6 packets"), HasSubstr("2 CNPs")));
  link.lose_for_good(4);
  EXPECT_THAT(findings_in(link).out,
              AllOf(has_finding("fault", "congestion", first), Not(HasSubstr("wrong_dscp"))));
}

TEST_P(OnALink, ACaptureOfNothingButRequestsSaysSo) {
  LinkCapture silent{{kind.is_v6, kind.is_tagged}};
  for (int tries = 0; tries < 3; ++tries) silent.ask(silent.host, silent.board);
  const Outcome outcome = findings_in(silent);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err,
              HasSubstr("asks 3 times for the MAC address of " + to_string(silent.board.ip)));
}

}  // namespace
}  // namespace fpgacm::test
