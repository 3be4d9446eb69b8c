#include <new>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "port/record/capture_queue.hpp"

namespace fpgacm::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

Result<> run(const std::vector<std::string>& arguments, Output& output) {
  const auto invocation = parse_command_line(arguments);
  if (!invocation) return invocation.error();
  output.set_live(invocation->command && invocation->command->is_live());
  if (invocation->command) return invocation->command->run(output);
  output.line(invocation->text);
  return {};
}

int exit_status(const std::vector<std::string>& arguments) {
  Output output{wants_json(arguments)};
  Result<> outcome;
  try {
    outcome = run(arguments, output);
  } catch (const std::bad_alloc&) {
    outcome = Error{ErrorCode::kExhausted, "there is not enough memory",
                    "See 'ulimit -v', or give it less to do"};
  }
  // An error goes out first, so that a stalled standard output does not hold it back.
  const bool failed = !outcome;
  if (failed) output.error(outcome.error());
  Output::finish_results();
  const Result<> recorded = port::finish_captures(stop_requested);
  if (!failed) outcome = recorded ? output.health() : recorded;
  if (!failed && !outcome && (!recorded || output.is_live() || !output.reader_left()))
    output.error(outcome.error());
  Output::finish_notes();
  if (outcome) return 0;
  return outcome.error().code == ErrorCode::kInvalidArgument ? kBadUsage : kFailure;
}

}  // namespace
}  // namespace fpgacm::cli

int main(int argc, char** argv) {
  fpgacm::cli::reserve_standard_streams();
  fpgacm::cli::handle_signals();
  return fpgacm::cli::exit_status({argv + (argc > 0 ? 1 : 0), argv + argc});
}
