// Linux's traces on virtual time: as they are, and with one thing changed.
#include <gtest/gtest-spi.h>

#include <map>
#include <set>
#include <sstream>

#include <fpgacm/replay_matchers.hpp>

#include "cm/engine.hpp"
#include "support/contents.hpp"
#include "support/skip.hpp"
#include "text/format.hpp"
#include "tools/replay/play.hpp"
#include "tools/trace/json_trace.hpp"

namespace fpgacm::replay {
namespace {

using namespace std::chrono_literals;
using test::linux_trace;
using testing::HasSubstr;
using testing::StartsWith;
using Names = std::set<std::string>;
using File = std::filesystem::path;

constexpr std::array kSides{Side::kActive, Side::kPassive, Side::kDevice};
constexpr std::array kLinuxToLinux{"rc-private-data",
                                   "reject-by-consumer",
                                   "reject-no-listener",
                                   "rping",
                                   "sidr",
                                   "uc",
                                   "ucmatose-ib-port-space",
                                   "udaddy",
                                   "xrc"};

File native_trace() { return test::public_traces() / "wireshark-infiniband.pcap"; }
File crossed_trace() { return test::public_traces() / "linlinw5-rdma_cm.pcap"; }

struct Line {
  trace::Message message;
  mad::Mad mad;
};
using Lines = std::vector<Line>;

Lines lines_of(const File& file) {
  Lines lines;
  auto reader = trace::Reader::open(file.string());
  while (const trace::Message* message = reader->next()) {
    if (message->is_mad()) lines.push_back({*message, message->datagram().mad});
  }
  return lines;
}

Result<Replay> replay_text(const std::string& text, Side side) {
  const std::vector<std::uint8_t> bytes{text.begin(), text.end()};
  auto reader = trace::Reader::open(Bytes{bytes});
  if (!reader) return reader.error();
  const auto script = load(*reader);
  if (!script) return script.error();
  return play(*script, side);
}

Result<Replay> replay_lines(const Lines& lines, Side side) {
  std::string text;
  for (auto [message, mad] : lines) {
    message.packet.payload = mad;
    message.wire.reset();
    text += trace::json_of(message).str() + '\n';
  }
  return replay_text(text, side);
}

std::string verdict(const Result<Replay>& replay) {
  if (!replay) return replay.error().cause;
  return replay->difference ? to_string(*replay->difference)
                            : fmt::format("{} match", replay->matched);
}
std::string verdict(const Lines& lines, Side side) { return verdict(replay_lines(lines, side)); }

void expect_whole_replay(const File& file, std::size_t cm_messages) {
  std::map<Side, std::size_t> matched;
  for (const Side side : kSides) {
    ASSERT_THAT(file, ReplaysAs(side));
    matched[side] = replay_file(file, side)->matched;
  }
  EXPECT_EQ(matched[Side::kActive] + matched[Side::kPassive], cm_messages) << file;
  EXPECT_EQ(matched[Side::kDevice], matched[Side::kPassive]) << file;
}

TEST(Replay, LinuxToLinuxOnEverySide) {
  for (const char* name : kLinuxToLinux)
    expect_whole_replay(linux_trace(name), test::read_datagrams(linux_trace(name)).size());
}

TEST(Replay, ALateDrepIsNoDifference) {
  const File file = test::source_root() / "tests/samples/faults/healthy-late-drep.pcap";
  for (const Side side : kSides) EXPECT_THAT(file, ReplaysAs(side));
}

TEST(Replay, AFrameThatTheCaptureSawTwiceCountsOnce) {
  for (const char* name : {"twice-mirror.pcap", "twice-any.pcap", "erspan3.pcap", "ila-64.csv"})
    expect_whole_replay(test::source_root() / "tests/samples/forms" / name, 5);
}

TEST(Replay, OtherPeoplesCaptures) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  expect_whole_replay(native_trace(), 9);
  expect_whole_replay(crossed_trace(), 12);
}

TEST(Replay, LinuxsSideOfAScriptedClient) {
  for (const char* name : {"lost-rtu", "stale-connection"}) {
    EXPECT_EQ(verdict(replay_file(linux_trace(name), Side::kPassive)), "3 match");
    EXPECT_EQ(verdict(replay_file(linux_trace(name), Side::kDevice)), "3 match");
  }
  EXPECT_EQ(verdict(replay_file(linux_trace("mra"), Side::kPassive)), "3 match");
  EXPECT_EQ(verdict(replay_file(linux_trace("mra"), Side::kDevice)),
            "frame 3: the trace has MRA, the replay sends REP");
}

// Changes a bit of each field that the side sent, and returns the fields where the replay then did
// not fail at that frame and field.
Names unchecked_fields(const File& file, Side side) {
  const Lines lines = lines_of(file);
  auto reader = trace::Reader::open(file.string());
  const auto script = load(*reader);
  Names unchecked;
  for (const Step& step : script->steps) {
    if (step.is_data || (step.sender == Role::kActive) != (side == Side::kActive)) continue;
    const auto index =
        std::ranges::find(lines, step.frame, [](const Line& line) { return line.message.frame; }) -
        lines.begin();
    const trace::Part body = *trace::body_of(step.mad());
    const auto change = [&](const mad::FieldInfo& field, std::size_t start, std::string name) {
      Lines changed = lines;
      const std::size_t bit = start * 8 + field.offset + field.width - 1;
      changed[index].mad[bit / 8] ^= static_cast<std::uint8_t>(0x80U >> bit % 8);
      const auto replay = replay_lines(changed, side);
      const auto found = replay ? replay->difference : std::nullopt;
      if (found && found->frame == step.frame && found->field == name) return;
      unchecked.insert(
          fmt::format("{}{}.{}", step.original ? "copy of " : "", body.format->name, name));
    };
    for (const mad::FieldInfo& field : mad::kFields<mad::Header>) {
      const std::string name = trace::name_of(field);
      // These make it another message.
      if (name == "mgmt_class" || name == "attribute_id") continue;
      change(field, 0, name == "status" ? "header_status" : name);
    }
    for (const mad::FieldInfo& field : body.format->fields)
      change(field, body.offset, trace::name_of(field));
  }
  return unchecked;
}

Names names(const std::map<std::string, std::string>& by_type) {
  Names all;
  for (const auto& [type, list] : by_type) {
    std::istringstream words{list};
    for (std::string word; words >> word;) all.insert(fmt::format("{}.{}", type, word));
  }
  return all;
}

// What docs/replay.md lists as other than dictated, written out apart from the table under test.
const Names kChoices = names({
    {"REQ",
     "tid attribute_modifier local_comm_id ece_vendor_id service_id local_ca_guid local_qpn "
     "responder_resources initiator_depth remote_cm_response_timeout transport_service_type "
     "end_to_end_flow_control starting_psn local_cm_response_timeout retry_count pkey path_mtu "
     "rnr_retry_count max_cm_retries srq primary_flow_label primary_packet_rate "
     "primary_traffic_class primary_hop_limit primary_sl primary_local_ack_timeout "
     "alternate_local_lid private_data"},
    {"REP",
     "attribute_modifier local_comm_id local_qpn ece_vendor_id_high ece_vendor_id_middle "
     "ece_vendor_id_low starting_psn responder_resources initiator_depth target_ack_delay "
     "end_to_end_flow_control rnr_retry_count srq local_ca_guid private_data"},
    {"MRA", "local_comm_id service_timeout private_data"},
    {"REJ", "local_comm_id reason ari_length ari private_data"},
    {"RTU", "private_data"},
    {"DREQ", "tid private_data"},
    {"DREP", "private_data"},
    {"SIDR_REQ", "tid request_id pkey service_id private_data"},
    {"SIDR_REP",
     "attribute_modifier status additional_info_length additional_info ece_vendor_id_high "
     "ece_vendor_id_low qpn private_data"},
});

Names beyond_choices(Names unchecked) {
  std::erase_if(unchecked, [](const std::string& name) { return kChoices.contains(name); });
  return unchecked;
}

TEST(ChangedField, FailsAtThatFrameAndField) {
  for (const std::string name : kLinuxToLinux) {
    for (const Side side : kSides) {
      const Names unchecked = unchecked_fields(linux_trace(name), side);
      Names expected;
      if (name == "xrc") {
        if (side != Side::kActive) expected = {"REP.local_eecn"};
        for (const char* fixed : {"REQ.retry_count", "REQ.srq", "REP.srq", "REP.local_qpn"})
          EXPECT_FALSE(unchecked.contains(fixed)) << fixed;
      }
      EXPECT_EQ(beyond_choices(unchecked), expected) << name << " as " << to_string(side);
    }
  }
}

TEST(ChangedField, InARetransmissionEveryFieldCounts) {
  for (const char* name : {"lost-rtu", "mra", "stale-connection"})
    EXPECT_EQ(beyond_choices(unchecked_fields(linux_trace(name), Side::kPassive)), Names{}) << name;
  EXPECT_FALSE(
      unchecked_fields(linux_trace("stale-connection"), Side::kDevice).contains("REJ.reason"));
}

TEST(ChangedField, InOtherPeoplesCaptures) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  for (const Side side : kSides) {
    EXPECT_EQ(beyond_choices(unchecked_fields(crossed_trace(), side)), Names{});
    // Two of its REQs have neither a PathRecord nor a GRH.
    EXPECT_EQ(
        beyond_choices(unchecked_fields(native_trace(), side)),
        side == Side::kActive ? names({{"REQ", "primary_local_gid primary_remote_gid"}}) : Names{});
  }
}

