// `check --agent` at the other end of a board's cable.
#include <gmock/gmock.h>
#include <sys/un.h>

#include <chrono>
#include <filesystem>

#include "support/events.hpp"
#include "support/faulty_agents.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

os::Descriptor plug_into(const std::string& path) {
  sockaddr_un address{AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    os::Descriptor cable{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
    if (connect(cable.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      return cable;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  throw std::runtime_error("check does not listen at " + path);
}

struct Checked {
  Checked(const AgentFault& fault, Arguments more) {
    // Only a silent board makes us wait.
    const char* timeout = fault.code.ends_with("unanswered") ? "400" : "20000";
    more.insert(more.begin(),
                {FPGACM_PROGRAM, "check", "--agent", "--json", "--timeout", timeout, "--link",
                 "unix:" + folder.file("cable"), "--traces", folder.path()});
    Process check{{more}};
    PluggedAgent plugged{plug_into(folder.file("cable")), fault, Guid{0xa001}};
    outcome = check.finish();
    board = plugged.unplug();
  }

  [[nodiscard]] std::vector<json> results(const std::string& grade) const {
    std::vector<json> found;
    for (const std::string& line : lines_of(outcome.out)) {
      if (const json each = json::parse(line); each.value("result", "") == grade)
        found.push_back(each);
    }
    return found;
  }

  TempFolder folder;
  Outcome outcome;
  FaultyAgent board;
};

TEST(CheckAgent, OnlyReadsUnlessAsked) {
  const Checked checked{{}, {}};
  EXPECT_EQ(checked.outcome.status, 0) << checked.outcome.out << checked.outcome.err;
  EXPECT_EQ(checked.results("not_applicable").size(), 1U) << checked.outcome.out;
  EXPECT_EQ(checked.board.sets(), 0);
  EXPECT_FALSE(std::filesystem::exists(checked.folder.file("cable")));
}

TEST(CheckAgent, BringsASoundPortUpWithSets) {
  const Checked checked{{}, {"--set"}};
  EXPECT_EQ(checked.outcome.status, 0) << checked.outcome.out << checked.outcome.err;
  EXPECT_EQ(checked.board.info().state, mad::LinkState::kActive);
}

class CheckAgentFault : public testing::TestWithParam<AgentFault> {};

TEST_P(CheckAgentFault, FailsOneScenarioThatNamesIt) {
  const AgentFault& fault = GetParam();
  const Checked checked{fault, {"--set"}};
  EXPECT_EQ(checked.outcome.status, 1);
  const std::vector failed = checked.results("fail");
  ASSERT_EQ(failed.size(), 1U) << checked.outcome.out;
  EXPECT_THAT(failed[0]["got"].get<std::string>(), HasSubstr(fault.code + ": "));
  EXPECT_THAT(run({{FPGACM_PROGRAM, "explain", failed[0]["trace"].get<std::string>()}}).out,
              HasSubstr(' ' + fault.code + ": "));
}

INSTANTIATE_TEST_SUITE_P(Each, CheckAgentFault, testing::ValuesIn(agent_faults()),
                         testing::PrintToStringParamName());

TEST(CheckAgent, RefusesWhatItWouldIgnoreOrCannotDo) {
  const TempFolder folder;
  const std::string cable = "unix:" + folder.file("cable");
  for (auto [words, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"--set", "--list"}, "need --agent"},
           {{"--agent", "--list", "0x1234"}, "takes no PEER"},
           {{"--agent", "--list", "--route", "1,5"}, "not a directed route"},
           {{"--agent", "--list", "--route", "0,1,255"}, "port"},
           {{"--agent", "--list", "--only", "agent-set-lid"}, "needs --set"},
           {{"--agent", "--list", "--skip", "connect"}, "no scenario"},
           {{"--agent", "--link", cable, "--route", "0,1"}, "no --route"}}) {
    words.insert(words.begin(), {FPGACM_PROGRAM, "check"});
    const Outcome outcome = run({words});
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  const Outcome taken =
      run({{FPGACM_PROGRAM, "check", "--agent", "--link", "unix:" + folder.path().string()}});
  EXPECT_THAT(taken.err, HasSubstr("cannot listen at"));
  EXPECT_TRUE(std::filesystem::exists(folder.path()));
}

}  // namespace
}  // namespace fpgacm::test
