// The host's C API from an installed copy, with only a C compiler.
#include "install/user.hpp"

namespace fpgacm::test {
namespace {

class InstalledCApi : public User {};

TEST_F(InstalledCApi, TheExampleRunsWithPkgConfigAndOnlyTheRuntimeFile) {
  EXPECT_EQ(shell(R"(
      export PKG_CONFIG_LIBDIR=$(find $PREFIX -name pkgconfig)
      $CC -std=c99 -pedantic -Wall -Wextra -Werror $PREFIX/share/doc/fpgacm/examples/c/receive.c \
          $(pkg-config --cflags --libs fpgacm-c)
      cp $PKG_CONFIG_LIBDIR/../libfpgacm_c.so.1 .
      LD_LIBRARY_PATH=$PWD ./a.out)"),
            "received 1000000 bytes\n");
}

TEST_F(InstalledCApi, FindPackageGivesItWithNoOtherDevelopmentFiles) {
  EXPECT_THAT(shell(R"sh(
      hide_rdma_core
      cp $PREFIX/share/doc/fpgacm/examples/c/receive.c .
      echo 'cmake_minimum_required(VERSION 3.22)
      project(receive C)
      find_package(fpgacm REQUIRED COMPONENTS c)
      add_executable(receive receive.c)
      target_link_libraries(receive PRIVATE fpgacm::c)' > CMakeLists.txt
      cmake -S . -B b -DCMAKE_PREFIX_PATH=$PREFIX
      cmake --build b
      b/receive)sh"),
              testing::AllOf(testing::HasSubstr("received 1000000 bytes"),
                             testing::Not(testing::HasSubstr("development files"))));
}

}  // namespace
}  // namespace fpgacm::test