TEST(ChangedField, APathRecordDictatesThePath) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  const auto with = [](const std::function<void(mad::Req&)>& change) {
    Lines lines = lines_of(native_trace());
    auto req = mad::decode_cm<mad::Req>(lines.at(8).mad);
    change(req);
    EXPECT_TRUE(mad::encode_at(req, lines.at(8).mad, mad::Header::kSize));
    return verdict(lines, Side::kActive);
  };
  EXPECT_EQ(with([](mad::Req& req) { req.path_mtu = Mtu::k4096; }),
            "frame 34, REQ path_mtu: the trace has 5, the replay 4");
  EXPECT_EQ(with([](mad::Req& req) { req.path_mtu = Mtu::k512; }), "6 match");
  EXPECT_THAT(with([](mad::Req& req) { req.primary.sl = 1; }),
              StartsWith("frame 34, REQ primary_sl"));
  EXPECT_THAT(with([](mad::Req& req) { req.pkey = PKey{0x8001}; }),
              StartsWith("frame 34, REQ pkey"));
  EXPECT_THAT(with([](mad::Req& req) { req.primary.remote_gid = {}; }),
              StartsWith("frame 34, REQ primary_remote_gid"));
  EXPECT_THAT(with([](mad::Req& req) { req.primary.local_ack_timeout = 18; }),
              StartsWith("frame 34, REQ primary_local_ack_timeout"));
}

