// A device spoils one message while `check` examines it. The packets of that scenario then go to
// `explain`, `replay` and the scoreboard, and all four must give one code and one severity.
#include <fpgacm/replay.hpp>

#include "hdl/model.hpp"
#include "judge/byte_order.hpp"
#include "mad/ip_cm.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"
#include "text/format.hpp"
#include "tools/check/minimal_device.hpp"
#include "tools/check/rig.hpp"
#include "tools/explain/explainer.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::test {
namespace {

using mad::Dreq;
using mad::Mad;
using mad::Rep;
using mad::Req;
using mad::SidrRep;
using testing::Contains;
using testing::Not;
using Answers = std::vector<std::string>;  // Each as "fault zero_ca_guid".

std::string answer(bool is_fault, std::string_view code) {
  return fmt::format("{} {}", is_fault ? "fault" : "note", code);
}

using Spoil = std::function<void(Mad&)>;

template <class Message>
Spoil in(const std::function<void(Message&)>& change) {
  return [change](Mad& mad) {
    if (mad::cm_attribute(mad) != Message::kAttribute) return;
    auto message = mad::decode_cm<Message>(mad);
    change(message);
    EXPECT_TRUE(mad::encode_at(message, mad, mad::Header::kSize));
  };
}

template <class Message>
Spoil flip(std::size_t byte) {
  return [byte](Mad& mad) {
    if (mad::cm_attribute(mad) == Message::kAttribute) mad[byte] ^= 1U;
  };
}

class Spoiler final : public CheckRig {
 public:
  // It is sound but for the time of the scenario, or the run would not get that far.
  check::Report examine(const std::string& name, Spoil how) {
    static Spoiler* self;
    static check::Scenario real;
    self = this;
    real = must(check::choose_scenarios({name}, {}, profile)).front();
    spoil_ = std::move(how);
    const check::Scenario spoilt{real.name, real.why, [](check::Prober& host) {
                                   self->is_armed_ = true;
                                   try {
                                     real.run(host);
                                   } catch (const check::Verdict&) {
                                     self->is_armed_ = false;
                                     throw;
                                   }
                                 }};
    must(run({&spoilt, 1}));
    return reports.at(0);
  }

  void service() override {
    while (const auto packet = board->receive()) {
      if (const auto datagram = mad::datagram_of(*packet)) take(*datagram);
    }
    device_.advance(wire->now());
    for (mad::Datagram& each : std::exchange(device_.outbox, {})) {
      if (is_armed_) spoil_(each.mad);
      must(board->send(mad::packet_of(each)));
    }
  }
  [[nodiscard]] Time next_deadline() const override { return device_.next_deadline(); }

 private:
  void take(mad::Datagram in) {
    if (mad::cm_attribute(in.mad) != mad::CmAttribute::kSidrReq)
      return device_.take(in, wire->now());
    const auto req = mad::decode_cm<mad::SidrReq>(in.mad);
    const SidrRep rep{.request_id = req.request_id,
                      .qpn = Qpn{0x22},
                      .service_id = req.service_id,
                      .qkey = QKey{0x33}};
    EXPECT_TRUE(mad::encode_cm(rep, mad::header_of(in.mad).tid, in.mad));
    device_.outbox.push_back(in);
  }

