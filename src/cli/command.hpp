// A command of the program. To add one, put a file in commands/ that defines a Registration.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cli/options/options.hpp"
#include "cli/output.hpp"

namespace fpgacm::cli {

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// Every command has --json besides.
  virtual void declare(Options& options) = 0;
  /// The error decides the exit status: 2 for kInvalidArgument, otherwise 1.
  virtual Result<> run(Output& output) = 0;
  /// False if the same input always gives the same lines. Its events then have no `time` of ours,
  /// and a reader may leave early without a message, as head(1) does.
  [[nodiscard]] virtual bool is_live() const { return true; }
};

/// Those that it declares, and --json. They refer to the command.
Options options_of(Command& command);

inline constexpr const char* kHelpNames = "-h,--help";
inline constexpr const char* kHelpSummary = "Print this help";

struct CommandInfo {
  std::string_view name;
  std::string_view summary;
  std::string_view example;
  std::unique_ptr<Command> (*make)() = nullptr;
};

/// In order of name.
const std::vector<CommandInfo>& commands();

void add_command(const CommandInfo& info);

template <class T>
struct Registration {
  Registration(std::string_view name, std::string_view summary, std::string_view example) {
    add_command({name, summary, example,
                 []() -> std::unique_ptr<Command> { return std::make_unique<T>(); }});
  }
};

}  // namespace fpgacm::cli
