// The lines that a command adds to each shell's script in templates/.
#pragma once

#include <string>

#include "cli/manual/syntax.hpp"

namespace fpgacm::cli::manual {

std::string bash_completion(const Syntax& syntax);
std::string zsh_completion(const Syntax& syntax);
std::string fish_completion(const Syntax& syntax);

}  // namespace fpgacm::cli::manual
