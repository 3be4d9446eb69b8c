// What a machine without rdma-core is told. subproject_test.cpp builds on one.
#include "install/user.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class NoRdmaCore : public User {
 protected:
  std::string hidden(const std::string& commands) {
    return shell("hide_rdma_core; { " + commands + "; } 2>&1 | unwrap");
  }
};

TEST_F(NoRdmaCore, TheBuildLeavesOutTheHostUntilItIsThere) {
  EXPECT_THAT(hidden("cmake -S $SOURCE -B b -DFPGACM_BUILD_TESTS=OFF"),
              AllOf(HasSubstr("building only the device library"), HasSubstr("of: rdma-core")));
  EXPECT_THAT(hidden("cmake --build b --target help"),
              AllOf(HasSubstr("fpgacm_device"), Not(HasSubstr("fpgacm_host"))));
  EXPECT_THAT(hidden("! cmake b -DFPGACM_BUILD_HOST=ON"),
              AllOf(HasSubstr("of: rdma-core"), HasSubstr("-DFPGACM_BUILD_HOST=OFF")));
  EXPECT_THAT(shell("cmake b -DFPGACM_BUILD_HOST=AUTO; cmake --build b --target help"),
              HasSubstr("fpgacm_host"));
}

TEST_F(NoRdmaCore, AFullInstallationStillGivesTheDeviceLibrary) {
  EXPECT_THAT(hidden("cmake -S $SOURCE/tests/install/c_consumer -B c -DCMAKE_PREFIX_PATH=$PREFIX "
                     "-DWANTED=device"),
              Not(HasSubstr("rdma-core")));
  EXPECT_THAT(hidden("cmake c -DWANTED=; cmake --build c; c/device"),
              AllOf(HasSubstr("of: rdma-core"), HasSubstr(kDeviceConnected)));
  EXPECT_THAT(hidden("! cmake c -DWANTED=host"),
              AllOf(HasSubstr("no component 'host'"), HasSubstr("of: rdma-core")));
}

}  // namespace
}  // namespace fpgacm::test
