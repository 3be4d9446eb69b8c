// The libraries name options as the API does, and the program as its command line does.
#include "cli/flags.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <utility>

#include "support/traces.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

TEST(Flags, TakeThePlaceOfTheApisNames) {
  EXPECT_EQ(with_flags("Give the peer's LID with PathOptions::dlid, or the SA's"),
            "Give the peer's LID with --dlid, or the SA's");
  EXPECT_EQ(with_flags("Use Backend::kUmad, kUdp or kLink"), "Use --transport umad, udp or link");
  EXPECT_EQ(with_flags("Give HostOptions::ca = mlx5_0 and HostOptions::port = 2"),
            "Give -C mlx5_0 -P 2");
  EXPECT_EQ(with_flags("Give an ip_service in PortSpace::kTcp or kIb"),
            "Give --service-id tcp:PORT or ib:PORT");
  EXPECT_EQ(with_flags("MyPathOptions::sl PathOptions::slow"),
            "MyPathOptions::sl PathOptions::slow");
}

TEST(Flags, LeaveOutsideTextAlone) {
  for (const char* outside :
       {"HostOptions::bind", "Bob's kUdp", "boards' kUdp", "' kUdp '", "kUdp''", "'", ""}) {
    const std::string quoted = text::quote(outside);
    EXPECT_EQ(with_flags(fmt::format("{0} is kUdp, not {0}", quoted)),
              fmt::format("{0} is udp, not {0}", quoted));
  }
}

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
  const std::set<std::string> of_the_program{"bindings", "check", "cli", "doctor", "export"};
  const auto src = test::source_root() / "src";
  std::vector<std::string> all;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{src}) {
    const auto& file = entry.path();
    if (of_the_program.contains(file.lexically_relative(src).begin()->string())) continue;
    if (file.extension() != ".cpp" && file.extension() != ".hpp") continue;
    for (std::string& literal : literals_in(file)) all.push_back(std::move(literal));
  }
  return all;
}

TEST(Flags, NoLibraryNamesOneAndTheTableLacksNoName) {
  // A whole command, to be typed somewhere else, keeps its flags.
  const std::regex command{"'fpgacm [^']*'"};
  const std::regex flag{"(^|[ (])(--[a-z]|-[CP] )"};
  const std::regex api_name{R"(\b[A-Z]\w+::\w+|\bk[A-Z]\w+|`\w+_\w+`)"};
  // Of mistakes that the program cannot make.
  const std::regex never_printed{"ConnectOptions::manual|EmbeddedFabric::add_host|Role::kActive"};
  std::size_t rewritten = 0;
  for (const std::string& literal : library_literals()) {
    EXPECT_FALSE(std::regex_search(std::regex_replace(literal, command, ""), flag)) << literal;
    const std::string printed = with_flags(literal);
    if (printed != literal) ++rewritten;
    if (std::regex_search(literal, never_printed)) continue;
    EXPECT_FALSE(std::regex_search(printed, api_name)) << printed;
  }
  EXPECT_GT(rewritten, 40U);
}

}  // namespace
}  // namespace fpgacm::cli
