// A library names an option only by its OptionId, and each name in the table is a real one.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <utility>

#include "support/contents.hpp"
#include "support/process.hpp"
#include "support/traces.hpp"
#include "text/advice.hpp"

namespace fpgacm::cli {
namespace {

// The string literals of a source file, with those that follow each other joined.
std::vector<std::string> literals_in(const std::filesystem::path& file) {
  static const std::regex kToken{R"re(//.*|'(?:\\.|[^'\\])'|"((?:\\.|[^"\\])*)")re"};
  std::vector<std::string> literals;
  std::ifstream in{file};
  bool goes_on = false;
  for (std::string line; std::getline(in, line);) {
    if (line.find('"') == std::string::npos || line.starts_with("#include")) continue;
    for (std::sregex_iterator token{line.begin(), line.end(), kToken}, end; token != end; ++token) {
      if (!(*token)[1].matched) continue;
      if (!std::exchange(goes_on, false)) literals.emplace_back();
      literals.back() += (*token)[1];
    }
    goes_on = line.ends_with('"') && !literals.empty();
  }
  return literals;
}

std::vector<std::string> library_literals() {
  const std::set<std::string> of_the_program{
      "bindings", "check", "cli", "doctor", "export", "recording", "option_names.cpp"};
  const auto src = test::source_root() / "src";
  std::vector<std::string> all;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{src}) {
    const auto& file = entry.path();
    const auto is_exempt = [&](const auto& name) { return of_the_program.contains(name.string()); };
    if (std::ranges::any_of(file.lexically_relative(src), is_exempt)) continue;
    if (file.extension() != ".cpp" && file.extension() != ".hpp") continue;
    for (std::string& literal : literals_in(file)) all.push_back(std::move(literal));
  }
  return all;
}

TEST(OptionNames, AreInNoLibrarysWords) {
  // A whole command, to be typed somewhere else, keeps its flags.
  const std::regex command{"'fpgacm [^']*'"};
  const std::regex name{
      R"((^|[ (])(--[a-z]|-[CP]\b)|\b[A-Z]\w+::\w+|\bk[A-Z]\w+|`(\w+_\w+|timeout|service)`)"};
  // No options, and of mistakes that only C++ can make.
  const std::regex of_cpp{"EmbeddedFabric::add_host|Role::kActive"};
  const std::vector<std::string> literals = library_literals();
  EXPECT_GT(literals.size(), 1000U);
  for (const std::string& literal : literals) {
    if (std::regex_search(literal, of_cpp)) continue;
    EXPECT_FALSE(std::regex_search(std::regex_replace(literal, command, ""), name)) << literal;
  }
}

// Each identifier or flag that `shape` finds in an option's name is a whole word of `reference`.
void expect_in(const std::string& reference, Spelling spelling, const std::regex& shape) {
  const std::regex word{R"([-\w]+)"};
  const std::set<std::string> words{
      std::sregex_token_iterator{reference.begin(), reference.end(), word}, {}};
  for (int id = 0; id <= UINT8_MAX; ++id) {
    const std::string name = text::spell(static_cast<OptionId>(id), {}, spelling);
    if (name == text::spell(static_cast<OptionId>(id), {}, Spelling::kCpp)) continue;
    std::smatch found;
    ASSERT_TRUE(std::regex_search(name, found, shape)) << name;
    EXPECT_TRUE(words.contains(found[1])) << name;
  }
}

TEST(OptionNames, AreThoseOfEachFrontEnd) {
  std::string help;
  for (const char* command : {"connect", "listen", "decode", "read"})
    help += test::run({{FPGACM_PROGRAM, command, "--help"}}).out;
  expect_in(help, Spelling::kCommandLine, std::regex{"^(--[-a-z]+|FPGACM_KEY)"});
  const auto bindings = test::source_root() / "src/bindings";
  expect_in(test::contents_of(bindings / "c/include/fpgacm/host.h"), Spelling::kC,
            std::regex{R"((\w+)(`| \w+:PORT)?$)"});
  expect_in(test::contents_of(bindings / "python/fpgacm.pyi"), Spelling::kPython,
            std::regex{R"(^(\w+))"});
}

}  // namespace
}  // namespace fpgacm::cli
