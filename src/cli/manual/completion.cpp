#include "cli/manual/completion.hpp"

#include "cli/manual/strings.hpp"

namespace fpgacm::cli::manual {
namespace {

// All three shells read this as one word.
std::string in_quotes(std::string_view text) { return '"' + backslashed(text, "\\\"$") + '"'; }

std::string bash_offer(const Parameter& parameter) {
  if (parameter.takes == Takes::kFile) return "@file";
  if (parameter.takes == Takes::kFolder) return "@folder";
  return in_quotes(join(parameter.choices, " "));
}

std::string zsh_value(const Parameter& parameter) {
  const std::string label = ":" + parameter.value_name + ":";
  if (parameter.takes == Takes::kFile) return label + "_files";
  if (parameter.takes == Takes::kFolder) return label + "_files -/";
  if (parameter.takes == Takes::kChoice) return label + "(" + join(parameter.choices, " ") + ")";
  return parameter.takes == Takes::kText ? label + " " : "";
}

// In the notation of _arguments.
std::string zsh_option(const Parameter& option, const std::string& name) {
  std::string spec = option.repeated ? "*" : "(" + join(option.names, " ") + ")";
  spec += name;
  if (option.takes != Takes::kNothing) spec += name.starts_with("--") ? "=" : "+";
  return spec + "[" + backslashed(option.help, "\\[]") + "]" + zsh_value(option);
}

std::string fish_value(const Parameter& parameter) {
  if (parameter.takes == Takes::kFile) return " -F";
  if (parameter.takes == Takes::kFolder) return " -f -a '(__fish_complete_directories)'";
  if (parameter.takes == Takes::kChoice) return " -f -a " + in_quotes(join(parameter.choices, " "));
  return " -f";
}

std::string fish_option(const Parameter& option) {
  std::string words;
  for (const std::string& name : option.names) {
    words += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  }
  if (option.takes != Takes::kNothing) words += " -r" + fish_value(option);
  return words + " -d " + in_quotes(option.help);
}

}  // namespace

std::string bash_completion(const Syntax& syntax) {
  std::vector<std::string> names;
  std::string values;
  for (const Parameter& option : syntax.options) {
    names.insert(names.end(), option.names.begin(), option.names.end());
    if (option.takes == Takes::kNothing) continue;
    for (const std::string& name : option.names) values += " [" + name + "]=" + bash_offer(option);
  }
  std::string lines = "  commands+=(" + std::string{syntax.command.name} + ")\n";
  lines += "  if [[ ${COMP_WORDS[1]} == " + std::string{syntax.command.name} + " ]]; then\n";
  lines += "    options=" + in_quotes(join(names, " ")) + "\n    values=(" + values + " )\n";
  if (!syntax.arguments.empty()) lines += "    argument=" + bash_offer(syntax.arguments[0]) + "\n";
  return lines + "  fi\n";
}

std::string zsh_completion(const Syntax& syntax) {
  const std::string command{syntax.command.name};
  std::string lines =
      "commands+=(" + in_quotes(command + ":" + std::string{syntax.command.summary});
  lines += ")\n[[ $words[2] == " + command + " ]] && specs=(\n";
  for (const Parameter& option : syntax.options) {
    for (const auto& name : option.names)
      lines += "  " + in_quotes(zsh_option(option, name)) + "\n";
  }
  for (const Parameter& argument : syntax.arguments) {
    lines += "  " + in_quotes((argument.required ? "" : ":") + zsh_value(argument)) + "\n";
  }
  return lines + ")\n";
}

std::string fish_completion(const Syntax& syntax) {
  const std::string command{syntax.command.name};
  std::string lines = "complete -c fpgacm -n __fish_use_subcommand -a " + command + " -d " +
                      in_quotes(syntax.command.summary) + "\n";
  const std::string start = "complete -c fpgacm -n '__fpgacm_runs " + command + "'";
  for (const Parameter& option : syntax.options) lines += start + fish_option(option) + "\n";
  for (const Parameter& argument : syntax.arguments) lines += start + fish_value(argument) + "\n";
  return lines;
}

}  // namespace fpgacm::cli::manual
