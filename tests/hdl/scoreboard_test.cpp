// The scoreboard, with Linux's passive side as the design: it shares no code with the model.
#include <gmock/gmock.h>

#include "hdl/model.hpp"
#include "hdl/settings.hpp"
#include "support/traces.hpp"
#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Messages = std::vector<test::CapturedDatagram>;

constexpr Duration kAnswerTime = std::chrono::seconds{60};

Messages capture(const std::string& name) { return test::read_datagrams(test::linux_trace(name)); }

// The fault, or any notes and how many messages passed. Zero stands for the ServiceID of the first
// REQ.
std::string verdict(const Messages& messages, ServiceId service = {}) {
  const mad::Datagram& first = messages.front().datagram;
  if (service == ServiceId{}) service = mad::decode_cm<mad::Req>(first.mad).service_id;
  const Made made = make_scoreboard({.service = service, .answer_time = kAnswerTime});
  Model& scoreboard = **made;
  const Wire wire{Framing::kRoceV2, 0, 0};
  for (const test::CapturedDatagram& message : messages) {
    mad::Packet packet = mad::packet_of(message.datagram);
    packet.path = packet.path.reversed();
    scoreboard.advance(message.time);
    if (packet.path.remote_gid == first.path.local_gid) {
      scoreboard.receive(wire.encode(packet));
    } else {
      scoreboard.observe(wire.encode(packet));
    }
  }
  scoreboard.advance(messages.back().time + 2 * kAnswerTime);
  std::string words;
  for (const std::string& note : scoreboard.outputs().notes) {
    if (!note.starts_with("note: ")) return note;
    words += note + '\n';
  }
  return fmt::format("{}passed {}", words, scoreboard.checked());
}

TEST(Scoreboard, PassesLinux) {
  for (const char* name : {"rc-private-data", "rping", "uc", "xrc", "reject-by-consumer"}) {
    EXPECT_THAT(verdict(capture(name)), testing::MatchesRegex("passed [1-9]")) << name;
  }
  EXPECT_EQ(verdict(capture("reject-no-listener"), ServiceId{1}), "passed 1");
}

TEST(Scoreboard, LetsADesignServeRegistersButNotIgnoreTheirHost) {
  Messages messages = capture("rc-private-data");
  constexpr unsigned kServiceId = mad::at(mad::Header::kSize + 8);
  mad::write_bits(messages[0].datagram.mad.data(), kServiceId, 64, kControlService.value);
  EXPECT_THAT(verdict(messages, kDefaultService), StartsWith("passed"));
  EXPECT_THAT(verdict({messages[0]}, kDefaultService), StartsWith("missing answer"));
}

// Linux sends whatever depths its program gives, and these two programs gave more than was asked.
TEST(Scoreboard, PassesLinuxsMraAndRepeatedRepWithANoteOnTheDepths) {
  for (const char* name : {"mra", "lost-rtu"}) {
    EXPECT_THAT(verdict(capture(name)),
                testing::MatchesRegex("note: REP responder_resources: depth_above_offer: "
                                      ".*\npassed [3-9]"));
  }
}

TEST(Scoreboard, NamesTheDictatedFieldsOfARep) {
  const std::vector<std::pair<std::size_t, const char*>> fields{
      {2, "class_version"},
      {3, "method"},
      {5, "status"},
      {15, "tid"},
      {28, "remote_comm_id"},
      {40, "local_eecn"},
      {48, "responder_resources"},
      {49, "initiator_depth"},
  };
  for (const auto& [offset, name] : fields) {
    Messages messages = capture("rc-private-data");
    messages[1].datagram.mad[offset] ^= 0x80U;
    EXPECT_THAT(verdict(messages),
                testing::ContainsRegex(fmt::format("^(note: )?(REP|MAD) {}: ", name)));
  }
}

