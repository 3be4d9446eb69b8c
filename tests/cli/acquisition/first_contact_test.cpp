// What the program tells someone whose board does not yet stream well.
#include <sys/stat.h>

#include <thread>

#include <fpgacm/host.hpp>

#include "cli/acquisition/fixture.hpp"
#include "data/stream/record.hpp"
#include "support/must.hpp"

namespace fpgacm::test {
namespace {

class FirstContact : public Acquisition {
 protected:
  /// The board sets no flags, and so does not say how long its chunks are.
  static Outcome receive_short_chunks(const Arguments& more) {
    constexpr std::uint32_t kChunks = 64;
    constexpr std::size_t kLength = 1000;
    Host fpga = must(Host::open({.backend = Backend::kUdp, .bind = must(parse_gid(kBoard))}));
    must(fpga.listen(kDefaultIpService));
    Arguments words{kBoard, "--receive", "/dev/null", "--bytes", std::to_string(kChunks * kLength)};
    words.insert(words.end(), more.begin(), more.end());
    Process host{connect(words)};
    const Connection link =
        must(fpga.accept({.private_data = data::write_record({.kind = mad::BufferKind::kStream,
                                                              .stream_version = mad::kStreamVersion,
                                                              .length = mad::kUnknownLength})},
                         kPatience));
    const auto ring = must(data::read_record(link.info().private_data));
    QueuePair qp = *link.queue_pair();
    const MutableBytes chunk = must(qp.allocate(kLength)).bytes;
    for (std::uint32_t i = 0; i < kChunks; ++i) {
      const std::uint64_t slot = ring.address + (std::uint64_t{i} << ring.slot_shift);
      must(qp.post({Work::Op::kWrite, 0, chunk, slot, ring.rkey, i}));
    }
    EXPECT_EQ(fpga.wait(kPatience).value().kind, Event::Kind::kDisconnected);
    return host.finish();
  }
};

TEST_F(FirstContact, SlotsThatAreMostlyEmptyAreToldOfWithTheSizeThatFits) {
  const Outcome wasteful = receive_short_chunks({});
  EXPECT_TRUE(succeeded(wasteful));
  EXPECT_THAT(wasteful.err, HasSubstr("With a slot size of 1024 it would hold 64 times as much"));
  const Outcome fitting = receive_short_chunks({"--slot-size", "1K"});
  EXPECT_TRUE(succeeded(fitting));
  EXPECT_EQ(fitting.err, "");
}

TEST_F(FirstContact, ABoardThatSendsNothingIsToldOfOnceWhileTheRunGoesOn) {
  const std::string source = folder.file("source");
  ASSERT_EQ(mkfifo(source.c_str(), 0600), 0);
  const auto fpga = board({"--send", source});
  const Outcome outcome = run(connect(
      {kBoard, "--verify-pattern", "--timeout", "900", "--liveness", "30000", "--duration", "3"}));
  EXPECT_THAT(outcome.err, HasSubstr("still waiting for 127.0.0.2: no data came for 900 ms"));
  EXPECT_EQ(outcome.err.find("still waiting"), outcome.err.rfind("still waiting"));
  EXPECT_THAT(outcome.err, HasSubstr("no byte came"));
}

TEST_F(FirstContact, AnEchoThatIsSetUpByHandWaitsForItsPeer) {
  const auto fpga =
      board({"--exchange", "manual", "--peer", "127.0.0.1", "--qpn", "0x100", "--peer-qpn", "0x11",
             "--send-psn", "0x800", "--receive-psn", "0", "--app", "echo"});
  std::this_thread::sleep_for(std::chrono::seconds{2});  // Longer than it waits for a client.
  const Outcome outcome =
      run(connect({kBoard, "--exchange", "manual", "--qpn", "0x11", "--peer-qpn", "0x100",
                   "--send-psn", "0", "--receive-psn", "0x800", "--iters", "10"}));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "pingpong")["iterations"], 10);
}

TEST_F(FirstContact, AStartThatFailedSaysThatItsFileMayGo) {
  EXPECT_EQ(
      run(connect({kBoard, "--receive", folder.file("all/{time}.bin"), "--timeout", "100"})).status,
      1);
  const Outcome outcome = run({{FPGACM_PROGRAM, "verify", folder.file("all")}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("which is empty and may be removed"));
}

TEST_F(FirstContact, AMistypedRingCostsNoCaptureAndAnEmptyOneIsInNobodysWay) {
  const auto record = [&](const std::string& capture, Arguments words) {
    words.insert(words.end(), {kBoard, "--verify-pattern", "--bytes", "8", "--record", capture});
    return run(connect(words));
  };
  for (const char* slot : {"300", "1M"}) {
    EXPECT_EQ(record(file, {"--overwrite", "--buffer", "4M", "--slot-size", slot}).status, 2);
    EXPECT_EQ(contents_of(file), "older");
  }
  const std::string empty = folder.file("empty.pcap");
  EXPECT_EQ(record(empty, {"--qp-type", "uc", "--ack-timeout", "1"}).status, 2);
  ASSERT_EQ(contents_of(empty).size(), 24U);
  const auto fpga = board({"--send-pattern"});
  EXPECT_TRUE(succeeded(record(empty, {"--slot-size", "1M"})));
}

TEST_F(FirstContact, ABoardThatHangsUpWhenTheMtuFallsIsNotSentToALogThatItLacks) {
  const auto fpga = board({"--send-pattern", "--rate", "1M"});
  Process host{connect({kBoard, "--verify-pattern", "--timeout", "50000"})};
  await_data(host);
  ASSERT_TRUE(succeeded(run({{"ip", "link", "set", "lo", "mtu", "1500"}})));
  EXPECT_THAT(host.finish().err, HasSubstr("MTU"));
  EXPECT_THAT(run(in_words(at("127.0.0.1", {"info", kBoard}))).out, HasSubstr("host fell silent"));
}

TEST_F(FirstContact, ABoardThatIsFullIsNotToldToChangeAParameterThatItMayLack) {
  const auto fpga = board({"--send-pattern", "--rate", "1K", "--max-connections", "1"});
  Process holder{connect({kBoard, "--verify-pattern"})};
  next_event(holder, "established");
  const json error = event_in(run(connect({kBoard})), "error")["error"];
  EXPECT_EQ(error["reason"], 1);
  EXPECT_THAT(error.dump(), testing::Not(HasSubstr("slot")));
}

TEST_F(FirstContact, ConnectDoesNotSayThatItListens) {
  Process host{in_words(connect({kBoard, "--exchange", "manual", "--peer-qpn", "0x100",
                                 "--send-psn", "0", "--receive-psn", "0"}))};
  EXPECT_THAT(host.wait_for_line("the peer must send").value(), testing::StartsWith("ready: "));
}

TEST_F(FirstContact, WithNoCmEachSideMarksItsOwnPackets) {
  const auto server = listening(at(kBoard, {"listen", "--exchange", "udp", "--tos", "96"}));
  const Outcome outcome = run(connect({kBoard, "--exchange", "udp", "--tos", "0x68"}));
  const auto class_in = [](const json& event) {
    return event.at("local").at("path").at("traffic_class");
  };
  EXPECT_EQ(class_in(event_in(outcome, "established")), 104);
  EXPECT_EQ(class_in(next_event(*server, "established")), 96);
}

}  // namespace
}  // namespace fpgacm::test
