// The only file that includes CLI11, which is slow to compile.
#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <vector>

#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

constexpr std::size_t kHelpColumn = 28;

std::string overview() {
  std::string help =
      "Connects a host to an FPGA over InfiniBand or RoCEv2, by GUID and ServiceID.\n\n"
      "Usage: fpgacm COMMAND [OPTIONS]\n\nCommands:\n";
  for (const CommandInfo& info : commands()) {
    help += fmt::format("  {:<10}{}\n", info.name, info.summary);
  }
  return help +
         "\n'fpgacm COMMAND --help' lists a command's options; 'fpgacm --version' gives the "
         "version."
         "\nExit status: 0 success; 1 the peer or the fabric said no; 2 bad usage or input.";
}

CLI::Option* add_to(CLI::App& app, const Option& option) {
  if (option.kind == Option::Kind::kFlag) {
    return app.add_flag(option.names)->description(option.help)->disable_flag_override();
  }
  CLI::Option* added = app.add_option(option.names)->description(option.help);
  added->type_name(option.value_name)->required(option.kind == Option::Kind::kRequired);
  if (option.kind != Option::Kind::kRepeated) return added;
  // A flag is repeated with its name, and must leave the words after its value alone.
  added->take_all()->allow_extra_args(added->get_positional());
  return added;
}

Result<> apply(const Option& option, const CLI::Option& parsed) {
  const std::string name = parsed.get_name();
  if (option.kind == Option::Kind::kOnce && parsed.count() > 1) {
    return text::invalid_argument(name + " is given more than once");
  }
  for (const std::string& value : parsed.results()) {
    if (const auto applied = option.apply(value); !applied) {
      return text::invalid_argument(fmt::format("{}: {}", name, applied.error().cause),
                                    text::Advice::of(applied.error()));
    }
  }
  return {};
}

Result<Invocation> parse_options(const CommandInfo& info, std::span<const std::string> arguments) {
  std::unique_ptr<Command> command = info.make();
  const Options options = options_of(*command);

  CLI::App app{std::string{info.summary}, fmt::format("fpgacm {}", info.name)};
  app.set_help_flag(kHelpNames, kHelpSummary);
  app.footer(fmt::format("Example: {}", info.example));
  app.get_formatter()->column_width(kHelpColumn);
  std::vector<const CLI::Option*> parsed;
  for (const Option& option : options.all()) parsed.push_back(add_to(app, option));
  try {
    app.parse(std::vector<std::string>{arguments.rbegin(), arguments.rend()});
  } catch (const CLI::CallForHelp&) {
    std::string help = app.help();
    help.erase(help.find_last_not_of('\n') + 1);
    return Invocation{.text = help};
  } catch (const CLI::ParseError& error) {
    return text::invalid_argument(text::escape(error.what()),
                                  fmt::format("See 'fpgacm {} --help'", info.name));
  }
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    if (const auto applied = apply(options.all()[i], *parsed[i]); !applied) return applied.error();
  }
  const std::vector<NamedFile> files = options.files();
  if (std::ranges::any_of(files, &NamedFile::is_standard_output)) Output::leave_standard_output();
  if (const auto apart = check_apart(files); !apart) return apart.error();
  if (const auto unused = check_unused(files); !unused) return unused.error();
  return Invocation{.command = std::move(command)};
}

}  // namespace

bool wants_json(std::span<const std::string> arguments) {
  return std::find(arguments.begin(), arguments.end(), "--json") != arguments.end();
}

Result<Invocation> parse_command_line(std::span<const std::string> arguments) {
  const std::string see_help = "'fpgacm --help' lists the commands";
  if (arguments.empty()) return text::invalid_argument("no command was given", see_help);
  const std::string& first = arguments.front();
  if (first == "--help" || first == "-h" || first == "help") return Invocation{.text = overview()};
  if (first == "--version") return Invocation{.text = "fpgacm " FPGACM_VERSION};
  for (const CommandInfo& info : commands()) {
    if (info.name == first) return parse_options(info, arguments.subspan(1));
  }
  return text::invalid_argument(
      text::quote(first) + " is not a command",
      first.starts_with('-') ? "Put options after the command" : see_help);
}

}  // namespace fpgacm::cli