TEST(Difference, AMessageThatOneOfThemLacks) {
  Lines lines = lines_of(linux_trace("rping"));
  Lines twice = lines;
  twice.push_back(lines.back());
  EXPECT_EQ(verdict(twice, Side::kDevice),
            "frame 41: the trace has DREP, the replay sends nothing");
  lines.pop_back();
  EXPECT_EQ(verdict(lines, Side::kPassive),
            "after frame 40: the replay sends DREP, which the trace lacks");
}

TEST(Difference, AMessageToAnotherAddress) {
  Lines lines = lines_of(linux_trace("rping"));
  lines.back().message.packet.path.local_gid = Gid::from_ipv4(0xc0000209);
  EXPECT_EQ(verdict(lines, Side::kDevice),
            "frame 41, DREP dst: the trace has 192.0.2.9, the replay 192.0.2.1");
  lines.back().message.packet.bth.destination_qp = Qpn{0x11};
  EXPECT_THAT(verdict(lines, Side::kPassive), testing::HasSubstr("frame 41, DREP destination_qp"));
}

TEST(Retransmission, IsHeldToItsTimer) {
  // The first REQ of this is repeated after 4.295 s and twice 1.074 s, so 6.442 s.
  const auto repeated_at = [](Duration gap, std::size_t copies) {
    Lines lines = lines_of(linux_trace("reject-no-listener"));
    lines.insert(lines.begin(), copies, lines.front());
    for (std::size_t i = 0; i <= copies; ++i) {
      lines[i].message.frame = i + 1;
      lines[i].message.time = gap * i;
    }
    lines.back().message.time = gap * copies;
    return verdict(lines, Side::kActive);
  };
  EXPECT_EQ(repeated_at(6130ms, 15), "16 match");
  EXPECT_EQ(repeated_at(6760ms, 15), "16 match");
  EXPECT_EQ(repeated_at(6050ms, 1), "frame 2: the trace has REQ, the replay sends nothing");
  EXPECT_EQ(repeated_at(6850ms, 1), "after frame 1: the replay sends REQ, which the trace lacks");
  EXPECT_EQ(repeated_at(6442ms, 16), "frame 17: the trace has REQ, the replay sends nothing");
}

