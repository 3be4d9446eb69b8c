// `connect` at 127.0.0.1, towards stand-ins for boards that have no CM.
#pragma once

#include "cli/acquisition/fixture.hpp"
#include "cli/boards/feroce_board.hpp"

namespace fpgacm::test {

class OtherBoard : public Acquisition {
 protected:
  [[nodiscard]] Launch receive(const std::string& exchange, Arguments words) const {
    words.insert(words.begin(), {kBoard, "--exchange", exchange, "--receive", file});
    Launch launch = connect(words);
    launch.folder = folder.path();
    return launch;
  }

  [[nodiscard]] std::string left_in(const std::string& name) const {
    return contents_of(folder.file(name));
  }

  static void expect_failure(const Outcome& outcome, const std::string& cause, int status = 1) {
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
};

}  // namespace fpgacm::test
