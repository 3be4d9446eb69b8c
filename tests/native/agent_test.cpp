// The device's own port, as OpenSM and the stock diagnostic tools see it.
#include <regex>

#include "native/fixture.hpp"
#include "support/contents.hpp"

namespace fpgacm::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// The tools print "Name:.......value".
std::string field(const std::string& report, const std::string& name) {
  std::smatch found;
  if (std::regex_search(report, found, std::regex{"\\s" + name + R"(:?\.+([^\n]*))"})) {
    return found[1];
  }
  return "no " + name + " in:\n" + report;
}

class Agents : public Native {
 protected:
  void plug_in() {
    device = board();
    lid = std::to_string(rig().await_port(kBoardGuid));
  }

  static std::string tool(const Arguments& arguments) {
    const Outcome outcome = guest().run(arguments);
    EXPECT_TRUE(succeeded(outcome)) << testing::PrintToString(arguments);
    return outcome.out;
  }

  static Arguments on_link(Arguments words, const std::string& guid) {
    words.insert(words.end(), {"--link", "unix:" + network_switch().socket(), "--guid", guid});
    return fpgacm(words);
  }

  std::unique_ptr<Process> device;
  std::string lid;
};

TEST_F(Agents, StockToolsReadTheDevice) {
  plug_in();
  EXPECT_THAT(tool({"ibnetdiscover"}),
              ContainsRegex(R"("H-0002c90300a1b2c3"\[1\][^"]*"fpgacm" lid )" + lid + " 4xQDR"));

  const std::string node = tool({"smpquery", "nodeinfo", lid});
  EXPECT_EQ(field(node, "NodeType"), "Channel Adapter");
  EXPECT_EQ(field(node, "NumPorts"), "1");
  EXPECT_EQ(field(node, "Guid"), kBoardGuid);
  EXPECT_EQ(field(node, "PortGuid"), kBoardGuid);
  EXPECT_EQ(field(node, "VendorId"), "0x0002c9");
  EXPECT_THAT(tool({"smpquery", "nodedesc", lid}), HasSubstr(".fpgacm\n"));

  const std::string port = tool({"smpquery", "portinfo", lid, "1"});
  const std::string manager = tool({"smpquery", "-D", "portinfo", "0"});
  EXPECT_EQ(field(manager, "LinkState"), "Active");
  EXPECT_EQ(field(port, "LinkState"), "Active");
  EXPECT_EQ(field(port, "PhysLinkState"), "LinkUp");
  EXPECT_EQ(field(port, "SMLid"), field(manager, "Lid"));
  EXPECT_EQ(field(port, "GidPrefix"), "0xfe80000000000000");
  EXPECT_EQ(field(port, "NeighborMTU"), "4096");
  EXPECT_THAT(port, HasSubstr("IsCommunicatonManagementSupported"));  // So they spell it.

  EXPECT_THAT(tool({"smpquery", "pkeys", lid}), HasSubstr("0: 0xffff 0x0000"));
  EXPECT_THAT(tool({"smpdump", lid, "0x14"}), HasSubstr("0002 c903 00a1 b2c3 0000"));
  EXPECT_THAT(tool({"smpquery", "sl2vl", lid}), ContainsRegex(R"(out +0: (\| 0){16}\|)"));

  const std::string record = tool({"saquery", "NodeRecord", lid});
  EXPECT_EQ(field(record, "port_guid"), kBoardGuid);
  EXPECT_EQ(field(record, "NodeDescription"), "fpgacm");
  const std::string path = tool({"saquery", "--sgid-to-dgid", guest().gid() + "-" + kBoardGid});
  EXPECT_EQ(field(path, "dlid"), lid);

  // With -e, the tools tell a refusal from silence.
  EXPECT_THAT(guest().run({"smpquery", "-e", "switchinfo", lid}).err, HasSubstr("status 0xc"));
  EXPECT_THAT(guest().run({"smpquery", "-e", "portinfo", lid, "2"}).err, HasSubstr("status 0x1c"));
  EXPECT_THAT(guest().run({"vendstat", "-e", "-N", lid}).err, HasSubstr("status 0xc"));
}

