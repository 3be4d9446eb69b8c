// --exchange manual: the layouts, and the commands that run around a stream.
#include <thread>

#include "cli/boards/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Not;

constexpr const char* kCountTeardown = "echo $FPGACM_QPN:$FPGACM_PEER_QPN >>torn";

class Manual : public OtherBoard {
 protected:
  /// `ours` is as the event `listening`.
  static FeroceRun run_to(const json& ours) {
    const auto number = [&](const char* key) {
      return static_cast<std::uint32_t>(std::stoul(ours.value(key, "0"), nullptr, 0));
    };
    return {ipv4(kBoard), ipv4("127.0.0.1"), number("qpn"), number("receive_psn")};
  }

  [[nodiscard]] Launch scripted(const std::string& setup, Arguments words = {}) const {
    words.insert(words.end(), {"--layout", "sends", "--qpn", "17", "--setup", setup, "--teardown",
                               kCountTeardown});
    return receive("manual", words);
  }

  [[nodiscard]] bool appears(const std::string& name) const {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (!std::filesystem::exists(folder.file(name))) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
    return true;
  }
};

TEST_F(Manual, EachLayoutArrivesInSpiteOfLoss) {
  for (const std::string layout : {"sends", "slots", "writes"}) {
    SCOPED_TRACE(layout);
    FeroceSender board{ipv4(kBoard)};
    board.to_lose = {0, 7, 8, 65, 89};
    Process host{receive("manual", {"--layout", layout, "--peer-qpn", "0x100", "--receive-psn",
                                    "0xfffff0", "--bytes", "90000"})};
    const json ours = next_event(host, "listening");
    EXPECT_EQ(ours["address"], "0x0");
    EXPECT_EQ(ours["rkey"], "0x0");
    FeroceRun sent = run_to(ours);
    EXPECT_EQ(sent.psn, 0xfffff0U);
    sent.writes = layout != "sends";
    sent.with_immediate = layout == "slots";
    EXPECT_TRUE(board.send(sent));
    const Outcome outcome = host.finish();
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_TRUE(contents_of(file) == counters(90000));
    EXPECT_EQ(event_in(outcome, "received")["proof"], "up_to_last_byte");
    EXPECT_THAT(board.naks, ElementsAre(0x60));
    EXPECT_EQ(board.other_packets(), 0U);
  }
}

TEST_F(Manual, SetupHasOurValuesAndItsQpnIsTakenWhileItRuns) {
  FeroceSender board{ipv4(kBoard)};
  const std::string setup =
      "echo $FPGACM_QPN $FPGACM_PSN $FPGACM_ADDRESS $FPGACM_RKEY $FPGACM_SIZE $FPGACM_SLOT_SIZE "
      "$FPGACM_HOST $FPGACM_PEER >told; printf 'link \\033up\\n\\357\\273\\277 0x1Ab "
      "\\r\\n427\\n'; "
      "until [ -e sent ]; do sleep 0.01; done";
  Process host{in_words(receive("manual", {"--layout",
                                           "slots",
                                           "--qpn",
                                           "0x11",
                                           "--address",
                                           "0x100000000",
                                           "--rkey",
                                           "0x10",
                                           "--slot-size",
                                           "3000",
                                           "--ring-slots",
                                           "7",
                                           "--silence",
                                           "0.05",
                                           "--spin",
                                           "--setup",
                                           setup,
                                           "--on-connect",
                                           "echo $FPGACM_PEER_QPN >started",
                                           "--teardown",
                                           kCountTeardown}))};
  FeroceRun sent = run_to({{"qpn", "0x11"}});
  sent.writes = sent.with_immediate = true;
  sent.address = 0x100000000;
  sent.rkey = 0x10;
  sent.messages = 7;
  EXPECT_TRUE(board.send(sent));
  EXPECT_FALSE(std::filesystem::exists(folder.file("started")));
  std::ofstream{folder.file("sent")} << "all";

  const Outcome outcome = host.finish();
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(contents_of(file) == counters(21000));
  EXPECT_THAT(board.acked_qpns, ElementsAre(427));
  EXPECT_EQ(left_in("told"), "17 0 4294967296 16 21000 3000 127.0.0.1 127.0.0.2\n");
  EXPECT_EQ(left_in("started"), "427\n");
  EXPECT_EQ(left_in("torn"), "17:427\n");
  EXPECT_THAT(outcome.err, HasSubstr("--setup for 127.0.0.2: link \\x1bup"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("no gap up to the last byte"),
                                 Not(HasSubstr("nothing lost")), Not(HasSubstr("RDMA WRITE"))));
  EXPECT_THAT(run({{FPGACM_PROGRAM, "verify", file}}).out,
              AllOf(HasSubstr("no gap up to the last byte"), Not(HasSubstr("complete"))));
  EXPECT_EQ(event_in(run({{FPGACM_PROGRAM, "verify", "--json", file}}), "connection")["proof"],
            "up_to_last_byte");
}

