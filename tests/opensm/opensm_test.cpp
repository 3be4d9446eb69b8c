// The built program on the real libibumad, with the real OpenSM.
#include <gmock/gmock.h>

#include <memory>
#include <thread>

#include "subnet.hpp"
#include "support/events.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

constexpr const char* kFpga = Subnet::kFpgaPortGuid;

Launch program(const Subnet& subnet, const std::string& node, Arguments arguments) {
  arguments.insert(arguments.begin(), FPGACM_PROGRAM);
  arguments.insert(arguments.end(), {"--transport", "umad", "--json"});
  return subnet.on(node, arguments);
}

// The first object of a run that must succeed.
json result_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json::parse(lines_of(outcome.out).at(0));
}

void expect_failure(const Outcome& outcome, const std::string& code, const std::string& cause) {
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr(cause));
  const json error = json::parse(lines_of(outcome.out).at(0)).at("error");
  EXPECT_EQ(error.at("code"), code);
  EXPECT_NE(error.at("next_step"), "");
}

// saquery prints a field as its name, a row of dots and its value.
std::string saquery_field(const std::string& dump, const std::string& name) {
  const std::size_t start =
      dump.find_first_not_of('.', dump.find('\t' + name + '.') + name.size() + 1);
  return dump.substr(start, dump.find('\n', start) - start);
}

class NeedsIbsim : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(Subnet::missing_program().empty(), Subnet::missing_program() + " is not installed");
  }
};

class OpenSm : public NeedsIbsim {
 protected:
  static void TearDownTestSuite() { shared.reset(); }

  static const Subnet& subnet() {
    if (!shared) {
      shared = std::make_unique<Subnet>();
      shared->start_opensm();
    }
    return *shared;
  }
  static Outcome on_host(const Arguments& arguments) {
    return run(program(subnet(), "host", arguments));
  }

  static inline std::unique_ptr<Subnet> shared;
};

TEST_F(OpenSm, PathAgreesWithSaquery) {
  const std::string dump =
      run(subnet().on("host", {"saquery", "-p", "--sgid-to-dgid",
                               std::string{Subnet::kHostGid} + '-' + Subnet::kFpgaGid}))
          .out;
  ASSERT_THAT(dump, HasSubstr("PathRecord"));
  const auto number = [&](const char* name) {
    return std::stoi(saquery_field(dump, name), nullptr, 0);
  };
  constexpr int kWithoutSelector = 0x3f;
  for (const char* peer : {kFpga, Subnet::kFpgaNodeGuid, Subnet::kFpgaGid}) {
    const json path = result_of(on_host({"path", peer})).at("path");
    for (const char* gid : {"sgid", "dgid"}) EXPECT_EQ(path.at(gid), saquery_field(dump, gid));
    for (const char* name : {"slid", "dlid", "sl"}) EXPECT_EQ(path.at(name), number(name)) << name;
    EXPECT_EQ(std::stoi(path.at("pkey").get<std::string>(), nullptr, 0), number("pkey"));
    EXPECT_EQ(path.at("mtu"), 128 << (number("mtu") & kWithoutSelector));
    EXPECT_EQ(path.at("rate"), number("rate") & kWithoutSelector);
    EXPECT_EQ(path.at("packet_lifetime"), number("pkt_life") & kWithoutSelector);
  }
}

TEST_F(OpenSm, ANameIsRegisteredRenewedFoundAndRemoved) {
  const auto saquery = [] { return run(subnet().on("host", {"saquery", "SR"})).out; };
  Process device{program(subnet(), "fpga",
                         {"device", "--service-id", "0x77", "--name", "adc 0", "--lease", "3"})};
  next_event(device, "listening");
  EXPECT_EQ(saquery_field(saquery(), "ServiceName"), "adc 0");
  EXPECT_EQ(saquery_field(saquery(), "ServiceGID"), Subnet::kFpgaGid);
  Process listener{program(subnet(), "silent", {"listen", "--no-qp", "--name", "other"})};
  next_event(listener, "listening");
  EXPECT_THAT(on_host({"discover"}).out,
              testing::AllOf(HasSubstr(R"("name":"adc 0")"), HasSubstr(R"("name":"other")")));
  EXPECT_EQ(listener.stop().status, 0);

  std::this_thread::sleep_for(std::chrono::milliseconds{4500});  // Past the first lease.
  EXPECT_EQ(result_of(on_host({"connect", "--service", "adc 0", "--no-qp"})).at("service_id"),
            "0x0000000000000077");
  EXPECT_EQ(device.stop().status, 0);
  EXPECT_EQ(saquery(), "");
  expect_failure(on_host({"connect", "--service", "adc 0", "--no-qp"}), "unknown_peer",
                 "no service named");
}

