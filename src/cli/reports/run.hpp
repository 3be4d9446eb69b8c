// The story of a recorded run, in words and as JSON.
#pragma once

#include <string>
#include <vector>

#include <fpgacm/run.hpp>

#include "cli/output.hpp"

namespace fpgacm::cli {

/// `damage` is what `find_damage` said of its files. In words, a long list is cut short.
void report_run(Output& output, const Run& run, const std::vector<std::string>& damage);

}  // namespace fpgacm::cli