  MinimalDevice device_;
  Spoil spoil_;
  bool is_armed_ = false;
};

Answers of_explain(const std::string& file) {
  Answers answers;
  trace::Explainer explainer{[&](const trace::Story& story) {
    for (const judge::Finding& each : story.findings)
      answers.push_back(answer(each.severity == judge::Severity::kFault, each.code));
  }};
  auto reader = must(trace::Reader::open(file));
  while (const trace::Message* message = reader.next()) explainer.feed(*message);
  explainer.finish();
  return answers;
}

Answers of_replay(const std::string& file, Side side) {
  Answers answers;
  const Replay replay = must(replay_file(file, side));
  for (const BrokenRule& each : replay.findings)
    answers.push_back(answer(each.is_fault, each.code));
  return answers;
}

// Its lines are "[note: ]TYPE field: code: cause".
Answers of_scoreboard(const check::Report& report) {
  const auto model = must(hdl::make_scoreboard({.framing = hdl::Framing::kInfiniBand,
                                                .service = kDefaultService,
                                                .answer_time = std::chrono::minutes{1}}));
  const hdl::Wire wire{hdl::Framing::kInfiniBand, 0, 0};
  for (check::Logged logged : report.packets) {
    logged.packet.payload = logged.payload;
    const hdl::Buffer frame = wire.encode(logged.packet);
    model->advance(logged.time);
    const bool is_hosts = logged.packet.path.local_lid == report.packets[0].packet.path.local_lid;
    is_hosts ? model->receive(frame) : model->observe(frame);
  }
  Answers answers;
  for (const std::string& line : model->outputs().notes) {
    const bool is_note = line.starts_with("note: ");
    const std::size_t start = line.find(": ", is_note ? 6 : 0) + 2;
    answers.push_back(answer(!is_note, line.substr(start, line.find(':', start) - start)));
  }
  return answers;
}

std::string saved(const check::Report& report, const TempFolder& folder) {
  std::string file = folder.file("trace.pcap");
  must(save_trace(report, mad::Link::kInfiniBand, file, /*overwrite=*/true));
  return file;
}

struct Rule {
  std::string answer;
  std::string scenario;
  Spoil spoil;
};

// NOLINTNEXTLINE(readability-function-size): it is one table.
std::vector<Rule> rules_of_the_passive_side() {
  const auto swap_ids = [](auto& each) { std::swap(each.local_comm_id, each.remote_comm_id); };
  return {
      {"fault zero_comm_id", "rep-identifies", in<Rep>([](Rep& rep) { rep.local_comm_id = {}; })},
      {"fault zero_ca_guid", "rep-identifies", in<Rep>([](Rep& rep) { rep.local_ca_guid = {}; })},
      {"fault shared_ca_guid", "rep-identifies",
       in<Rep>([](Rep& rep) { rep.local_ca_guid = Spoiler{}.pc->port().node_guid; })},
      {"fault reserved_qpn", "rep-identifies", in<Rep>([](Rep& rep) { rep.local_qpn = Qpn{1}; })},
      {"note depth_above_offer", "read-depths",
       in<Rep>([](Rep& rep) { rep.initiator_depth = 200; })},
      {"note depth_above_offer", "read-depths",
       in<Rep>([](Rep& rep) { rep.responder_resources = 200; })},
      {"note wrong_tid", "rep-echoes-tid", flip<Rep>(15)},
      {"note wrong_tid", "rep-echoes-tid", flip<mad::Drep>(15)},
      {"note wrong_tid", "rep-echoes-tid", flip<mad::Rej>(15)},
      {"note wrong_tid", "rep-echoes-tid", [](Mad& mad) { std::fill_n(&mad[8], 4, 0); }},
      {"note wrong_tid", "sidr", flip<SidrRep>(15)},
      {"note unused_field", "reserved-bits", flip<Rep>(5)},
      {"note unused_field", "reserved-bits", flip<Rep>(51)},
      {"note unused_field", "reserved-bits", in<Rep>([](Rep& rep) { rep.local_eecn = Qpn{9}; })},
      {"fault rep_changed", "rtu-lost",
       in<Rep>([count = 0U](Rep& rep) mutable { rep.starting_psn = Psn{++count}; })},
      {"note rep_changed", "rtu-lost",
       in<Rep>([count = std::uint8_t{}](Rep& rep) mutable { rep.private_data[0] = ++count; })},
      {"fault bad_mad_header", "connect", flip<Rep>(2)},
      {"fault wrong_comm_id", "connect", flip<Rep>(31)},
      {"fault wrong_comm_id", "connect", flip<mad::Drep>(27)},
      {"fault wrong_comm_id", "host-reboots", flip<Dreq>(31)},
      {"fault wrong_comm_id", "sidr", flip<SidrRep>(27)},
      {"fault swapped_comm_ids", "connect", in<Rep>(swap_ids)},
      {"fault swapped_comm_ids", "connect", in<mad::Drep>(swap_ids)},
      {"fault wrong_qpn", "host-reboots", flip<Dreq>(34)},
      {"fault byte_swapped_qpn", "host-reboots",
       in<Dreq>([](Dreq& dreq) { dreq.remote_qpn = judge::reversed(dreq.remote_qpn); })},
      {"fault reserved_qpn", "sidr", in<SidrRep>([](SidrRep& rep) { rep.qpn = {}; })},
      {"fault wrong_qkey", "sidr", in<SidrRep>([](SidrRep& rep) { rep.qkey = {}; })},
  };
}

TEST(OneJudge, AllFourAgreeOnEachRuleOfThePassiveSide) {
  const TempFolder folder;
  for (const Rule& rule : rules_of_the_passive_side()) {
    const check::Report report = Spoiler{}.examine(rule.scenario, rule.spoil);
    SCOPED_TRACE(rule.scenario + '\n' + details_of(report, "  "));
    EXPECT_EQ(answer(report.verdict.grade == check::Grade::kFail, report.cause()), rule.answer);
    const std::string file = saved(report, folder);
    EXPECT_THAT(of_explain(file), Contains(rule.answer));
    EXPECT_THAT(of_replay(file, Side::kPassive), Contains(rule.answer));
    EXPECT_THAT(of_scoreboard(report), Contains(rule.answer));
  }
}

TEST(OneJudge, NoneFindsThoseInTheSoundDevice) {
  const TempFolder folder;
  for (const Rule& rule : rules_of_the_passive_side()) {
    SCOPED_TRACE(rule.scenario);
    const check::Report report = Spoiler{}.examine(rule.scenario, [](Mad&) {});
    EXPECT_EQ(report.verdict.grade, check::Grade::kPass);
    const std::string file = saved(report, folder);
    EXPECT_THAT(of_replay(file, Side::kPassive), testing::IsEmpty());
    EXPECT_THAT(of_scoreboard(report), Not(Contains(rule.answer)));
    if (rule.scenario == "reserved-bits") continue;  // There the REQ has some.
    EXPECT_THAT(of_explain(file), Not(Contains(rule.answer)));
  }
}

// `check` and the scoreboard examine only a passive side.
TEST(OneJudge, ExplainAndReplayAgreeOnEachRuleOfAReq) {
  const TempFolder folder;
  const check::Report sound = Spoiler{}.examine("connect", [](Mad&) {});
  const std::vector<std::pair<std::string, std::function<void(Req&)>>> rules{
      {"fault zero_comm_id", [](Req& req) { req.local_comm_id = {}; }},
      {"fault zero_ca_guid", [](Req& req) { req.local_ca_guid = {}; }},
      {"fault reserved_qpn", [](Req& req) { req.local_qpn = {}; }},
      {"fault bad_path_mtu", [](Req& req) { req.path_mtu = {}; }},
      {"fault bad_qp_type",
       [](Req& req) { req.transport_service_type = mad::TransportService::kRd; }},
      {"fault wrong_pkey", [](Req& req) { req.pkey = {}; }},
      {"fault byte_swapped_service_id",
       [](Req& req) { req.service_id = judge::reversed(req.service_id); }},
      {"fault bad_ip_cm_header", [](Req& req) { req.service_id = kDefaultIpService; }},
  };
  for (const auto& [expected, change] : rules) {
    check::Report report = sound;
    Mad mad;
    std::ranges::copy(report.packets[0].payload, mad.begin());
    in<Req>(change)(mad);
    report.packets[0].payload.assign(mad.begin(), mad.end());
    const std::string file = saved(report, folder);
    EXPECT_THAT(of_explain(file), Contains(expected));
    EXPECT_THAT(of_replay(file, Side::kActive), Contains(expected));
  }
}

TEST(OneJudge, LinuxBreaksNoRuleThoughItsDepthsDrawANote) {
  for (const auto& file : traces_in(linux_traces())) {
    const bool has_greedy_program = file.stem() == "mra" || file.stem() == "lost-rtu";
    const Answers answers = of_replay(file, Side::kPassive);
    EXPECT_THAT(answers, testing::Each("note depth_above_offer")) << file;
    EXPECT_TRUE(!has_greedy_program || !answers.empty()) << file;
    EXPECT_THAT(of_replay(file, Side::kActive), testing::IsEmpty()) << file;
  }
}

}  // namespace
}  // namespace fpgacm::test
