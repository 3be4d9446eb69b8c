// The checker on the embedded fabric, against sound and faulty devices.
#include "data/stream/sender.hpp"
#include "host/api/open.hpp"
#include "host/bench.hpp"
#include "host/core.hpp"
#include "port/wrapper.hpp"
#include "sim/device/device.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"
#include "tools/check/faulty_devices.hpp"
#include "tools/check/minimal_device.hpp"
#include "tools/check/runner.hpp"

namespace fpgacm::check {
namespace {

// Its waits fail from some time on, as they do after SIGINT.
class Interrupted final : public port::Wrapper {
 public:
  using Wrapper::Wrapper;
  bool wait(Time deadline, std::span<const int> others) override {
    return Wrapper::wait(std::min(deadline, from), others) && now() < from;
  }

  Time from = kNever;
};

// tests/port/udp has the devices that fail these.
bool needs_roce(const Scenario& scenario) {
  return std::ranges::count(header_scenarios(), scenario.name, &Scenario::name) > 0;
}

// tests/tools/control has the devices with registers and frames.
bool is_of_control(const Scenario& scenario) {
  return std::ranges::count(control_scenarios(), scenario.name, &Scenario::name) > 0;
}

device::Options streaming() { return {.app = data::stream_sender(data::pattern_source())}; }

class Checked : public testing::Test, public fabric::Party {
 protected:
  Checked() { wire->attach(*this, kBoard); }
  ~Checked() override { wire->detach(*this); }

  void plug_device(
      device::Options options = {}, void (*distort)(Wire&) = [](Wire&) {}) {
    board = std::make_unique<Distorted>(std::move(board), distort);
    device = must(device::SoftDevice::create(*board, std::move(options)));
  }

  void plug_listener(const HostOptions& options = {}) {
    listener = must(host::Access::open(std::move(board), options));
    core = host::Access::core(*listener);
    must(listener->listen(kDefaultService));
  }

  void serve_minimal() {
    while (const auto packet = board->receive()) {
      if (const auto datagram = mad::datagram_of(*packet)) minimal->take(*datagram, wire->now());
    }
    minimal->advance(wire->now());
    for (const mad::Datagram& each : std::exchange(minimal->outbox, {}))
      must(board->send(mad::packet_of(each)));
  }

  void service() override {
    if (device) must(device->service());
    if (minimal) serve_minimal();
    while (const auto event = listener ? listener->poll() : std::nullopt) {
      if (event->kind == Event::Kind::kRequest) {
        auto link = listener->start_accept(event->connection);
        if (link) links.emplace(event->connection, std::move(*link));
      } else if (event->kind != Event::Kind::kEstablished) {
        links.erase(event->connection);
      }
    }
  }
  [[nodiscard]] Time next_deadline() const override {
    if (listener) return core->next_deadline();
    if (minimal) return minimal->next_deadline();
    return device ? device->next_deadline() : kNever;
  }

  Result<> check(std::string_view only = {}) {
    std::vector<Scenario> scenarios = all_scenarios();
    std::erase_if(scenarios, [&](const Scenario& each) {
      return only.empty() ? each.profile > profile : each.name != only;
    });
    const Target target{.path = must(host::resolve_on(*pc, kBoard, {}, kNever)),
                        .service = kDefaultService,
                        .patience = patience,
                        .profile = profile};
    return run(*pc, target, scenarios,
               {seed, [&](const Report& report) { reports.push_back(report); },
                [&] { pc->from = kNever; }});
  }

  void expect_no_complaint() const {
    EXPECT_THAT(all_but_passes(), testing::Not(testing::ContainsRegex(" (fail|warning)\n")));
  }

  void expect_only_its_data_path_missed() const {
    std::vector<std::string> complaints;
    for (const Report& each : reports) {
      if (each.verdict.grade != Grade::kFail && each.verdict.grade != Grade::kWarning) continue;
      complaints.push_back(fmt::format("{} {}", each.scenario.name, name_of(each.verdict.grade)));
    }
    EXPECT_THAT(complaints, testing::ElementsAre("first-data warning", "data-before-rtu warning"));
  }

  [[nodiscard]] std::string all_but_passes(std::string_view left_out = "-") const {
    std::string words;
    for (const Report& report : reports) {
      if (report.scenario.name.starts_with(left_out)) continue;
      if (report.verdict.grade == Grade::kPass || needs_roce(report.scenario)) continue;
      if (report.verdict.grade == Grade::kNotApplicable && is_of_control(report.scenario)) continue;
      words += fmt::format("{} {}\n{}\n", report.scenario.name, name_of(report.verdict.grade),
                           details_of(report, "  "));
    }
    return words;
  }

