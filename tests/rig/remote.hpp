// Running a program in a guest as if it were a local one: output, signals and exit status pass.
#pragma once

#include <string>

#include "support/process.hpp"

namespace fpgacm::test {

inline constexpr const char* kAgentReady = "the agent is ready";

/// The guest's end. Runs whatever it is asked to, so it belongs only inside the rig's network.
[[noreturn]] void serve_commands();

/// Returns the command's exit status. If this process dies, the command is killed.
int run_remotely(const std::string& address, const Arguments& command);

}  // namespace fpgacm::test
