// The checker on the embedded fabric, against sound and faulty devices.
#include "check/faulty_devices.hpp"
#include "check/runner.hpp"
#include "device/device.hpp"
#include "host/bench.hpp"
#include "host/core.hpp"
#include "host/open.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"
#include "transport/wrapper.hpp"

namespace fpgacm::check {
namespace {

class Distorted final : public transport::Wrapper {
 public:
  Distorted(std::unique_ptr<Transport> inner, void (*distort)(Wire&))
      : Wrapper(std::move(inner)), distort_(distort) {}

  Result<> send(const mad::Packet& packet) override {
    return pass(packet, false) ? Wrapper::send(wire_.packet) : Result<>{};
  }
  std::optional<mad::Packet> receive() override {
    while (const auto packet = Wrapper::receive()) {
      if (pass(*packet, true)) return wire_.packet;
    }
    return std::nullopt;
  }

 private:
  bool pass(const mad::Packet& packet, bool inbound) {
    const auto datagram = mad::datagram_of(packet);
    wire_.inbound = inbound;
    wire_.dropped = false;
    wire_.packet = packet;
    wire_.is_mad = datagram.has_value();
    if (datagram) {
      wire_.mad = datagram->mad;
      wire_.header = mad::header_of(wire_.mad);
      wire_.packet.payload = wire_.mad;
    }
    wire_.on<mad::Req>([&](const mad::Req& req) {
      std::tie(wire_.req, wire_.req_tid) = std::tie(req, wire_.header.tid);
    });
    wire_.on<mad::Rep>([&](const mad::Rep& rep) { wire_.rep = rep; });
    distort_(wire_);
    return !wire_.dropped;
  }

  void (*distort_)(Wire&);
  Wire wire_;
};

class Checked : public testing::Test, public fabric::Party {
 protected:
  Checked() { wire->attach(*this, kBoard); }
  ~Checked() override { wire->detach(*this); }

  void plug_device(
      device::Options options = {}, void (*distort)(Wire&) = [](Wire&) {}) {
    board = std::make_unique<Distorted>(std::move(board), distort);
    device = must(device::Device::create(*board, std::move(options)));
  }

  void service() override {
    if (device) must(device->service());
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
    return device ? device->next_deadline() : kNever;
  }

  Result<> check(std::string_view only = {}) {
    std::vector<Scenario> scenarios = all_scenarios();
    std::erase_if(scenarios,
                  [&](const Scenario& each) { return !only.empty() && each.name != only; });
    const Target target{must(host::resolve_on(*pc, kBoard, {}, kNever)), kDefaultService, 2s};
    return run(*pc, target, scenarios,
               {1, [&](const Report& report) { reports.push_back(report); }});
  }

  [[nodiscard]] std::string all_but_passes() const {
    std::string words;
    for (const Report& report : reports) {
      if (report.verdict.grade == Grade::kPass) continue;
      words += fmt::format("{} {}\n{}\n", report.scenario.name, name_of(report.verdict.grade),
                           details_of(report, "  "));
    }
    return words;
  }

  std::shared_ptr<fabric::Fabric> wire = fabric::Fabric::create();
  std::unique_ptr<transport::Transport> pc = must(wire->add_port({.port_guid = kPc}));
  std::unique_ptr<transport::Transport> board = must(wire->add_port({.port_guid = kBoard}));
  std::unique_ptr<device::Device> device;
  std::optional<Host> listener;
  std::shared_ptr<host::Core> core;
  std::map<ConnectionId, Connection> links;
  std::vector<Report> reports;
};

TEST_F(Checked, TheReferenceDevicePassesAllAndIsLeftIdle) {
  plug_device({.mtu = Mtu::k1024});
  must(check());
  EXPECT_EQ(all_but_passes(), "");
  EXPECT_GE(reports.size(), 30U);
  EXPECT_LT(wire->now(), 30s);
  wire->run_for(1ms);
  EXPECT_TRUE(device->idle());
}

TEST_F(Checked, ADeviceWithOneSlotHasNoFailure) {
  plug_device({.slots = 1, .qp_types = {QpType::kRc}});
  must(check());
  EXPECT_THAT(all_but_passes(),
              testing::AllOf(HasSubstr("xrc not_applicable"), testing::Not(HasSubstr(" fail\n"))));
}

TEST_F(Checked, OurListenerHasNoFailureAndIsLeftIdle) {
  listener = must(host::Access::open(std::move(board), {}));
  core = host::Access::core(*listener);
  must(listener->listen(kDefaultService));
  must(check());
  EXPECT_THAT(all_but_passes(), testing::Not(testing::ContainsRegex(" (fail|warning)\n")));
  wire->run_for(1ms);
  EXPECT_THAT(links, testing::IsEmpty());
}

TEST_F(Checked, APeerThatNeverAnswersIsOneQuickError) {
  EXPECT_THAT(check().error().cause, HasSubstr("did not answer the REQ"));
  EXPECT_THAT(reports, testing::IsEmpty());
  EXPECT_LT(wire->now(), 3s);
}

TEST_F(Checked, AFailureIsToldInFullAndKeepsItsTrace) {
  plug_device({}, faulty_devices().at(3).distort);
  must(check("unknown-service"));
  EXPECT_THAT(all_but_passes(),
              testing::ContainsRegex("sent: +REQ .*got: +REP .*expected: +REJ 8.*why: +A host"));
  const test::TempFolder folder;
  must(save_trace(reports.at(0), mad::Link::kInfiniBand, folder.file("a.pcap")));
  EXPECT_EQ(test::read_datagrams(folder.file("a.pcap")).size(), 4U);
  reports.at(0).verdict.got = "<&>";
  EXPECT_THAT(junit_xml(reports),
              testing::AllOf(HasSubstr(R"(tests="1" failures="1")"), HasSubstr("&#60;&#38;&#62;")));
}

class Faulty : public Checked, public testing::WithParamInterface<FaultyDevice> {};

TEST_P(Faulty, FailsTheScenarioThatIsMeantForIt) {
  plug_device({}, GetParam().distort);
  static_cast<void>(check(GetParam().fails));
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports[0].verdict.grade, Grade::kFail) << all_but_passes();
}

INSTANTIATE_TEST_SUITE_P(Devices, Faulty, testing::ValuesIn(faulty_devices()),
                         [](const auto& named) { return named.param.mistake; });

}  // namespace
}  // namespace fpgacm::check
