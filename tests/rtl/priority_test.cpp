// Priority tags and the traffic class, on Ethernet.
#include <set>

#include "mad/icmp.hpp"
#include "port/record/capture_writer.hpp"
#include "rtl/host.hpp"
#include "support/must.hpp"
#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::board {
namespace {

using test::must;
using Tagger = Verilated;

TEST_F(Tagger, TagsFramesOfEachLengthAtEachWidth) {
  Dice dice{1};
  Circuit circuit{circuit_file("tagger"), 1};
  StreamIn in{circuit, "s"};
  StreamOut out{circuit, "m"};
  circuit.reset();
  for (unsigned round = 0; round < 7 * 3; ++round) {
    const unsigned priority = round % 3 == 1 ? 0 : 1 + dice.below(7);
    circuit["shift"].set(round / 3);
    circuit["pcp"].set(priority);
    std::vector<Buffer> expected;
    for (std::size_t size = 14; size < 140; ++size) {
      const Buffer frame = dice.bytes(size);
      in.frames.push_back({frame});
      expected.push_back(priority != 0 ? tagged(frame, priority << 13U) : frame);
    }
    for (int cycle = 0; cycle < 100'000 && out.frames.size() < expected.size(); ++cycle) {
      in.drive(round % 3 > 0 && dice.chance(30));
      out.drive(round % 3 > 0 && dice.chance(30));
      circuit.settle();
      in.sample();
      out.sample();
      circuit.clock();
    }
    ASSERT_EQ(out.frames.size(), expected.size()) << round;
    for (const Buffer& frame : expected) {
      ASSERT_EQ(out.frames.front().bytes, frame) << round;
      out.frames.pop_front();
    }
  }
}

const Buffer kArpForBoard{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0,   1, 8, 6,
                          0,    1,    8,    0,    6,    4,    0, 1, 2, 0, 0,   0, 0, 1,
                          192,  0,    2,    1,    0,    0,    0, 0, 0, 0, 192, 0, 2, 7};

Buffer ping_of(std::size_t size) {
  Buffer frame{2, 0, 0, 0, 0, 7, 2, 0, 0, 0, 0, 1, 8, 0};
  frame.resize(size);
  const Buffer body(size - 38, 0x5a);
  EXPECT_FALSE(mad::encode_icmp({.source = Gid::from_ipv4(0xc000'0201),
                                 .destination = Gid::from_ipv4(Host::kBoardIp),
                                 .type = mad::IcmpType::kEchoRequest4,
                                 .body = body},
                                MutableBytes{frame}.subspan(14))
                   .empty());
  return frame;
}

class Priority : public Verilated, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Verilated::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    host = std::make_unique<Host>(std::string{"endpoint_"} + GetParam(), 1);
    host->on_frame = [this](const Buffer& frame) { sent.push_back(frame); };
  }

  // Empty if there is none.
  Buffer answer_to(const Buffer& frame) {
    const std::size_t before = sent.size();
    host->rx.frames.push_back({frame});
    host->run_until([&] { return sent.size() > before; }, 1000 + 6 * frame.size());
    return sent.size() > before ? sent.back() : Buffer{};
  }

  // The host holds each frame to its own priority.
  void stream(std::size_t size, const Offer& offer = {}) const {
    ASSERT_TRUE(host->connect(offer));
    const Buffer data = host->dice.bytes(size);
    host->source.frames.push_back({data});
    ASSERT_TRUE(host->run_until([&] { return host->has_ended; }));
    EXPECT_TRUE(host->received == data);
    host->disconnect();
    host->run(3000);
    EXPECT_EQ(host->found.first_fault(), nullptr);
  }

  std::unique_ptr<Host> host;
  std::vector<Buffer> sent;
};

