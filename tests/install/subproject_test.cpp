// fpgacm inside another project's build, through FetchContent.
#include "install/user.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Subproject : public User {
 protected:
  // Of the files as they are now, which need not be committed or even in a checkout.
  void make_repository() {
    shell(R"(
        mkdir origin
        cp -r $SOURCE/{CMakeLists.txt,LICENSE,README.md,CHANGELOG.md,cmake,docs,examples,tests} origin
        cp -r $SOURCE/{mad,sa,cm,fpga_ref,src} origin
        git -C origin init -q -b main
        git -C origin add .
        git -C origin -c user.name=test -c user.email=test@example.invalid commit -qm Sources)");
  }

  void check_that_it_adds_nothing() {
    EXPECT_THAT(shell("ctest --test-dir b -N"), HasSubstr("Total Tests: 0"));
    EXPECT_THAT(
        shell("find b -name 'libfpgacm_*' -o -name compile_commands.json -o -name 'CPack*'"),
        AllOf(HasSubstr("_host.a"), Not(HasSubstr("_replay.a")), Not(HasSubstr(".json")),
              Not(HasSubstr("CPack"))));
    EXPECT_EQ(shell("! grep -E 'CLI11|ibmad|GTest' b/CMakeCache.txt"), "");
    EXPECT_EQ(shell("cmake --install b --prefix $PWD/mine >/dev/null; find mine -type f"),
              "mine/bin/handshake\n");
  }

  void check_that_it_installs_when_asked_with_no_rdma_core() {
    EXPECT_THAT(shell(R"(
        hide_rdma_core
        cmake b -U '*fpgacm_rdma*' -DFPGACM_INSTALL=ON
        cmake --build b
        cmake --install b --prefix $PWD/usr
        cmake -S $SOURCE/tests/install/c_consumer -B c -DCMAKE_PREFIX_PATH=$PWD/usr
        cmake --build c
        c/device)"),
                HasSubstr(kDeviceConnected));
    // Hiding a package leaves its headers in /usr/include, so see that none was read.
    EXPECT_THAT(shell(R"(
        ninja -C b -t deps | awk -v RS= '$1 ~ /fpgacm_(mad|sa|cm|ref|device).dir/' |
          grep -E 'fpgacm/device.h|/include/(infiniband|rdma|fmt)/' | sed 's|.*/include/||' | sort -u)"),
                testing::Eq("fpgacm/device.h\n"));
    EXPECT_THAT(shell("! cmake c -DWANTED=host 2>&1 | unwrap"),
                HasSubstr("has only the device library"));
  }
};

// One test, because it is the build that takes the time.
TEST_F(Subproject, ConnectsAndLeavesItsParentAlone) {
  SKIP_WITHOUT("git");
  make_repository();
  ASSERT_THAT(shell(R"(
      cmake -S $SOURCE/tests/install/parent -B b -DURL=file://$PWD/origin
      cmake --build b
      b/handshake)"),
              HasSubstr(kHostConnected));
  check_that_it_adds_nothing();
  check_that_it_installs_when_asked_with_no_rdma_core();
}

}  // namespace
}  // namespace fpgacm::test