TEST_F(OpenSm, DiscoverListsEveryNodeThoughIbsimCutsTables) {
  const Outcome outcome = on_host({"discover"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  std::vector<std::string> names;
  for (const std::string& line : lines_of(outcome.out)) {
    const json node = json::parse(line);
    names.push_back(node.at("description"));
    EXPECT_EQ(node.at("type"), names.back() == "switch" ? "switch" : "adapter");
    if (names.back() != "fpga") continue;
    EXPECT_EQ(node.at("port_guid"), kFpga);
    EXPECT_EQ(node.at("node_guid"), Subnet::kFpgaNodeGuid);
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("switch", "sm", "host", "fpga", "silent"));
}

TEST_F(OpenSm, AnUnknownGuidOrASilentPeerExitsWith1) {
  expect_failure(on_host({"path", "0xdead"}), "unknown_peer", "0x000000000000dead");
  expect_failure(on_host({"connect", "0xdead", "--no-qp"}), "unknown_peer", "0x000000000000dead");
  expect_failure(on_host({"connect", Subnet::kSilentPortGuid, "--no-qp", "--timeout", "700"}),
                 "timed_out", "did not answer");
}

TEST_F(OpenSm, AMadThatComesBackAsWeExitDoesNotHangIbsim) {
  for (int i = 0; i < 25 && !HasFailure(); ++i) {
    EXPECT_EQ(on_host({"connect", Subnet::kSilentPortGuid, "--no-qp", "--timeout", "30"}).status,
              1);
  }
}

class Passive : public OpenSm, public testing::WithParamInterface<std::string> {
 protected:
  static Launch passive(Arguments arguments) {
    if (GetParam() == "listen") arguments.emplace_back("--no-qp");
    arguments.insert(arguments.begin(), GetParam());
    return program(subnet(), "fpga", arguments);
  }
};

INSTANTIATE_TEST_SUITE_P(OpenSm, Passive, testing::Values("device", "listen"),
                         [](const auto& each) { return each.param; });

TEST_P(Passive, ConnectsAndDisconnectsByPortGuidAndByNodeGuid) {
  Process peer{passive({"--private-data", "c0ffee"})};
  EXPECT_EQ(next_event(peer, "listening").at("port_guid"), kFpga);
  for (const auto& [guid, type] :
       {std::pair{kFpga, "rc"}, {Subnet::kFpgaNodeGuid, "rc"}, {kFpga, "uc"}, {kFpga, "xrc"}}) {
    const Outcome outcome =
        on_host({"connect", guid, "--no-qp", "--qp-type", type, "--private-data", "0102"});
    const json ours = result_of(outcome);
    const json theirs = next_event(peer, "established");
    EXPECT_THAT(outcome.out, HasSubstr(R"("event":"disconnected")"));
    EXPECT_EQ(next_event(peer, "disconnected").at("connection"), theirs.at("connection"));

    EXPECT_EQ(theirs.at("qp_type"), type);
    EXPECT_EQ(ours.at("remote_ca_guid"), Subnet::kFpgaNodeGuid);
    EXPECT_EQ(ours.at("private_data"), "c0ffee" + std::string(2 * (196 - 3), '0'));
    EXPECT_EQ(theirs.at("private_data"), "0102" + std::string(2 * (92 - 2), '0'));
    EXPECT_EQ(ours.at("local").at("sq_psn"), theirs.at("local").at("rq_psn"));
    for (const char* key : {"qp_num", "dest_qp_num", "rq_psn", "sq_psn", "timeout"}) {
      EXPECT_EQ(ours.at("remote").at(key), theirs.at("local").at(key)) << type << ' ' << key;
    }
  }
  EXPECT_EQ(peer.stop(SIGINT).status, 0);
}

TEST_P(Passive, RejectsAnUnknownServiceAndAQpTypeThatIsLeftOut) {
  Process peer{passive({"--service-id", "0x77", "--service-id", "0x78", "--qp-type", "uc"})};
  next_event(peer, "listening");
  expect_failure(on_host({"connect", kFpga, "--no-qp"}), "rejected", "REJ 8");
  expect_failure(on_host({"connect", kFpga, "--no-qp", "--service-id", "0x78"}), "rejected", "REJ");
  result_of(on_host({"connect", kFpga, "--no-qp", "--service-id", "0x77", "--qp-type", "uc"}));
  EXPECT_EQ(peer.stop(SIGTERM).status, 0);
}

TEST_P(Passive, ARecordingSurvivesSigkill) {
  const std::string file = std::string{"killed-"} + GetParam() + ".pcap";
  Process peer{passive({"--record", file})};
  next_event(peer, "listening");
  result_of(on_host({"connect", kFpga, "--no-qp"}));
  next_event(peer, "disconnected");
  peer.stop(SIGKILL);
  EXPECT_FALSE(read_messages<mad::Rep>(subnet().file(file)).empty());
  EXPECT_FALSE(read_messages<mad::Dreq>(subnet().file(file)).empty());
}

TEST_P(Passive, EndsWhenItsReaderLeaves) {
  Process peer{passive({})};
  next_event(peer, "listening");
  peer.close_output();
  on_host({"connect", kFpga, "--no-qp"});
  const Outcome outcome = peer.finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "fpgacm: cannot write to standard output: Broken pipe\n");
}

TEST_F(OpenSm, AThousandConnectionsCostOnePathQuery) {
  Launch device = program(subnet(), "fpga", {"device", "--slots", "1000"});
  device.arguments.insert(
      device.arguments.begin(),
      {"bash", "-c", R"(exec "$@" > >(grep --line-buffered listening))", "bash"});
  Process peer{device};
  next_event(peer, "listening");
  const TempFolder folder;
  const std::string file = folder.file("many.pcap");
  const json timing =
      result_of(on_host({"connect", kFpga, "--no-qp", "--count", "1000", "--record", file}));
  EXPECT_EQ(timing.at("connections"), 1000);
  EXPECT_EQ(
      run({{"sh", "-c", R"("$0" decode "$1" | grep -c 'SA_GET ')", FPGACM_PROGRAM, file}}).out,
      "1\n");
  EXPECT_EQ(peer.stop().status, 0);
}

TEST_F(OpenSm, TheHostLowersItsMtuToTheDevices) {
  Process device{program(subnet(), "fpga", {"device", "--mtu", "512", "-v"})};
  next_event(device, "listening");
  EXPECT_EQ(result_of(on_host({"connect", kFpga, "--no-qp"})).at("local").at("path").at("mtu"),
            512);
  EXPECT_THAT(device.stop().err, HasSubstr("MTU 1,"));
}

TEST_F(OpenSm, WithoutVerbsAQueuePairIsRefused) {
  expect_failure(on_host({"connect", kFpga}), "no_adapter", "--no-qp");
}

TEST_F(OpenSm, ASignalCancelsAConnect) {
  Launch launch =
      program(subnet(), "host",
              {"connect", Subnet::kSilentPortGuid, "--no-qp", "-v", "--timeout", "600000"});
  launch.arguments.insert(launch.arguments.begin(), {"sh", "-c", R"(exec "$@" 2>&1)", "sh"});
  Process connect{launch};
  ASSERT_TRUE(connect.wait_for_line("fpgacm: "));
  const Outcome outcome = connect.stop(SIGINT);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr(R"("code":"cancelled")"));
}

