#include "cli/manual/syntax.hpp"

#include "cli/manual/strings.hpp"

namespace fpgacm::cli::manual {
namespace {

Takes value_taken_by(const Parameter& parameter) {
  if (!parameter.choices.empty()) return Takes::kChoice;
  if (parameter.value_name == "FILE" || parameter.value_name == "PATH") return Takes::kFile;
  if (parameter.value_name == "DIR" || parameter.value_name == "FOLDER") return Takes::kFolder;
  return parameter.value_name.empty() ? Takes::kNothing : Takes::kText;
}

Parameter parameter_of(const Option& option) {
  const bool positional = !option.names.starts_with('-');
  Parameter parameter{.value_name = positional ? option.names : option.value_name,
                      .help = option.help,
                      .choices = option.choices,
                      .required = option.kind == Option::Kind::kRequired,
                      .repeated = option.kind == Option::Kind::kRepeated};
  if (!positional) parameter.names = split(option.names, ",");
  parameter.takes = value_taken_by(parameter);
  return parameter;
}

Syntax syntax_of(const CommandInfo& info) {
  const std::unique_ptr<Command> command = info.make();
  Options options = options_of(*command);
  options.flag(kHelpNames, kHelpSummary);
  Syntax syntax{.command = info};
  for (const Option& option : options.all()) {
    const Parameter parameter = parameter_of(option);
    (parameter.names.empty() ? syntax.arguments : syntax.options).push_back(parameter);
  }
  return syntax;
}

}  // namespace

std::vector<Syntax> syntax_of_commands() {
  std::vector<Syntax> all;
  for (const CommandInfo& info : commands()) all.push_back(syntax_of(info));
  return all;
}

}  // namespace fpgacm::cli::manual
