// What each command accepts, in the terms that a man page or a shell needs.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace fpgacm::cli::manual {

enum class Takes : std::uint8_t { kNothing, kText, kChoice, kFile, kFolder };

struct Parameter {
  std::vector<std::string> names;  ///< "-C" and "--ca". A positional argument has none.
  std::string value_name;
  std::string help;
  Takes takes = Takes::kNothing;
  std::vector<std::string> choices;
  bool required = false;
  bool repeated = false;
};

struct Syntax {
  CommandInfo command;
  std::vector<Parameter> arguments;
  std::vector<Parameter> options;
};

std::vector<Syntax> syntax_of_commands();

}  // namespace fpgacm::cli::manual
