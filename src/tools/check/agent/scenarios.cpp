#include "tools/check/agent/scenarios.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::check {
namespace {

using mad::LinkState;
using mad::SmpAttribute;

// For a port that has none. Even a small switch's table reaches it.
constexpr Lid kTrialLid{1022};

void agent_node_info(Manager& manager) {
  const judge::Smp answer = manager.ask(manager.get(SmpAttribute::kNodeInfo));
  const auto type = mad::decode_at<mad::NodeInfo>(answer.data()).node_type;
  if (type == mad::NodeType::kSwitch || type == mad::NodeType::kRouter) {
    manager.reject(
        Grade::kFail,
        "a channel adapter, node type 1. If this is a switch, add the port that leads to "
        "the board to the route");
  }
}

void agent_behind_switches(Manager& manager) {
  if (!manager.port().is_cable()) Manager::skip("Only on a cable can we make up a longer route");
  judge::Smp request = manager.get(SmpAttribute::kNodeInfo);
  mad::Header header = request.header();
  header.class_specific = 0x0303;
  std::ignore = mad::encode_at(header, request.mad);
  std::ranges::copy(mad::Octets<4>{0, 1, 17, 5}, &request.mad[mad::kInitialPathOffset]);
  std::ranges::copy(mad::Octets<3>{0, 25, 9}, &request.mad[mad::kReturnPathOffset]);
  manager.ask(request);
}

judge::Smp must_have(Manager& manager, SmpAttribute attribute) {
  const judge::Smp answer = manager.ask(manager.get(attribute), Grade::kWarning);
  if (answer.status() != 0) manager.reject(Grade::kWarning, "status 0");
  return answer;
}

void agent_description(Manager& manager) { must_have(manager, SmpAttribute::kNodeDescription); }

void agent_port_info(Manager& manager) {
  const bool is_fast = (manager.read_port().capability_mask & mad::kHasExtendedSpeeds) != 0;
  manager.ask(manager.get(SmpAttribute::kPortInfo, 0));
  if (is_fast)
    manager.ask(manager.get(SmpAttribute::kPortInfo, 1U << 31U | manager.node().port_number));
}

void agent_pkeys(Manager& manager) {
  const unsigned capacity = manager.node().partition_capacity;
  if (capacity == 0) Manager::skip("The port claims no P_Key table");
  manager.ask(manager.get(SmpAttribute::kPKeyTable, 0));
  manager.ask(
      manager.get(SmpAttribute::kPKeyTable, (capacity - 1) / unsigned{mad::kPKeysPerBlock}));
}

void agent_guids(Manager& manager) {
  const Guid guid = manager.node().port_guid;
  const judge::Smp answer = must_have(manager, SmpAttribute::kGuidInfo);
  if (mad::read_bits(answer.data().data(), 0, Guid::kBits) != guid.value)
    manager.reject(Grade::kWarning, fmt::format("the port's GUID, {}, as entry 0", guid));
}

void agent_lanes(Manager& manager) {
  if ((manager.read_port().capability_mask & mad::kHasSlMapping) == 0)
    Manager::skip("The port claims no SL-to-VL table");
  must_have(manager, SmpAttribute::kSlToVlTable);
}

void agent_unknown(Manager& manager) {
  constexpr SmpAttribute kUnassigned{0x00fe};
  if (manager.ask(manager.get(kUnassigned), Grade::kWarning).status() == 0)
    manager.reject(Grade::kWarning, "status 0x000c");
}

void agent_by_lid(Manager& manager) {
  const mad::PortInfo port = manager.read_port();
  // Switches have routes to a LID once the manager has finished with it.
  const bool is_routed = manager.port().is_cable() || port.state == LinkState::kActive;
  if (port.lid == Lid{} || manager.port().lid() == Lid{} || !is_routed)
    Manager::skip("No manager has given the port a LID and a route to it");
  manager.ask(manager.to_lid(manager.get(SmpAttribute::kNodeInfo), port.lid));
}

void agent_set_pkeys(Manager& manager) {
  if (manager.node().partition_capacity == 0) Manager::skip("The port claims no P_Key table");
  const judge::Smp table = manager.ask(manager.get(SmpAttribute::kPKeyTable));
  if (table.status() != 0) Manager::skip("The port has given no P_Key table");
  const judge::Smp answer = manager.ask(manager.set(SmpAttribute::kPKeyTable, 0, table.data()));
  if (!std::ranges::equal(answer.data(), table.data()))
    manager.reject(Grade::kFail, "the table that was set");
}

// As a manager does, it writes back what it has read, with 0 for each thing that is not to change.
judge::Smp set_state(Manager& manager, mad::PortInfo port, LinkState state) {
  port.state = state;
  port.physical_state = port.link_down_default = mad::PhysicalState::kNoChange;
  port.width_enabled = port.speed_enabled = port.extended_speed_enabled = 0;
  port.client_reregister = false;
  mad::Octets<mad::kSmpDataSize> data{};
  std::ignore = mad::encode_at(port, data);
  return manager.ask(manager.set(SmpAttribute::kPortInfo, manager.node().port_number, data));
}

// A port in any other state is some manager's, and may be carrying data.
mad::PortInfo idle_port(Manager& manager) {
  mad::PortInfo port = manager.read_port();
  if (port.state != LinkState::kInit) Manager::skip("The port is not in Init, so it is left alone");
  if (port.lid == Lid{}) port.lid = kTrialLid;
  if (port.sm_lid == Lid{}) port.sm_lid = std::max(manager.port().lid(), Lid{1});
  if (port.gid_prefix == 0) port.gid_prefix = Gid::kLinkLocalPrefix;
  if (!is_valid(port.neighbour_mtu)) port.neighbour_mtu = Mtu::k256;
  return port;
}

void agent_set_lid(Manager& manager) {
  const mad::PortInfo port = idle_port(manager);
  set_state(manager, port, LinkState::kNoChange);
  if (!manager.port().is_cable() || manager.read_port().lid != port.lid) return;
  manager.ask(manager.to_lid(manager.get(SmpAttribute::kNodeInfo), port.lid));
}

void agent_set_state(Manager& manager) {
  const mad::PortInfo port = idle_port(manager);
  set_state(manager, port, LinkState::kArmed);
  // A port may refuse to be Active while its neighbour is in Init, and we set no other node.
  if (manager.port().is_cable()) set_state(manager, port, LinkState::kActive);
}

struct AgentScenario {
  std::string_view name;
  std::string_view why;
  void (*run)(Manager& manager);
  bool sets = false;
};

constexpr auto kAgentScenarios = std::to_array<AgentScenario>({
    {"agent-node-info", "A manager that gets no usable NodeInfo never sees the port",
     agent_node_info},
    {"agent-behind-switches", "A board that works on a direct cable may be lost behind a switch",
     agent_behind_switches},
    {"agent-description", "The stock tools show the node by this name", agent_description},
    {"agent-port-info", "A manager arms only a port whose PortInfo it can use", agent_port_info},
    {"agent-pkeys", "OpenSM drops a port whose P_Key table it cannot read", agent_pkeys},
    {"agent-guids", "The SA makes the port's GID from this table", agent_guids},
    {"agent-lanes", "A manager with QoS reads the table that the port claims", agent_lanes},
    {"agent-unknown", "A request that gets no refusal costs its sender a timeout", agent_unknown},
    {"agent-by-lid", "The stock tools, and some managers, ask a port at its LID", agent_by_lid},
    {"agent-set-pkeys", "A manager writes the partitions into this table", agent_set_pkeys, true},
    {"agent-set-lid", "A port that does not take its LID gets no packet", agent_set_lid, true},
    {"agent-set-state", "Only an Active port carries data", agent_set_state, true},
});

const AgentScenario* find_agent_scenario(std::string_view name) {
  const auto found = std::ranges::find(kAgentScenarios, name, &AgentScenario::name);
  return found == kAgentScenarios.end() ? nullptr : &*found;
}

Verdict play_agent(Manager& manager, const AgentScenario& scenario) {
  try {
    scenario.run(manager);
  } catch (const Verdict& thrown) {
    Verdict warning = manager.take_warning();
    const bool hides = thrown.grade == Grade::kNotApplicable && warning.grade != Grade::kPass;
    return hides ? warning : thrown;
  }
  return manager.take_warning();
}

}  // namespace