  std::shared_ptr<fabric::Fabric> wire = fabric::Fabric::create();
  std::unique_ptr<Interrupted> pc =
      std::make_unique<Interrupted>(must(wire->add_port({.port_guid = kPc})));
  std::unique_ptr<port::Transport> board = must(wire->add_port({.port_guid = kBoard}));
  std::unique_ptr<device::SoftDevice> device;
  std::optional<test::MinimalDevice> minimal;
  std::optional<Host> listener;
  std::shared_ptr<host::Core> core;
  std::map<ConnectionId, Connection> links;
  std::vector<Report> reports;
  Duration patience = 2s;
  std::uint64_t seed = 1;
  Profile profile = Profile::kFull;
};

TEST_F(Checked, TheReferenceDevicePassesAllAndIsLeftIdle) {
  plug_device({.mtu = Mtu::k1024});
  must(check());
  EXPECT_EQ(all_but_passes("sends-"), "");
  EXPECT_GE(reports.size(), 30U);
  EXPECT_LT(wire->now(), 30s);
  wire->run_for(1ms);
  EXPECT_TRUE(device->idle());
}

TEST_F(Checked, OneThatStreamsPassesEachScenarioOfASender) {
  plug_device(streaming());
  for (const Scenario& scenario : sending_scenarios()) must(check(scenario.name));
  EXPECT_EQ(all_but_passes(), "");
  must(check());
  expect_no_complaint();
}

TEST_F(Checked, TheGuidesLeastDevicePassesMinimalButNotFull) {
  minimal.emplace();
  profile = Profile::kMinimal;
  must(check());
  expect_only_its_data_path_missed();
  EXPECT_GE(reports.size(), 55U);
  profile = Profile::kFull;
  must(check());
  EXPECT_THAT(all_but_passes(), HasSubstr("\nmra fail"));
}

TEST_F(Checked, SoDoesOneThatIsDeafAfterEachDisconnect) {
  minimal.emplace().deaf_after_dreq = 100ms;
  profile = Profile::kMinimal;
  must(check());
  expect_only_its_data_path_missed();
}

TEST_F(Checked, ADeviceWithOneSlotIsSound) {
  plug_device({.slots = 1, .qp_types = {QpType::kRc}});
  must(check());
  expect_no_complaint();
  EXPECT_THAT(all_but_passes(), HasSubstr("xrc not_applicable"));
}

TEST_F(Checked, SoIsOneThatGivesAnotherReasonWhenFull) {
  plug_device({.slots = 1}, [](Wire& seen) {
    seen.on<mad::Rej>([](mad::Rej& rej) {
      if (rej.reason == RejectReason::kNoQp) rej.reason = RejectReason::kConsumer;
    });
  });
  must(check());
  expect_no_complaint();
}

TEST_F(Checked, SoIsOneWhoseOnlySlotSpendsTimeInTimeWait) {
  plug_listener({.max_connections = 1});
  must(check());
  // Like Linux's, a listener asks no idle peer whether it is still there.
  EXPECT_THAT(all_but_passes("host-vanishes"),
              testing::Not(testing::ContainsRegex(" (fail|warning)\n")));
  EXPECT_LT(wire->now(), 40s);
}

TEST_F(Checked, SoIsOneThatAllowsOnlyOurCaGuid) {
  pc = std::make_unique<Interrupted>(
      must(wire->add_port({.port_guid = kOtherPc, .node_guid = Guid{7}})));
  plug_device({.allowed_peers = {Guid{7}}});
  must(check());
  expect_no_complaint();
  EXPECT_THAT(all_but_passes(), HasSubstr("two-hosts-same-qpn not_applicable"));
}

TEST_F(Checked, SoIsASlowOne) {
  plug_device();
  wire->set_hook([](fabric::Transit& frame) { frame.delays = {300ms}; });
  must(check());
  EXPECT_EQ(all_but_passes("sends-"), "");
}

TEST_F(Checked, SoIsOneThatAsksForTimeWithAnMra) {
  plug_device({}, [](Wire& seen) {
    seen.on<mad::Rep>([&](const mad::Rep& rep) {
      if (seen.count<mad::Rep>() < 6)
        seen.become(mad::Mra{rep.local_comm_id, rep.remote_comm_id, mad::Acknowledged::kReq, 21});
    });
  });
  must(check("connect"));
  EXPECT_EQ(all_but_passes(), "");
}

TEST_F(Checked, AShortTimeoutStillWaitsForTheDevicesTimers) {
  plug_device();
  patience = 20ms;
  must(check());
  EXPECT_EQ(all_but_passes("sends-"), "");
}

TEST_F(Checked, OurListenerHasNoFailureAndIsLeftIdle) {
  plug_listener();
  must(check());
  expect_no_complaint();
  wire->run_for(1ms);
  EXPECT_THAT(links, testing::IsEmpty());
}

TEST_F(Checked, WheneverItIsInterruptedItLeavesNothingOpen) {
  plug_device();
  for (Duration delay = 3us; delay < 200us; delay += 5us) {
    pc->from = wire->now() + delay;
    static_cast<void>(check("many-connections"));
    wire->run_for(1ms);
    ASSERT_TRUE(device->idle()) << delay.count();
  }
}

TEST_F(Checked, ItClosesEvenAConnectionThatShouldNotExist) {
  plug_device({}, repeats_open_a_connection);
  must(check("req-repeated"));
  wire->run_for(1ms);
  EXPECT_TRUE(device->idle());
}

TEST_F(Checked, ADeviceThatHangsIsOneErrorThatNamesTheScenario) {
  plug_device({}, [](Wire& seen) {
    seen.on<mad::Req>([&](const mad::Req&) { ++seen.seen[0]; });
    seen.drop_if(seen.seen[0] > 16);
  });
  const Result<> outcome = check("many-connections");
  EXPECT_THAT(outcome.error().cause, HasSubstr("stopped after many-connections"));
  EXPECT_LT(wire->now(), 30s);
  EXPECT_THAT(junit_xml(reports, outcome),
              testing::ContainsRegex(R"(tests="2" failures="1" errors="1".*<error message="the)"));
}

TEST_F(Checked, AnAnswerThatAHostWouldDropIsNoAnswer) {
  plug_device({}, [](Wire& seen) {
    if (!seen.inbound) seen.mad[3] = 0x81;
  });
  EXPECT_THAT(check().error().cause, testing::ContainsRegex("it sent REP.*method 0x81"));
}

TEST_F(Checked, AWrongQKeyIsNamed) {
  plug_device({}, [](Wire& seen) {
    if (!seen.inbound) seen.packet.deth.qkey = QKey{0x1234};
  });
  EXPECT_THAT(check().error().cause, testing::ContainsRegex("it sent REP.*Q_Key is 0x0*1234"));
}

TEST_F(Checked, AWrongCrcIsNamed) {
  plug_device();
  wire->set_hook([&](fabric::Transit& frame) {
    if (frame.packet.path.local_lid == board->port().lid) frame.bytes.back() ^= 1U;
  });
  EXPECT_THAT(check().error().cause, HasSubstr("it sent a packet with a wrong CRC"));
}

TEST_F(Checked, APeerThatNeverAnswersIsOneQuickError) {
  EXPECT_THAT(check().error().cause, HasSubstr("did not answer the REQ"));
  EXPECT_THAT(reports, testing::IsEmpty());
  EXPECT_LT(wire->now(), 3s);
}

TEST_F(Checked, AFailureIsToldInFullAndKeepsItsTrace) {
  plug_device({}, ignore_service_id);
  must(check("unknown-service"));
  EXPECT_THAT(all_but_passes(),
              testing::ContainsRegex("sent: +REQ .*got: +REP .*expected: +REJ 8.*why: +A host"));
  const test::TempFolder folder;
  must(save_trace(reports.at(0), mad::Link::kInfiniBand, folder.file("a.pcap")));
  EXPECT_EQ(test::read_datagrams(folder.file("a.pcap")).size(), 5U);
  reports.at(0).verdict.got = "<&>\x1b\xff";
  EXPECT_THAT(junit_xml(reports, {}), testing::AllOf(HasSubstr(R"(tests="1" failures="1")"),
                                                     HasSubstr(R"(&#60;&#38;&#62;\x1b\xff)")));
}

TEST(Scenarios, EachHasAFaultyDeviceToProveThatItCanComplain) {
  const std::vector<FaultyDevice> devices = faulty_devices();
  for (const Scenario& scenario : all_scenarios()) {
    const auto is_for_it = [&](const FaultyDevice& each) { return each.fails == scenario.name; };
    EXPECT_TRUE(needs_roce(scenario) || is_of_control(scenario) ||
                std::ranges::any_of(devices, is_for_it))
        << scenario.name;
  }
}

class Faulty : public Checked, public testing::WithParamInterface<FaultyDevice> {
 protected:
  // With several seeds, since a PSN can be wrong in either direction.
  void expect_to_be_caught() {
    const bool sends = std::string_view{GetParam().fails}.starts_with("sends-") ||
                       std::string_view{GetParam().mistake}.starts_with("Sends");
    plug_device({.seed = 1, .app = sends ? streaming().app : nullptr}, GetParam().distort);
    for (; seed <= 4; ++seed) {
      reports.clear();
      static_cast<void>(check(GetParam().fails));
      ASSERT_EQ(reports.size(), 1U);
      EXPECT_EQ(reports[0].verdict.grade, GetParam().grade) << seed << ' ' << all_but_passes();
      wire->run_for(1min);
    }
  }
};

TEST_P(Faulty, FailsTheScenarioThatIsMeantForIt) { expect_to_be_caught(); }

TEST_P(Faulty, DoesSoOnASlowLinkToo) {
  wire->set_hook([](fabric::Transit& frame) { frame.delays = {120ms}; });
  expect_to_be_caught();
}

INSTANTIATE_TEST_SUITE_P(Devices, Faulty, testing::ValuesIn(faulty_devices()),
                         [](const auto& named) { return named.param.mistake; });

}  // namespace
}  // namespace fpgacm::check