// The passive side disconnects, and repeats its DREQ so often before the DREP comes.
Lines slow_disconnect(std::uint8_t exponent, Duration gap, int repeats) {
  Lines lines = lines_of(linux_trace("rping"));
  auto req = mad::decode_cm<mad::Req>(lines[0].mad);
  const auto rep = mad::decode_cm<mad::Rep>(lines[1].mad);
  req.local_cm_response_timeout = req.remote_cm_response_timeout = exponent;
  req.max_cm_retries = 15;
  EXPECT_TRUE(mad::encode_at(req, lines[0].mad, mad::Header::kSize));
  Line dreq = lines[1];
  Line drep = lines[2];
  EXPECT_TRUE(
      mad::encode_cm(mad::Dreq{rep.local_comm_id, req.local_comm_id, req.local_qpn}, 7, dreq.mad));
  EXPECT_TRUE(mad::encode_cm(mad::Drep{req.local_comm_id, rep.local_comm_id}, 7, drep.mad));
  lines.resize(3);
  lines.insert(lines.end(), repeats + 1, dreq);
  lines.push_back(drep);
  for (std::size_t i = 3; i < lines.size(); ++i) {
    lines[i].message.frame = i + 1;
    lines[i].message.time = 1s + gap * (i - 3);
  }
  *lines.back().message.time -= gap / 4;
  return lines;
}

TEST(Retransmission, FollowsTheReqsTimeoutHoweverLong) {
  for (const std::uint8_t exponent : mad::Octets<3>{22, 26, 31}) {
    const Duration timeout = mad::timeout_of(exponent);
    for (const Side side : {Side::kPassive, Side::kDevice}) {
      EXPECT_EQ(verdict(slow_disconnect(exponent, timeout, 0), side), "2 match");
      EXPECT_EQ(verdict(slow_disconnect(exponent, timeout, 15), side), "17 match");
      EXPECT_THAT(verdict(slow_disconnect(exponent, 2 * timeout, 0), side),
                  HasSubstr("sends DREQ, which the trace lacks"));
    }
    EXPECT_EQ(verdict(slow_disconnect(exponent, timeout, 0), Side::kActive), "3 match");
  }
}

