// `sudo cmake --install` after scripts/demo, which has not built all that is installed.
#include <unistd.h>

#include "install/user.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class BuildOnInstall : public User {
 protected:
  // The device library alone, which is quick. Its owner may not be able to read the checkout.
  void SetUp() override {
    SKIP_UNLESS(geteuid() == 0, "to install another user's build needs root");
    shell(R"(
        mkdir user
        cp -r $SOURCE/{CMakeLists.txt,*.md,LICENSE,cmake,docs,examples,mad,sa,cm,fpga_ref} user
        chmod a+x .
        chown -R 65534:65534 user
        setpriv --reuid 65534 --regid 65534 --clear-groups cmake -S user -B user/build \
          -DCMAKE_BUILD_TYPE=None -DFPGACM_BUILD_HOST=OFF -DFPGACM_BUILD_ON_INSTALL=ON)");
  }
};

TEST_F(BuildOnInstall, BuildsWhatIsMissingAsTheFoldersOwner) {
  EXPECT_THAT(
      shell(R"sh(
      cmake --install user/build --prefix $PWD/usr
      find usr -name '*.a' -printf 'has %f\n'
      echo "root's: $(find user -uid 0 -printf '%f.')")sh"),
      AllOf(HasSubstr("has libfpgacm_device.a\n"), HasSubstr("root's: install_manifest.txt.\n")));
}

TEST_F(BuildOnInstall, InstallsNothingIfThatFails) {
  EXPECT_THAT(shell(R"(
      for source in user/mad/*.cpp; do echo '#error' >$source; done
      if cmake --install user/build --prefix $PWD/usr; then exit 1; fi
      test ! -e usr)"),
              HasSubstr("Nothing is installed, since the build failed"));
}

}  // namespace
}  // namespace fpgacm::test