TEST_F(Manual, WhatWasAcknowledgedIsKeptThoughSetupFails) {
  FeroceSender board{ipv4(kBoard)};
  Process host{scripted("echo 256; until [ -e sent ]; do sleep 0.01; done; exit 3")};
  EXPECT_TRUE(board.send(run_to({{"qpn", "17"}})));
  std::ofstream{folder.file("sent")} << "all";
  const Outcome outcome = host.finish();
  expect_failure(outcome, "--setup ended with status 3");
  const std::string kept = event_in(outcome, "incomplete")["file"];
  EXPECT_TRUE(contents_of(kept) == counters(90000));
}

TEST_F(Manual, DamagedPacketsAtTheEndAreAGapOnUc) {
  Process host{receive("manual", {"--layout", "sends", "--qp-type", "uc", "--silence", "1"})};
  const FeroceRun to = run_to(next_event(host, "listening"));
  const UdpSocket board{ipv4(kBoard), 34391};
  constexpr unsigned kUcSendOnly = 0x24;
  for (std::uint32_t psn = 0; psn < 3; ++psn) {
    Udp packet = with_icrc({ipv4(kBoard), 34391, ipv4("127.0.0.1"), kRoceUdpPort,
                            bth(kUcSendOnly, to.qpn, psn) + "data"},
                           0);
    if (psn == 2) packet.payload[12] = 'x';
    board.send(packet);
  }
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(event_in(outcome, "gap")["why"], HasSubstr("the last packets were damaged"));
  EXPECT_EQ(event_in(outcome, "incomplete")["bytes"], 8);
}

class OnRc : public Manual {
 protected:
  /// Sends each payload with its PSN, waits for the run's end, and gives the cause of its gap.
  std::string gap_after(const std::vector<std::pair<std::uint32_t, std::string>>& sends) {
    Process host{receive("manual", {"--layout", "sends", "--peer-qpn", "5", "--silence", "1"})};
    const FeroceRun to = run_to(next_event(host, "listening"));
    const UdpSocket board{ipv4(kBoard), 34391};
    constexpr unsigned kRcSendOnly = 0x04;
    for (const auto& [psn, payload] : sends) {
      board.send(with_icrc({ipv4(kBoard), 34391, ipv4("127.0.0.1"), kRoceUdpPort,
                            bth(kRcSendOnly, to.qpn, psn) + payload},
                           0));
    }
    const Outcome outcome = host.finish();
    return outcome.status == 0 ? "" : event_in(outcome, "gap")["why"];
  }
};

TEST_F(OnRc, ALastPacketThatWeDroppedIsAGapUnlessItCameAgain) {
  const std::string too_long(8192, 'x');
  EXPECT_THAT(gap_after({{0, "data"}, {1, too_long}}), HasSubstr("damaged, too long"));
  EXPECT_EQ(gap_after({{0, "data"}, {1, too_long}, {1, "more"}}), "");
}

TEST_F(OnRc, ABoardThatSpendsItsRetriesAndFallsSilentHasGivenUp) {
  std::vector<std::pair<std::uint32_t, std::string>> sends;
  for (int round = 0; round < 7; ++round) sends.insert(sends.end(), {{0, "data"}, {1, "more"}});
  EXPECT_EQ(gap_after(sends), "");
  sends.insert(sends.end(), {{0, "data"}, {1, "more"}});
  EXPECT_THAT(gap_after(sends), HasSubstr("spent its retries"));
}

TEST_F(Manual, AHostThatIsKilledIsTornDownOnce) {
  Process host{scripted("echo 5")};
  next_event(host, "established");
  host.stop(SIGKILL);
  ASSERT_TRUE(appears("torn"));
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  EXPECT_EQ(left_in("torn"), "17:5\n");
}

TEST_F(Manual, ASetupDoesNotOutliveAHostThatIsKilled) {
  Process host{
      scripted("echo 5; sleep 0.2; touch begun; until [ -e torn ]; do sleep 0.01; done; "
               "touch started")};
  ASSERT_TRUE(appears("begun"));
  host.stop(SIGKILL);
  ASSERT_TRUE(appears("torn"));
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  EXPECT_FALSE(std::filesystem::exists(folder.file("started")));
}

TEST_F(Manual, ASetupThatFailsIsTornDown) {
  const std::vector<Arguments> cases{{"echo 5; exit 3", "--setup ended with status 3", "17:5\n"},
                                     {"echo QPN 5", "printed no QPN", "17:\n"},
                                     {"echo 5; echo 6", "0x000005, and now as 0x000006", "17:5\n"},
                                     {"echo 0x1000000", "cannot be used", "17:\n"},
                                     {"echo 0", "from 2 to", "17:0\n"}};
  for (const Arguments& each : cases) {
    std::filesystem::remove(folder.file("torn"));
    expect_failure(run(scripted(each[0])), each[1]);
    EXPECT_EQ(left_in("torn"), each[2]);
    EXPECT_EQ(contents_of(file), "older");
  }
}