TEST(Retransmission, MayAlsoBeAsEarlyAsOurOwnCodeSendsIt) {
  EXPECT_EQ(verdict(slow_disconnect(22, 90'000ms / 16, 3), Side::kPassive), "5 match");
  EXPECT_EQ(verdict(slow_disconnect(22, mad::timeout_of(20), 3), Side::kDevice), "5 match");
}

TEST(BadIcrc, IsAFaultUnlessSuchAMessageIsAnswered) {
  const auto finding_for = [](std::size_t frames, const std::set<std::size_t>& spoilt) {
    constexpr std::size_t kRecord = 16 + 322;
    std::string file = test::contents_of(linux_trace("rping")).substr(0, 24 + frames * kRecord);
    for (const std::size_t frame : spoilt) file[24 + frame * kRecord - 1] ^= 1;
    const std::vector<BrokenRule> found = replay_text(file, Side::kPassive)->findings;
    if (found.empty()) return std::string{};
    return fmt::format("{} {}: {}", found[0].is_fault ? "fault" : "note", found[0].code,
                       found[0].cause);
  };
  EXPECT_EQ(finding_for(3, {}), "");
  EXPECT_THAT(finding_for(3, {1, 2, 3}), StartsWith("note bad_icrc: the ICRC is bad in 3 of"));
  EXPECT_THAT(finding_for(2, {2}), StartsWith("fault bad_icrc: the ICRC is bad in 1 of"));
}

TEST(Retransmission, StopsWhenDataOvertakesTheRtu) {
  std::string file = test::contents_of(linux_trace("rping"));
  // Without the RTU, the third record, only the data can have established the connection.
  const std::size_t record = 16 + 322;
  file.erase(24 + 2 * record, record);
  const std::vector<std::uint8_t> bytes{file.begin(), file.end()};
  auto reader = trace::Reader::open(Bytes{bytes});
  auto script = load(*reader);
  ASSERT_TRUE(script && script->steps.size() == 5 && script->steps[2].is_data);
  script->steps[3].time = script->steps[4].time = 10s;
  for (const Side side : {Side::kPassive, Side::kDevice})
    EXPECT_EQ(verdict(play(*script, side)), "2 match");
  script->steps[2].time = 10s;
  EXPECT_THAT(verdict(play(*script, Side::kDevice)), HasSubstr("sends REP, which the trace lacks"));
}

std::string bare_mads(const File& file) {
  std::string text;
  for (const Line& line : lines_of(file)) text += text::hex(line.mad) + "\n\n";
  return text;
}

TEST(BareMads, NeedNoTimesOrAddresses) {
  for (const char* name : kLinuxToLinux) {
    for (const Side side : kSides) {
      EXPECT_EQ(verdict(replay_text(bare_mads(linux_trace(name)), side)),
                verdict(replay_file(linux_trace(name), side)));
    }
  }
  for (const char* name : {"lost-rtu", "mra", "stale-connection"})
    EXPECT_EQ(verdict(replay_text(bare_mads(linux_trace(name)), Side::kPassive)), "3 match");
}

TEST(BadInput, IsAnErrorAndNeverAPass) {
  Lines lines = lines_of(linux_trace("rping"));
  EXPECT_THAT(verdict({lines[3], lines[4]}, Side::kPassive), HasSubstr("no REQ"));
  EXPECT_THAT(verdict({lines[0]}, Side::kPassive), HasSubstr("no message from the passive side"));
  const std::string req = text::hex(lines[0].mad) + "\n\n";
  std::string many;
  for (std::size_t i = 0; i <= kMaxMessages; ++i) many += req;
  EXPECT_THAT(verdict(replay_text(many, Side::kActive)), HasSubstr("more than 10000"));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT("no such file", testing::Not(ReplaysAs(Side::kDevice))),
                          "cannot replay \"no such file\"");
}

TEST(BadInput, RandomDamageAlwaysEnds) {
  mad::Random random{5};
  const std::array traces{lines_of(linux_trace("stale-connection")), lines_of(linux_trace("mra")),
                          lines_of(linux_trace("lost-rtu")), lines_of(linux_trace("sidr"))};
  int differences = 0;
  for (int round = 0; round < 300; ++round) {
    Lines lines = traces.at(random.next() % traces.size());
    const auto any = [&]() -> Line& { return lines[random.next() % lines.size()]; };
    std::swap(any(), any());
    any().mad[17] = static_cast<std::uint8_t>(0x10 + random.next() % 12);
    any().mad[random.next() % 128] = static_cast<std::uint8_t>(random.next());
    const auto replay = replay_lines(lines, kSides.at(round % 3));
    differences += replay && replay->difference ? 1 : 0;
  }
  EXPECT_GT(differences, 100);
}

// Our engine behind the public interface, with identifiers of its own and a delay before it sends.
class OwnCm : public Implementation {
 public:
  void receive(Time now, const Mad& mad) override {
    engine_.handle_datagram(now, {.mad = mad});
    ready_ = now + 1us;
  }
  void prompt(Time now, const Mad& like) override {
    if (type_of(like) == Type::kDreq) static_cast<void>(engine_.close(now, handle_));
    if (type_of(like) != Type::kReq) return;
    handle_ = *engine_.connect(
        now, {.service = mad::decode_cm<mad::Req>(like).service_id, .qp = {.qpn = Qpn{0x77}}});
  }
  std::optional<Mad> transmit(Time now) override {
    if (now < ready_) return std::nullopt;
    ready_ = {};
    while (const auto event = engine_.poll_event()) {
      if (event->kind == cm::Event::Kind::kReply) static_cast<void>(engine_.confirm(handle_));
    }
    const auto out = engine_.poll_transmit();
    if (!out) return std::nullopt;
    Mad mad = out->mad;
    if (type_of(mad) == Type::kRtu && swaps_ids) std::swap_ranges(&mad[24], &mad[28], &mad[28]);
    return mad;
  }
  [[nodiscard]] Time next_deadline() const override { return ready_ != Time{} ? ready_ : kNever; }

  bool swaps_ids = false;

 private:
  cm::FixedStorage<2> storage_;
  cm::Engine engine_{{.ca_guid = Guid{7}, .seed = 7}, storage_.view()};
  cm::Handle handle_;
  Time ready_{};
};

TEST(OwnImplementation, KeepsItsIdentifiers) {
  for (const char* name : {"rping", "ucmatose-ib-port-space"}) {
    OwnCm own;
    EXPECT_THAT(linux_trace(name), ReplaysAs(Side::kActive, own));
  }
}

TEST(OwnImplementation, IsHeldToTheRulesInPlaceOfTheTrace) {
  OwnCm own;  // It sends no IP CM header.
  const auto replay = replay_file(linux_trace("rping"), Side::kActive, own);
  ASSERT_EQ(replay->findings.size(), 1U);
  EXPECT_EQ(replay->findings[0].code, "bad_ip_cm_header");
}

TEST(OwnImplementation, TheMatcherNamesItsFaultEachTimeThatItIsAsked) {
  OwnCm own;
  own.swaps_ids = true;
  const testing::Matcher<File> matcher = ReplaysAs(Side::kActive, own);
  for (int asked = 0; asked < 2; ++asked) {
    testing::StringMatchResultListener why;
    EXPECT_FALSE(matcher.MatchAndExplain(linux_trace("rping"), &why));
    EXPECT_EQ(why.str(),
              "frame 3, RTU local_comm_id: the trace has 0x4039bacb, the replay 0x2e5dc585");
  }
}

TEST(OwnImplementation, OneThatNeverRestsIsStopped) {
  struct Chatty : Implementation {
    void receive(Time /*now*/, const Mad& /*mad*/) override {}
    std::optional<Mad> transmit(Time /*now*/) override { return Mad{}; }
  } chatty;
  EXPECT_THAT(verdict(replay_file(linux_trace("rping"), Side::kDevice, chatty)),
              HasSubstr("without end"));
}

}  // namespace
}  // namespace fpgacm::replay
