#include "cli/command.hpp"

#include <algorithm>

namespace fpgacm::cli {
namespace {

std::vector<CommandInfo>& registry() {
  static std::vector<CommandInfo> all;
  return all;
}

}  // namespace

Options options_of(Command& command) {
  Options options;
  command.declare(options);
  options.flag("--json", "Print one JSON object a line");
  return options;
}

const std::vector<CommandInfo>& commands() { return registry(); }

void add_command(const CommandInfo& info) {
  auto& all = registry();
  const auto later = [&](const CommandInfo& other) { return other.name > info.name; };
  all.insert(std::find_if(all.begin(), all.end(), later), info);
}

}  // namespace fpgacm::cli