Result<std::vector<Scenario>> choose_agent_scenarios(const std::vector<std::string>& only,
                                                     const std::vector<std::string>& skipped,
                                                     bool may_set) {
  for (const auto* names : {&only, &skipped}) {
    for (const std::string& name : *names) {
      const AgentScenario* named = find_agent_scenario(name);
      if (named == nullptr)
        return text::invalid_argument("the agent has no scenario " + text::quote(name));
      if (names == &only && named->sets && !may_set)
        return text::invalid_argument(name + " changes the port, and needs --set");
    }
  }
  std::vector<Scenario> chosen;
  for (const AgentScenario& each : kAgentScenarios) {
    const auto is_in = [&](const auto& names) { return std::ranges::count(names, each.name) != 0; };
    // All the others go by what the first one learns.
    const bool is_first = &each == &kAgentScenarios.front();
    const bool is_wanted = (only.empty() || is_in(only)) && !is_in(skipped);
    if (is_first || (is_wanted && (may_set || !each.sets)))
      chosen.push_back({.name = each.name, .why = each.why});
  }
  return chosen;
}

Result<> run_agent(port::SmpPort& port, const AgentTarget& target,
                   std::span<const Scenario> scenarios,
                   const std::function<void(const Report&)>& on_report) {
  Manager manager{port, target};
  try {
    for (const Scenario& scenario : scenarios) {
      const Time start = os::steady_now();
      Verdict verdict{Grade::kNotApplicable, "", "Nothing answers on this route"};
      if (manager.has_heard() || &scenario == &scenarios.front())
        verdict = play_agent(manager, *find_agent_scenario(scenario.name));
      on_report({.scenario = scenario,
                 .verdict = verdict,
                 .took = os::steady_now() - start,
                 .packets = manager.take_log(),
                 .failures = verdict.grade == Grade::kFail ? 1 : 0});
    }
  } catch (const Abort& abort) {
    return abort.error;
  }
  return {};
}

}  // namespace fpgacm::check
