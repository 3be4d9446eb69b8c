// What of running a command a test through the program would have to wait minutes for.
#include "cli/shell.hpp"

#include <gmock/gmock.h>

#include <vector>

#include "support/process.hpp"

namespace fpgacm::test {
namespace {

class Shell : public testing::Test {
 protected:
  Result<> run_for(Duration timeout, const std::string& text) {
    return cli::run_in_shell({.name = "it",
                              .text = text,
                              .environment = {{"NAME", "$(exit 9); 'a'"}},
                              .timeout = timeout,
                              .on_output = [&](std::string_view line) { out.emplace_back(line); },
                              .on_error_output = [&](std::string_view line) { err += line; }});
  }

  std::vector<std::string> out;
  std::string err;
};

TEST_F(Shell, KillsACommandThatOutlastsItsTime) {
  const Result<> outcome = run_for(std::chrono::milliseconds{100}, "trap '' TERM; yes >&2");
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().code, ErrorCode::kTimedOut);
  EXPECT_EQ(run_for(kPatience, "kill -9 $$").error().cause, "it was ended by signal 9");
}

TEST_F(Shell, GivesTheEnvironmentAsTextAndCutsLongLines) {
  ASSERT_TRUE(run_for(kPatience, R"(echo "$NAME"; echo oops >&2; printf %05000d 0)"));
  EXPECT_THAT(out,
              testing::ElementsAre("$(exit 9); 'a'", testing::SizeIs(4096), testing::SizeIs(904)));
  EXPECT_EQ(err, "oops");
}

}  // namespace
}  // namespace fpgacm::test
