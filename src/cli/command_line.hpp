// From the program's arguments to a command that is ready to run.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "cli/command.hpp"

namespace fpgacm::cli {

struct Invocation {
  std::unique_ptr<Command> command;  ///< Null if all that is asked for is `text`.
  std::string text;                  ///< The help or the version.
};

/// `arguments` leaves out the program's name.
Result<Invocation> parse_command_line(std::span<const std::string> arguments);

/// Known ahead of parsing, so that a usage error can be JSON too.
bool wants_json(std::span<const std::string> arguments);

}  // namespace fpgacm::cli