TEST_P(Priority, EachConnectionKeepsThatOfItsReq) {
  for (const unsigned priority : {3U, 0U, 7U, 1U}) {
    host->priority = priority;
    host->stalls = priority == 3 ? 0 : 30;
    host->losses = priority == 7 ? 4 : 0;
    stream(20'000 + host->dice.below(64));
  }
  EXPECT_EQ((*host)["dropped_malformed"] + (*host)["dropped_bad_crc"], 0U);
  EXPECT_EQ(host->tx.gaps, 0U);
}

TEST_P(Priority, ArpAndPingAreAnsweredWithTheirOwn) {
  for (const Buffer& request : {kArpForBoard, ping_of(42), ping_of(125), ping_of(2044)}) {
    const Buffer plain = answer_to(request);
    ASSERT_EQ(plain.size(), std::max<std::size_t>(request.size(), 60));
    Buffer with_tag = tagged(plain, 0xa000);
    with_tag.resize(std::max<std::size_t>(request.size() + 4, 60));
    EXPECT_EQ(answer_to(tagged(request, 0xb000)), with_tag);
    EXPECT_EQ(answer_to(tagged(request, 0)), plain);
  }
  EXPECT_EQ(answer_to(tagged(ping_of(2045), 0xa000)), Buffer{});
  EXPECT_EQ(host->tx.gaps, 0U);
}

TEST_P(Priority, AFrameOfAVlanIsNotOurs) {
  mad::Datagram dreq;
  ASSERT_TRUE(mad::encode_cm(mad::Dreq{CommId{1}, CommId{2}, Qpn{3}}, 1, dreq.mad));
  for (const Buffer& frame : {kArpForBoard, ping_of(60), host->frame_of(mad::packet_of(dreq))}) {
    for (const unsigned control : {0x0001U, 0x6100U, 0x0800U, 0x0806U})
      EXPECT_EQ(answer_to(tagged(frame, control)), Buffer{}) << control;
    EXPECT_EQ(answer_to(tagged(tagged(frame, 0), 0)), Buffer{});
    EXPECT_NE(answer_to(frame), Buffer{});
  }
  EXPECT_EQ((*host)["dropped_not_ours"], 15U);
}

TEST_P(Priority, AFrameThatEndsInItsTagOrHeadersIsCounted) {
  for (std::size_t size = 12; size < 46; ++size) {
    Buffer frame = tagged(kArpForBoard, 0x6000);
    frame.resize(size);
    EXPECT_EQ(answer_to(frame), Buffer{}) << size;
  }
  EXPECT_EQ((*host)["dropped_malformed"], 34U);
  stream(100);
}

TEST_P(Priority, TsharkReadsTheTagsAndTheDscpWithoutEcn) {
  SKIP_UNLESS(!test::find_program("tshark").empty(), "tshark is not installed");
  host->priority = 5;
  answer_to(tagged(kArpForBoard, 0xa000));
  answer_to(tagged(ping_of(99), 0xa000));
  const Offer offer{.traffic_class = 26 << 2 | 3};
  ASSERT_TRUE(host->connect(offer));
  const mad::Rep rep = *host->last<mad::Rep>();
  host->send({.bth = {.opcode = 0x0a, .destination_qp = rep.local_qpn, .psn = rep.starting_psn}});
  host->run(2000);
  host->disconnect();
  stream(100, offer);

  const test::TempFolder folder;
  auto capture = must(port::CaptureWriter::create(folder.file("a.pcap"), mad::Link::kRoceV2));
  for (const Buffer& frame : sent) must(capture.write_whole({}, frame));
  const test::Outcome read = test::run(
      {{"sh", "-c",
        "tshark -r a.pcap -o ip.check_checksum:TRUE -T fields -E separator=, -e vlan.priority "
        "-e vlan.id -e arp.opcode -e icmp.checksum.status -e ip.checksum.status -e ip.dsfield.dscp "
        "-e ip.dsfield.ecn -e infiniband.bth.opcode"},
       {},
       folder.path()});
  const std::vector<std::string> lines = test::lines_of(read.out);
  // ARP, ping, MADs, an ACK, the data, and the stream's end.
  EXPECT_THAT(
      std::set(lines.begin(), lines.end()),
      testing::UnorderedElementsAre("5,0,2,,,,,", "5,0,,1,1,0,0,", "5,0,,,1,0,0,100",
                                    "5,0,,,1,26,0,17", "5,0,,,1,26,0,11", "5,0,,,1,26,0,4"));
}

INSTANTIATE_TEST_SUITE_P(Widths, Priority, testing::Values("8", "64", "512"));

}  // namespace
}  // namespace fpgacm::board
