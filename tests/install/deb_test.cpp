// The Debian package, unpacked into a folder and used from there.
#include "install/user.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;

class Deb : public User {
 protected:
  void check_dependencies() {
    const std::string depends = shell("dpkg-deb -f *.deb Depends");
    // Those with a version come from dpkg-shlibdeps.
    for (const char* name :
         {"libibverbs1 (", "libibumad3 (", "libibmad5 (", "ibverbs-providers,", "libibumad-dev,",
          "libibverbs-dev,", "librdmacm-dev,", "libfmt-dev,"}) {
      EXPECT_THAT(depends, HasSubstr(name));
    }
    // A user's link needs the package that holds each library that the .pc files name.
    for (const std::string& package : lines_of(shell(R"(
        export PKG_CONFIG_PATH=$(echo root/usr/lib/*/pkgconfig)
        for flag in $(pkg-config --libs-only-l fpgacm-replay); do
          [[ $flag == -lfpgacm_* ]] || echo "/usr/lib/*/lib${flag#-l}.so"
        done | xargs dpkg-query -S | cut -d: -f1)"))) {
      EXPECT_THAT(depends, HasSubstr(package));
    }
  }

  void check_files() {
    const std::string lib = "lib/" + shell("dpkg-architecture -qDEB_HOST_MULTIARCH | tr '\\n' /");
    EXPECT_THAT(
        lines_of(shell("find root/usr -type f -printf '%P\\n'")),
        IsSupersetOf(std::vector<std::string>{
            lib + "libfpgacm_host.a", lib + "libfpgacm_dpi.so", "include/fpgacm/host.hpp",
            "share/fpgacm/sv/fpgacm_sim.f", "share/fpgacm/rtl/fpgacm_rtl.f",
            "share/fpgacm/rtl/fpgacm.core", "share/fpgacm/rtl/fpgacm.tcl",
            "share/doc/fpgacm/examples/hdl/digitiser/test_digitiser.py",
            "share/doc/fpgacm/examples/systemd/fpgacm-record.service",
            "share/fpgacm/rtl/cm/fpgacm_cm.sv", "share/man/man1/fpgacm-connect.1.gz",
            "share/bash-completion/completions/fpgacm", "share/zsh/vendor-completions/_fpgacm",
            "share/fish/vendor_completions.d/fpgacm.fish", "share/doc/fpgacm/copyright",
            "share/doc/fpgacm/docs/installing.md"}));
    EXPECT_EQ(
        shell("dpkg-deb -c *.deb | sed -E '/^(drwxr-xr-x|lrwxrwxrwx|-rw.r-.r-.) root.root /d'"),
        "");
  }

  void check_use() {
    EXPECT_THAT(shell(R"(
        lib=$(dirname $PWD/root/usr/lib/*/pkgconfig)
        $CC root/usr/share/doc/fpgacm/examples/c/receive.c \
            $(PKG_CONFIG_PATH=$lib/pkgconfig pkg-config --cflags --libs fpgacm-c)
        LD_LIBRARY_PATH=$lib ./a.out)"),
                HasSubstr("received 1000000 bytes"));
    EXPECT_THAT(shell("root/usr/bin/fpgacm demo"), HasSubstr("verified"));
    EXPECT_THAT(shell(R"(
        export PKG_CONFIG_PATH=$(echo root/usr/lib/*/pkgconfig)
        $CC $SOURCE/tests/install/device.c $(pkg-config --cflags --libs fpgacm-device)
        ./a.out)"),
                HasSubstr(kDeviceConnected));
    // CMake may come by way of /lib, which on Debian is a link.
    EXPECT_THAT(shell(R"(
        ln -s usr/lib root/lib
        cmake -S $SOURCE/tests/install/c_consumer -B b -DCMAKE_PREFIX_PATH=$PWD/root -DWANTED='host;device'
        cmake --build b
        b/device)"),
                HasSubstr(kDeviceConnected));
  }
};

TEST_F(Deb, HoldsAllThatAUserNeeds) {
  SKIP_WITHOUT("dpkg-shlibdeps");
  // A strict umask must not reach the package.
  shell(R"(
      (umask 077; cpack --config $BUILD/CPackConfig.cmake -B $PWD)
      dpkg-deb -x fpgacm_*.deb root)");
  ASSERT_FALSE(HasFailure());
  check_dependencies();
  check_files();
  check_use();
}

}  // namespace
}  // namespace fpgacm::test