TEST_F(Manual, ASignalDuringSetupIsTornDown) {
  Process host{scripted("touch begun; sleep 100")};
  ASSERT_TRUE(appears("begun"));
  expect_failure(host.stop(), "interrupted");
  EXPECT_EQ(left_in("torn"), "17:\n");
}

TEST_F(Manual, TeardownHasItsTimeAfterASignalAndCanFailTheRun) {
  FeroceSender board{ipv4(kBoard)};
  Process host{receive("manual", {"--layout", "sends", "--peer-qpn", "5", "--teardown",
                                  "sleep 0.4; echo done >>torn; exit 4"})};
  EXPECT_TRUE(board.send(run_to(next_event(host, "listening"))));
  expect_failure(host.stop(SIGINT), "--teardown ended with status 4");
  EXPECT_EQ(left_in("torn"), "done\n");
  EXPECT_TRUE(contents_of(file) == counters(90000));
}

TEST_F(Manual, AClosedOutputIsTornDown) {
  FeroceSender board{ipv4(kBoard)};
  file = "-";
  Process host{scripted("echo 5; touch begun")};
  ASSERT_TRUE(appears("begun"));
  host.close_output();
  board.send(run_to({{"qpn", "0x11"}}),
             [&] { return std::filesystem::exists(folder.file("torn")); });
  EXPECT_EQ(host.finish().status, 1);
  EXPECT_EQ(left_in("torn"), "17:5\n");
}

TEST_F(Manual, AChildInTheBackgroundOutlivesTheRunAndMayStillPrint) {
  const std::string setup =
      "(for i in $(seq 6000); do [ -e go ] && break; sleep 0.01; done; "
      "seq 99999 && echo more >&2 && touch alive) & echo 5";
  expect_failure(run(scripted(setup, {"--liveness", "50"})), "no sign of life");
  std::ofstream{folder.file("go")} << "on";
  EXPECT_TRUE(appears("alive"));
}

TEST_F(Manual, AQueuePairThatFailsEndsTheRunWithItsCause) {
  FeroceSender board{ipv4(kBoard)};
  Process host{receive("manual", {"--layout", "writes", "--peer-qpn", "5", "--rkey", "7"})};
  FeroceRun sent = run_to(next_event(host, "listening"));
  sent.writes = true;
  EXPECT_FALSE(board.send(sent));
  expect_failure(host.finish(), "with R_Key 0x0");
  EXPECT_THAT(board.naks, ElementsAre(0x62));
}

TEST_F(Manual, WithNoStreamAFatalNakEndsTheRunToo) {
  FeroceSender board{ipv4(kBoard)};
  Process host{connect({kBoard, "--exchange", "manual", "--peer-qpn", "5", "--send-psn", "0",
                        "--receive-psn", "0"})};
  FeroceRun sent = run_to(next_event(host, "listening"));
  sent.writes = true;
  EXPECT_FALSE(board.send(sent));
  expect_failure(host.finish(), "memory that it may not reach");
}

TEST_F(Manual, UcThatOnlyReceivesNeedsNothingOfItsPeer) {
  for (Arguments words : std::vector<Arguments>{{"connect", kBoard},
                                                {"connect", kBoard, "--peer-qpn", "0"},
                                                {"listen", "--peer", kBoard}}) {
    words.insert(words.end(), {"--exchange", "manual", "--qp-type", "uc"});
    EXPECT_TRUE(succeeded(listening(at("127.0.0.1", words))->stop()));
  }
  expect_failure(run(connect({kBoard, "--exchange", "manual", "--qp-type", "uc", "--iters", "1"})),
                 "needs --peer-qpn", 2);
}

TEST_F(Manual, OptionsThatMakeNoSenseAreRefused) {
  const std::vector<Arguments> cases{
      {"needs --layout", "manual"},
      {"RC needs the board's QPN", "manual", "--layout", "sends"},
      {"must be 2 or more", "manual", "--layout", "sends", "--peer-qpn", "0"},
      {"only for the layout slots", "feroce", "--page-size", "64"},
      {"cannot be reconnected", "feroce", "--reconnect"},
      {"with no CM", "cm", "--teardown", "true"},
      {"need --exchange feroce", "manual", "--close-qpn", "256"},
      {"only RC", "feroce", "--qp-type", "uc"},
      {"Leave out --setup", "feroce", "--setup", "true"},
      {"need each other", "feroce", "--generate", "64"},
      {"multiple of 4", "feroce", "--generate", "63", "--messages", "1"}};
  for (const Arguments& each : cases)
    expect_failure(run(receive(each[1], {each.begin() + 2, each.end()})), each[0], 2);
  EXPECT_EQ(contents_of(file), "older");
}

}  // namespace
}  // namespace fpgacm::test
