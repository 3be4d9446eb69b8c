// What `decode` and `replay` make of frames that a mirror port has cut.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/temp_folder.hpp"
#include "tools/evidence/capture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

Outcome run_on_cut(std::size_t size, Arguments arguments) {
  const TempFolder folder;
  Capture capture{linux_trace("rping")};
  capture.cut(size, /*in_silence=*/true);
  capture.save(folder.file("cut.pcap"));
  arguments.insert(arguments.begin(), FPGACM_PROGRAM);
  arguments.emplace_back(folder.file("cut.pcap"));
  return run({arguments});
}

TEST(CutFrames, AreListedAsFarAsTheyGo) {
  const Outcome whole = run_on_cut(SIZE_MAX, {"decode", "--data"});
  const Outcome cut = run_on_cut(80, {"decode", "--data"});
  EXPECT_EQ(cut.status, 0);
  EXPECT_EQ(lines_of(cut.out).size(),
            lines_of(whole.out).size() - lines_of(run_on_cut(SIZE_MAX, {"decode"}).out).size());
  EXPECT_THAT(cut.out, HasSubstr("icrc=unknown"));
  EXPECT_THAT(cut.err, HasSubstr("too little left to decode"));
}

TEST(CutFrames, AreReplayedIfTheirMadsAreWhole) {
  const Outcome without_icrcs = run_on_cut(320, {"replay", "--as", "active"});
  EXPECT_EQ(without_icrcs.status, 0) << without_icrcs.err;
  EXPECT_THAT(without_icrcs.err, HasSubstr("no ICRC to check"));
  const Outcome cut = run_on_cut(128, {"replay", "--as", "active"});
  EXPECT_EQ(cut.status, 2);
  EXPECT_THAT(cut.err, HasSubstr("cut too short to replay"));
}

}  // namespace
}  // namespace fpgacm::test
