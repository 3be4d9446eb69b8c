// What `cmake --install` leaves, as a user's build finds it.
#include "install/user.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

class Installed : public User {
 protected:
  std::string with_pkg_config(const std::string& commands) {
    return shell("export PKG_CONFIG_PATH=$(find $PREFIX -name pkgconfig)\n" + commands);
  }
};

TEST_F(Installed, TheProgramRuns) {
  EXPECT_THAT(shell("$PREFIX/bin/fpgacm demo"), HasSubstr("verified"));
}

TEST_F(Installed, ACProgramLinksTheDeviceLibraryWithCcAlone) {
  EXPECT_THAT(with_pkg_config(R"(
      $CC -std=c99 -pedantic -Wall -Wextra -Werror $SOURCE/tests/install/device.c \
          $(pkg-config --cflags --libs fpgacm-device)
      ./a.out)"),
              HasSubstr(kDeviceConnected));
}

TEST_F(Installed, PkgConfigFindsTheHostLibrary) {
  EXPECT_THAT(with_pkg_config(R"(
      $CXX -std=c++20 $SOURCE/examples/handshake.cpp $(pkg-config --cflags --libs fpgacm)
      ./a.out)"),
              HasSubstr(kHostConnected));
}

TEST_F(Installed, OneLineTurnsACaptureIntoAUsersTest) {
  EXPECT_THAT(with_pkg_config(R"(
      cp $SOURCE/tests/samples/linux/rping.pcap .
      echo '#include <fpgacm/replay_matchers.hpp>
      TEST(A, B) { EXPECT_THAT("rping.pcap", fpgacm::ReplaysAs(fpgacm::Side::kDevice)); }' > a.cpp
      $CXX -std=c++20 -Wall -Wextra -Werror a.cpp $(pkg-config --cflags --libs fpgacm-replay gmock_main)
      ./a.out)"),
              HasSubstr("PASSED  ] 1 test"));
}

TEST_F(Installed, FindPackageGivesBothLibraries) {
  EXPECT_THAT(shell(R"(
      cmake -S $SOURCE/tests/install/consumer -B b -DCMAKE_PREFIX_PATH=$PREFIX
      cmake --build b
      b/handshake
      b/device)"),
              testing::AllOf(HasSubstr(kHostConnected), HasSubstr(kDeviceConnected)));
}

// What the plug-in compiles from our headers is its own to hide. The rest is from our archives.
TEST_F(Installed, APlugInExportsNoneOfOurInternals) {
  EXPECT_THAT(with_pkg_config(R"sh(
      $CXX -std=c++20 -fPIC -c $SOURCE/tests/install/plug_in/plug_in.cpp $(pkg-config --cflags fpgacm)
      $CXX -shared plug_in.o -o plug_in.so $(pkg-config --libs fpgacm)
      names() { nm --defined-only --just-symbols "$@" | sort -u; }
      comm -23 <(names -D plug_in.so) <(names plug_in.o) | c++filt > exported
      names -D plug_in.so | grep plug_in_connect
      grep fpgacm exported || true
      echo "ours: $(grep -c fpgacm exported).")sh"),
              testing::AllOf(HasSubstr("plug_in_connect"), HasSubstr("ours: 0.")));
}

// replay_matchers.hpp, which is slow, is compiled alone above.
TEST_F(Installed, EachHeaderCompilesAlone) {
  EXPECT_THAT(shell(R"(
      for header in $(ls $PREFIX/include/fpgacm | grep -vx replay_matchers.hpp); do
        echo "#include <fpgacm/$header>" |
          $CXX -std=c++20 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I$PREFIX/include -xc++ -
        echo $header
      done)"),
              testing::AllOf(HasSubstr("device.h\n"), HasSubstr("host.hpp\n")));
}

}  // namespace
}  // namespace fpgacm::test