TEST(Scoreboard, HoldsTheDesignToItsOwnChoices) {
  Messages messages = capture("rc-private-data");
  messages.insert(messages.begin() + 2, messages[1]);
  EXPECT_THAT(verdict(messages), StartsWith("passed"));
  messages[2].datagram.mad[mad::Header::kSize + 20] ^= 1U;
  EXPECT_THAT(verdict(messages), StartsWith("REP starting_psn: rep_changed: "));
}

TEST(Scoreboard, ReportsAWrongAddress) {
  Messages messages = capture("rc-private-data");
  messages[1].datagram.path.local_gid.bytes[15] ^= 0x40U;
  EXPECT_THAT(verdict(messages), StartsWith("REP destination address: expected "));
}

TEST(Scoreboard, ReportsMissingAndUnexpectedMessages) {
  Messages messages = capture("rc-private-data");
  EXPECT_THAT(verdict({messages[0]}), StartsWith("missing answer: no REP"));
  EXPECT_EQ(verdict(messages, ServiceId{1}), "REP is unexpected: the model sends REJ");
  EXPECT_EQ(verdict(capture("reject-no-listener")),
            "REJ with reason 8 is unexpected: the model sends REP");
  messages[2].datagram.path = messages[1].datagram.path;
  EXPECT_THAT(verdict(messages), StartsWith("RTU is unexpected: nothing called for it"));
}

// Linux's passive side in rping.pcap sends a READ, a WRITE and SENDs. `change` sees each in turn.
std::string verdict_with_data(const std::function<void(mad::Packet&, int)>& change) {
  const auto req = test::read_messages<mad::Req>(test::linux_trace("rping")).front();
  const Made made = make_scoreboard({.service = req.service_id, .answer_time = kAnswerTime});
  Model& scoreboard = **made;
  int requests = 0;
  for (const auto& [number, time, link, bytes] : test::read_frames(test::linux_trace("rping"))) {
    const auto frame = mad::decode_frame(link, bytes);
    if (!frame) continue;
    mad::Packet packet = frame->packet;
    packet.path = packet.path.reversed();
    const bool is_ours = packet.path.local_gid == req.primary.remote_gid;
    if (is_ours && packet.bth.acknowledge_request && !mad::is_management(packet))
      change(packet, ++requests);
    const Buffer wire = Wire{Framing::kRoceV2, 0, 0}.encode(packet);
    scoreboard.advance(time);
    is_ours ? scoreboard.observe(wire) : scoreboard.receive(wire);
  }
  const auto& notes = scoreboard.outputs().notes;
  return notes.empty() ? fmt::format("passed {}", requests) : notes.front();
}

TEST(Scoreboard, FollowsTheDataToo) {
  EXPECT_THAT(verdict_with_data([](mad::Packet&, int) {}),
              testing::MatchesRegex("passed [1-9][0-9]"));
  EXPECT_THAT(
      verdict_with_data([](mad::Packet& packet, int) { packet.bth.psn.value ^= 0x800000U; }),
      StartsWith("data wrong_first_psn"));
  EXPECT_THAT(
      verdict_with_data([](mad::Packet& packet, int nth) { packet.bth.psn.value += nth / 3; }),
      StartsWith("data psn_skipped"));
  EXPECT_THAT(verdict_with_data([](mad::Packet& packet, int) { packet.bth.version = 1; }),
              HasSubstr("version"));
}

TEST(Parameters, ABadOneIsNamed) {
  Settings settings;
  EXPECT_THAT(set_number(settings, "MTU", 1500).error().cause, HasSubstr("MTU is 1500"));
  EXPECT_THAT(set_number(settings, "QPN", 1).error().cause, HasSubstr("QPN is 1"));
  EXPECT_THAT(set_text(settings, "ADDRESS", "fpga").error().cause, StartsWith("ADDRESS: "));
  EXPECT_THAT(make_host({.private_data = Buffer(57)}).error().cause, HasSubstr("1 bytes too long"));
  EXPECT_THAT(make_bridge({.framing = Framing::kMad}).error().cause, HasSubstr("RoCEv2"));
}

}  // namespace
}  // namespace fpgacm::hdl
