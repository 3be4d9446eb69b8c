#include "cli/manual/man_pages.hpp"

#include <cctype>

#include "cli/manual/strings.hpp"

namespace fpgacm::cli::manual {
namespace {

// Left alone, roff prints hyphens and curly quotes, which a shell would not take back.
std::string roff(std::string_view text) {
  const std::string escaped = replace(backslashed(replace(text, "\\", "\\e"), "-"), "'", "\\(aq");
  return escaped.starts_with('.') ? "\\&" + escaped : escaped;
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }
std::string italic(std::string_view text) { return "\\fI" + roff(text) + "\\fR"; }

std::string item(const std::string& tag, std::string_view text) {
  return ".TP\n" + tag + "\n" + roff(text) + "\n";
}

std::string item(const Parameter& parameter) {
  std::vector<std::string> names = parameter.names;
  for (std::string& name : names) name = bold(name);
  std::string tag = join(names, ", ");
  if (!parameter.value_name.empty()) tag += (tag.empty() ? "" : " ") + italic(parameter.value_name);
  return item(tag, parameter.help);
}

std::string synopsis_of_arguments(const Syntax& syntax) {
  std::string words;
  for (const Parameter& argument : syntax.arguments) {
    const std::string name = italic(argument.value_name);
    words += argument.required ? " " + name : " [" + name + "]";
  }
  return words;
}

}  // namespace

std::string man_entry(const Syntax& syntax) {
  return item(bold("fpgacm-" + std::string{syntax.command.name}) + "(1)", syntax.command.summary);
}

std::string man_page(const Syntax& syntax, std::string page) {
  std::string items;
  for (const Parameter& argument : syntax.arguments) items += item(argument);
  for (const Parameter& option : syntax.options) items += item(option);
  std::string title{syntax.command.name};
  for (char& letter : title) letter = static_cast<char>(std::toupper(letter));

  page = replace(page, "@TITLE@", roff(title));
  page = replace(page, "@NAME@", roff(syntax.command.name));
  page = replace(page, "@SUMMARY@", roff(syntax.command.summary));
  page = replace(page, "@ARGUMENTS@", synopsis_of_arguments(syntax));
  page = replace(page, "@EXAMPLE@", roff(syntax.command.example));
  return replace(page, "@OPTIONS@\n", items);
}

}  // namespace fpgacm::cli::manual
