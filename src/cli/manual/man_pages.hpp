// The parts of the man pages that come from the commands, in roff.
#pragma once

#include <string>

#include "cli/manual/syntax.hpp"

namespace fpgacm::cli::manual {

/// The command's entry in fpgacm(1).
std::string man_entry(const Syntax& syntax);

/// The command's own page, from the text of templates/command.1.
std::string man_page(const Syntax& syntax, std::string page);

}  // namespace fpgacm::cli::manual
