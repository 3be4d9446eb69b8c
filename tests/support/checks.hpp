// Reading what `fpgacm doctor --json` prints.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "support/events.hpp"

namespace fpgacm::test {

/// By name; of several ports, the last. Each that is not ok must say what to do.
inline std::map<std::string, json> checks_of(const Outcome& outcome) {
  std::map<std::string, json> checks;
  for (const std::string& line : lines_of(outcome.out)) {
    const json object = json::parse(line);
    if (object.at("event") != "check") continue;
    EXPECT_TRUE(object.at("ok") == true || !object.at("next_step").get<std::string>().empty())
        << line;
    checks[object.at("check")] = object;
  }
  return checks;
}

/// Of `--loopback`: each of these types moved data, and a stream went round its ring of 2 MiB.
inline void expect_passed(const Outcome& outcome, const std::string& transport,
                          const std::vector<std::string>& types) {
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const auto checks = checks_of(outcome);
  for (const std::string& type : types) {
    const json& facts = checks.at(type).at("facts");
    ASSERT_EQ(facts.at("result"), "passed") << checks.at(type);
    EXPECT_EQ(facts.at("transport"), transport) << type;
    EXPECT_GT(facts.at("bytes"), type == "rc" || type == "uc" ? 2 << 20 : 0) << type;
    EXPECT_GT(facts.at("bits_per_second"), 0) << type;
  }
}

}  // namespace fpgacm::test
