// The built program at 127.0.0.1 and its boards beside it, in a network of the test's own.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "rig/program.hpp"
#include "support/contents.hpp"
#include "support/events.hpp"
#include "support/network.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {

using testing::HasSubstr;

inline constexpr const char* kBoard = "127.0.0.2";
inline constexpr const char* kOtherBoard = "127.0.0.3";

/// Written from the manual, and not with the program's own code.
inline std::string pattern(std::uint64_t from, std::size_t length) {
  std::string bytes(length, '\0');
  for (char& byte : bytes) {
    byte = static_cast<char>((from / 8) >> (8 * (from % 8)));
    ++from;
  }
  return bytes;
}

inline std::vector<json> events_in(const std::string& output, const std::string& name) {
  std::vector<json> events;
  for (const std::string& line : lines_of(output)) {
    if (line.find(marker_of(name)) != std::string::npos) events.push_back(json::parse(line));
  }
  return events;
}

class Acquisition : public testing::Test {
 protected:
  void SetUp() override {
    ENTER_OWN_NETWORK();
    std::ofstream{file} << "older";
  }

  static Launch at(const std::string& address, Arguments words,
                   const std::string& program = FPGACM_PROGRAM) {
    words.insert(words.begin(), program);
    words.insert(words.end(), {"--transport", "udp", "--bind", address, "--json"});
    return {words};
  }
  /// `file` holds an older run, which a failure must leave as it is.
  static Launch connect(Arguments words) {
    words.insert(words.begin(), "connect");
    if (std::ranges::count(words, "--receive") > 0) words.emplace_back("--overwrite");
    return at("127.0.0.1", words);
  }
  static Launch in_words(Launch launch) {
    std::erase(launch.arguments, "--json");
    return launch;
  }
  static std::unique_ptr<Process> board(Arguments words, const std::string& address = kBoard) {
    words.insert(words.begin(), "device");
    return listening(at(address, words));
  }
  /// The script has the launch's words as "$@".
  [[nodiscard]] Launch in_shell(const std::string& script, Launch launch) const {
    launch.arguments.insert(launch.arguments.begin(),
                            {"bash", "-o", "pipefail", "-c", script, "-"});
    launch.folder = folder.path();
    return launch;
  }

  static void await_data(Process& host) {
    while (next_event(host, "progress")["bytes"] == 0) {
    }
  }

  /// Returns its size.
  static std::size_t expect_pattern_in(const std::string& path) {
    const std::string bytes = contents_of(path);
    EXPECT_TRUE(!bytes.empty() && bytes == pattern(0, bytes.size())) << path;
    return bytes.size();
  }

  void expect_kept(const Outcome& outcome, const std::string& cause) const {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_TRUE(contents_of(file) == "older");
    const std::size_t start = outcome.err.find("'" + file + ".") + 1;
    ASSERT_NE(start, 0U) << outcome.err;
    expect_pattern_in(outcome.err.substr(start, outcome.err.find('\'', start) - start));
  }

  TempFolder folder;
  std::string file = folder.file("run");
};

}  // namespace fpgacm::test
