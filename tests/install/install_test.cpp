// What `cmake --install` leaves, as a user's build finds it.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/temp_folder.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

class Installed : public testing::Test {
 protected:
  Installed() { shell("$CMAKE --install " BUILD_FOLDER " --prefix usr"); }

  std::string shell(const std::string& commands) {
    const std::string script = "export PKG_CONFIG_PATH=$(find $PWD -name pkgconfig); " + commands;
    const Outcome outcome = Process{
        {{"sh", "-ec", script},
         {"CMAKE=" CMAKE, "SOURCE=" + source_root().string()},
         folder.path()}}.finish(std::chrono::minutes{5});
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    return outcome.out;
  }

  TempFolder folder;
};

TEST_F(Installed, TheProgramRuns) {
  EXPECT_THAT(shell("usr/bin/fpgacm demo"), HasSubstr("verified"));
}

TEST_F(Installed, ACProgramLinksTheDeviceLibraryWithCcAlone) {
  EXPECT_EQ(
      shell("cc -std=c99 -pedantic -Wall -Wextra -Werror $SOURCE/tests/install/consumer/device.c "
            "$(pkg-config --cflags --libs fpgacm-device); ./a.out"),
      "connected to QP 0x200\n");
}

TEST_F(Installed, PkgConfigFindsTheHostLibrary) {
  EXPECT_THAT(shell("c++ -std=c++20 $SOURCE/examples/handshake.cpp $(pkg-config --cflags --libs "
                    "fpgacm); ./a.out"),
              HasSubstr("send to QP 0x000100"));
}

TEST_F(Installed, OneLineTurnsACaptureIntoAUsersTest) {
  EXPECT_THAT(shell(R"(cp $SOURCE/tests/data/linux/rping.pcap .
                       echo '#include <fpgacm/replay_matchers.hpp>
                       TEST(A, B) { EXPECT_THAT("rping.pcap", fpgacm::ReplaysAs(fpgacm::Side::kDevice)); }' > a.cpp
                       c++ -std=c++20 a.cpp $(pkg-config --cflags --libs fpgacm-replay gmock_main); ./a.out)"),
              HasSubstr("PASSED  ] 1 test"));
}

TEST_F(Installed, FindPackageGivesBothLibraries) {
  EXPECT_THAT(
      shell("$CMAKE -S $SOURCE/tests/install/consumer -B b -GNinja -DCMAKE_PREFIX_PATH=$PWD/usr; "
            "$CMAKE --build b; b/handshake; b/device"),
      testing::AllOf(HasSubstr("send to QP 0x000100"), HasSubstr("connected to QP 0x200")));
}

TEST_F(Installed, EachHeaderCompilesAlone) {
  shell(
      "for header in usr/include/fpgacm/*; do echo \"#include <fpgacm/${header##*/}>\" | "
      "c++ -std=c++20 -Wall -Wextra -Werror -fsyntax-only -Iusr/include -xc++ -; done");
}

}  // namespace
}  // namespace fpgacm::test