using NoSubnetManager = NeedsIbsim;

TEST_F(NoSubnetManager, APortInInitOrDownSaysSo) {
  const Subnet subnet;
  expect_failure(run(program(subnet, "host", {"path", kFpga})), "no_subnet_manager", "Init");
  expect_failure(run(program(subnet, "unplugged", {"device"})), "port_down", "is down");
  expect_failure(run(program(subnet, "host", {"discover", "-C", "mlx9"})), "no_adapter", "mlx9");
}

TEST_F(NoSubnetManager, AStaticPathConnectsOnceOpenSmHasStopped) {
  Subnet subnet;
  subnet.start_opensm();
  subnet.stop_opensm();
  Process device{program(subnet, "fpga", {"device"})};
  const std::string lid = next_event(device, "listening").at("lid").dump();
  expect_failure(run(program(subnet, "host", {"connect", kFpga, "--no-qp", "--timeout", "500"})),
                 "no_subnet_manager", "no subnet manager");
  result_of(run(program(
      subnet, "host", {"connect", kFpga, "--no-qp", "--dlid", lid, "--sl", "3", "--mtu", "256"})));
  const json path = next_event(device, "established").at("local").at("path");
  EXPECT_EQ(path.at("sl"), 3);
  EXPECT_EQ(path.at("mtu"), 256);
}

}  // namespace
}  // namespace fpgacm::test
