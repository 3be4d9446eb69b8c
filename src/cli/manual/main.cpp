// fpgacm_write_manual TEMPLATES FOLDER: a step of the build, which is not installed.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include "cli/manual/completion.hpp"
#include "cli/manual/man_pages.hpp"
#include "cli/manual/strings.hpp"

namespace fpgacm::cli::manual {
namespace {

using std::filesystem::path;

std::string read_template(const path& file) {
  std::ifstream in{file};
  if (!in) throw std::runtime_error("cannot read " + file.string());
  return replace(std::string{std::istreambuf_iterator<char>{in}, {}}, "@VERSION@", FPGACM_VERSION);
}

void write_file(const path& file, const std::string& text) {
  create_directories(file.parent_path());
  std::ofstream out{file};
  if (!(out << text).flush()) throw std::runtime_error("cannot write " + file.string());
}

void write_manual(const path& templates, const path& folder) {
  const std::vector<Syntax> all = syntax_of_commands();
  const auto fill = [&](const char* from, const char* to, std::string (*lines_of)(const Syntax&)) {
    std::string lines;
    for (const Syntax& syntax : all) lines += lines_of(syntax);
    write_file(folder / to, replace(read_template(templates / from), "# @COMMANDS@\n", lines));
  };
  fill("fpgacm.1", "man/man1/fpgacm.1", man_entry);
  fill("completion.bash", "bash/fpgacm", bash_completion);
  fill("completion.zsh", "zsh/_fpgacm", zsh_completion);
  fill("completion.fish", "fish/fpgacm.fish", fish_completion);

  write_file(folder / "man/man3/fpgacm.3", read_template(templates / "fpgacm.3"));
  for (const Syntax& syntax : all) {
    write_file(folder / "man/man1" / ("fpgacm-" + std::string{syntax.command.name} + ".1"),
               man_page(syntax, read_template(templates / "command.1")));
  }
}

}  // namespace
}  // namespace fpgacm::cli::manual

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: fpgacm_write_manual TEMPLATES FOLDER");
  fpgacm::cli::manual::write_manual(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