TEST_F(Agents, PerfqueryReadsAndClearsTheCounters) {
  plug_in();
  rig().stop_opensm();  // So that only the tool's own MADs are counted.
  const auto count = [](const std::string& report, const std::string& name) {
    return std::stol(field(report, name));
  };
  const std::string before = tool({"perfquery", "-r", "-t", "20000", lid, "1"});
  EXPECT_GT(count(before, "PortRcvPkts"), 8);
  EXPECT_EQ(count(before, "PortRcvErrors"), 0);

  // Each run asks for ClassPortInfo first. A MAD's frame has 72 words.
  const std::string after = tool({"perfquery", "-t", "20000", lid, "1"});
  EXPECT_EQ(count(after, "PortRcvPkts"), 2);
  EXPECT_EQ(count(after, "PortRcvData"), 2 * 72);
  EXPECT_EQ(count(after, "PortXmitPkts"), 2);
  const std::string extended = tool({"perfquery", "-x", "-t", "20000", lid, "1"});
  EXPECT_EQ(count(extended, "PortRcvPkts"), 4);
  EXPECT_EQ(count(extended, "PortXmitData"), 4 * 72);
}

TEST_F(Agents, AnMKeyKeepsStrangersOutUntilItsLeaseEnds) {
  plug_in();
  rig().stop_opensm();  // It would set a key of its own.
  tool({"ibportstate", lid, "1", "mkey", "0x1234", "mkeyprot", "2", "mkeylease", "0"});
  const Arguments stranger{"smpquery", "-K", "-t", "200", "portinfo", lid, "1"};
  EXPECT_FALSE(succeeded(guest().run(stranger)));
  const std::string port = tool({"smpquery", "-K", "-y", "0x1234", "portinfo", lid, "1"});
  EXPECT_EQ(field(port, "Mkey"), "0x0000000000001234");
  EXPECT_GT(std::stol(field(port, "MkeyViolations")), 0);

  tool({"ibportstate", "-y", "0x1234", lid, "1", "mkeylease", "1"});
  Outcome query;
  for (int tries = 0; tries < 50 && query.status != 0; ++tries) query = guest().run(stranger);
  EXPECT_EQ(field(query.out, "ProtectBits"), "0");
  EXPECT_EQ(field(query.out, "Mkey"), "0x0000000000001234");
}

TEST_F(Agents, ADeviceThatStartsFirstListensOnceOpenSmHasSetItUp) {
  rig().stop_opensm();
  Process early{{on_link({"device"}, kBoardGuid)}};
  EXPECT_FALSE(early.wait_for_line("listening", std::chrono::milliseconds{500}));
  rig().start_opensm();
  EXPECT_EQ(next_event(early, "listening")["lid"], rig().await_port(kBoardGuid));
  EXPECT_THAT(early.stop().err, HasSubstr("waiting for a subnet manager"));
}

TEST_F(Agents, OpenSmWritesThePKeyTable) {
  plug_in();
  rig().stop_opensm();
  const std::string partitions = rig().shared().file("partitions.conf");
  std::ofstream{partitions} << "Default=0x7fff: ALL=full;\nlab=0x0005: " << kBoardGuid
                            << "=full;\n";
  tool({"env", "OSM_CACHE_DIR=" + rig().shared().path().string(), "OSM_TMP_DIR=/run", "opensm",
        "-F", "/dev/null", "-f", "/run/once.log", "-t", "1000", "--once", "-P", partitions});
  EXPECT_THAT(tool({"smpquery", "pkeys", lid}), HasSubstr("0: 0xffff 0x8005 0x0000"));
}

TEST_F(Agents, ConnectListenAndCheckRunOnALinkToo) {
  const std::string sent = rig().shared().file("link-sent");
  const std::string got = rig().shared().file("link-got");
  std::ofstream{sent} << std::string(100'003, 'x');
  const auto listener = listening({on_link({"listen", "--send", sent}, kBoardGuid)});
  rig().await_port(kBoardGuid);
  EXPECT_TRUE(succeeded(run({on_link({"connect", kBoardGuid, "--receive", got}, "0x0200a1")})));
  EXPECT_EQ(contents_of(got), contents_of(sent));
  const Outcome checked = run({on_link({"check", kBoardGuid, "--only", "connect"}, "0x0200a2")});
  EXPECT_EQ(event_in(checked, "summary")["pass"], 1);
}

}  // namespace
}  // namespace fpgacm::test
