#include "install/user.hpp"

namespace fpgacm::test {

using namespace std::string_literals;

std::string shell_in(const TempFolder& folder, const std::string& commands) {
  const std::string preamble = "exec 2>&1; PATH=$PATH:" CMAKE_FOLDER R"(
      hide_rdma_core() { unset PKG_CONFIG_PATH; export PKG_CONFIG_LIBDIR=$PWD/nothing; }
      unwrap() { tr -s ' \n' ' '; }
      unset ${!GIT_*} CMAKE_BUILD_TYPE
      export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=1
      )";
  const Launch launch{
      {"bash", "-eo", "pipefail", "-c", preamble + commands},
      {"SOURCE=" + source_root().string(), "BUILD="s + BUILD_FOLDER, "CC="s + C_COMPILER,
       "CXX="s + CXX_COMPILER, "HOME=" + folder.path().string()},
      folder.path()};
  const Outcome outcome = Process{launch}.finish(std::chrono::minutes{15});
  EXPECT_EQ(outcome.status, 0) << commands << '\n' << outcome.out;
  return outcome.out;
}

std::string installed() {
  static const TempFolder kFolder;
  static const std::string kLog = shell_in(kFolder, "cmake --install $BUILD --prefix $PWD/usr");
  return kFolder.file("usr");
}

}  // namespace fpgacm::test
