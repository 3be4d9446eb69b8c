// The tutorial's commands, in one shell, and each line of output that it shows, in order.
#include <gmock/gmock.h>

#include <regex>

#include "support/contents.hpp"
#include "support/network.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

std::string blocks_of(const std::string& page, const std::string& language) {
  std::string all;
  bool is_inside = false;
  for (const std::string& line : lines_of(page)) {
    if (line.starts_with("```")) is_inside = line == "```" + language;
    if (is_inside && !line.starts_with("```")) all += line + '\n';
  }
  return all;
}

// "..." stands for anything, and an arrow may have any length.
std::regex pattern_of(std::string line) {
  line = std::regex_replace(line, std::regex{R"( ?(\.\.\.|[-=]{4,}) ?)"}, "\x01");
  line = std::regex_replace(line, std::regex{R"([|.()])"}, R"(\$&)");
  return std::regex{std::regex_replace(line, std::regex{"\x01"}, ".*")};
}

TEST(Tutorial, ItsCommandsPrintWhatItShows) {
  ENTER_OWN_NETWORK();
  const std::string page = contents_of(source_root() / "docs/tutorial.md");
  const TempFolder folder;
  const std::string script = "exec 2>&1; PATH=$(dirname \"$0\"):$PATH\n" + blocks_of(page, "sh");
  const Outcome outcome = run({{"bash", "-c", script, FPGACM_PROGRAM}, {}, folder.path()});
  const std::vector<std::string> printed = lines_of(outcome.out);
  const std::vector<std::string> shown = lines_of(blocks_of(page, "text"));
  ASSERT_GT(shown.size(), 10U);
  auto next = printed.begin();
  for (const std::string& line : shown) {
    const std::regex pattern = pattern_of(line);
    next = std::find_if(next, printed.end(),
                        [&](const auto& each) { return std::regex_search(each, pattern); });
    ASSERT_NE(next, printed.end()) << line << "\nis not in:\n" << outcome.out;
  }
}

// As GitHub makes it of a heading.
std::string anchor_of(std::string heading) {
  std::erase_if(heading,
                [](char c) { return std::isalnum(c) == 0 && c != ' ' && c != '-' && c != '_'; });
  for (char& c : heading) c = c == ' ' ? '-' : static_cast<char>(std::tolower(c));
  return heading.substr(1);
}

void expect_links_to_lead_somewhere(const std::filesystem::path& page) {
  const std::string text = contents_of(page);
  const std::regex link{R"([^[]\]\(([^)#]*)#?([^)]*)\))"};
  for (std::sregex_iterator each{text.begin(), text.end(), link}, end; each != end; ++each) {
    const auto target = each->length(1) == 0 ? page : page.parent_path() / each->str(1);
    EXPECT_TRUE(std::filesystem::exists(target)) << page << each->str();
    if (each->length(2) == 0 || !std::filesystem::exists(target)) continue;
    const auto is_it = [&](const std::string& line) {
      return line.starts_with('#') && anchor_of(line) == each->str(2);
    };
    EXPECT_TRUE(std::ranges::any_of(lines_of(contents_of(target)), is_it)) << page << each->str();
  }
}

TEST(Manual, EachLinkLeadsSomewhereAndTheReadmeNamesEachPage) {
  expect_links_to_lead_somewhere(source_root() / "README.md");
  for (const auto& entry : std::filesystem::directory_iterator{source_root() / "docs"}) {
    expect_links_to_lead_somewhere(entry.path());
    EXPECT_THAT(contents_of(source_root() / "README.md"),
                testing::HasSubstr("(docs/" + entry.path().filename().string()));
  }
}

}  // namespace
}  // namespace fpgacm::test
