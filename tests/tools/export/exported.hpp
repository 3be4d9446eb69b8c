// A folder that `fpgacm export` has filled.
#pragma once

#include <gmock/gmock.h>

#include <fstream>

#include "support/contents.hpp"
#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::exports {

using test::contents_of;

class Exported : public testing::Test {
 protected:
  void SetUp() override { succeed({FPGACM_PROGRAM, "export", "--out", "."}); }

  [[nodiscard]] test::Outcome run(const test::Arguments& arguments) const {
    return test::run({arguments, {}, folder.path()});
  }
  std::string succeed(const test::Arguments& arguments) {
    const test::Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    return outcome.out;
  }
  [[nodiscard]] std::string read(const std::string& name) const {
    return contents_of(folder.file(name));
  }
  void write(const std::string& name, const std::string& text) const {
    std::ofstream{folder.file(name)} << text;
  }

  test::TempFolder folder;
};

}  // namespace fpgacm::exports
