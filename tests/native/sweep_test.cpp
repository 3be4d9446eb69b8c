// OpenSM's sweep over sound and faulty management agents, and what `explain` and `check` make of
// it.
#include <deque>
#include <map>

#include "native/fixture.hpp"
#include "support/faulty_agents.hpp"

namespace fpgacm::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

class Sweeps : public Native {
 protected:
  /// The switch gives out its ports in order, and the guests have the first two.
  static std::string route_to(std::size_t board) { return "0,1," + std::to_string(board + 3); }

  void plug_in(const AgentFault& fault) {
    boards.emplace_back(network_switch().plug_in(), fault,
                        Guid{0x0200'0000'0000'a000 + boards.size()});
  }

  /// The codes of the faults of each port that `explain` reports, by its address.
  static std::map<std::string, std::vector<std::string>> record_sweep() {
    const std::string file = rig().shared().file("sweep.pcap");
    network_switch().record(file);
    rig().sweep_once();
    network_switch().stop_recording();
    std::map<std::string, std::vector<std::string>> faults;
    for (const std::string& line :
         lines_of(run({{FPGACM_PROGRAM, "explain", "--json", file}}).out)) {
      const json story = json::parse(line);
      // The guests' kernels go on asking the SA while there is none.
      if (!story.contains("findings") || story["kind"] == "sa_query") continue;
      auto& codes = faults[story.contains("passive") ? story["passive"]["address"] : "other"];
      for (const json& each : story["findings"]) {
        if (each["severity"] == "fault") codes.push_back(each["code"]);
      }
    }
    return faults;
  }

  static Launch check(std::size_t board, const std::string& timeout, Arguments more = {}) {
    more.insert(more.begin(),
                {FPGACM_PROGRAM, "check", "--agent", "--route", route_to(board), "--json",
                 "--timeout", timeout, "--traces", "/run/" + std::to_string(board)});
    return other_guest().command(more);
  }

  std::deque<PluggedAgent> boards;
};

TEST_F(Sweeps, ExplainAndCheckNameWhatMakesOpenSmGiveUp) {
  // The switch or the adapter drops these answers, so from there they are only silence.
  const Arguments dropped{"silent", "half_tid", "no_direction", "return_path_0"};
  Arguments names{"node_info_refused", "port_guid_0",   "no_ports",   "port_2",
                  "says_down",         "state_ignored", "set_refused"};
  names.insert(names.end(), dropped.begin(), dropped.end());
  rig().stop_opensm();
  for (const std::string& name : names) plug_in(agent_fault(name));
  plug_in({});
  auto faults = record_sweep();

  std::deque<Process> checks;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool is_dropped = std::ranges::count(dropped, names[i]) != 0;
    checks.emplace_back(check(i, is_dropped ? "500" : "20000", {"--set"}));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    SCOPED_TRACE(names[i]);
    const std::string& code = agent_fault(names[i]).code;
    const bool is_dropped = std::ranges::count(dropped, names[i]) != 0;
    const Outcome checked = checks[i].finish();
    EXPECT_EQ(checked.status, 1) << checked.err;
    EXPECT_THAT(checked.out, HasSubstr(is_dropped ? "smp_unanswered: " : code + ": "));
    EXPECT_THAT(faults["route " + route_to(i)], Contains(code));
    faults.erase("route " + route_to(i));
    EXPECT_LT(boards[i].unplug().info().state, mad::LinkState::kActive);
  }
  EXPECT_TRUE(faults.contains("route " + route_to(names.size())));
  for (const auto& [address, codes] : faults) EXPECT_THAT(codes, IsEmpty()) << address;
  EXPECT_EQ(boards.back().unplug().info().state, mad::LinkState::kActive);
}

TEST_F(Sweeps, ASoundBoardPassesWithNoManagerAndOpenSmThenBringsItUp) {
  rig().stop_opensm();
  plug_in({});
  plug_in(agent_fault("deaf_at_lid"));
  const Outcome idle = run(check(0, "20000", {"--set"}));
  EXPECT_TRUE(succeeded(idle));
  EXPECT_EQ(event_in(idle, "summary")["not_applicable"], 2) << idle.out;

  const auto faults = record_sweep();
  EXPECT_TRUE(faults.contains("route " + route_to(0)));
  for (const auto& [address, codes] : faults) EXPECT_THAT(codes, IsEmpty()) << address;

  Process deaf{check(1, "500", {"--only", "agent-by-lid"})};
  const Outcome active = run(check(0, "20000"));
  EXPECT_TRUE(succeeded(active));
  EXPECT_EQ(event_in(active, "summary")["not_applicable"], 1) << active.out;
  EXPECT_THAT(deaf.finish().out, HasSubstr("smp_lid_unanswered: "));
  EXPECT_EQ(boards.front().unplug().info().state, mad::LinkState::kActive);
}

}  // namespace
}  // namespace fpgacm::test
