// The Python module, as `cmake --install` and pip leave it.
#include <filesystem>

#include "install/user.hpp"

namespace fpgacm::test {
namespace {

#ifdef PYTHON
using InstalledPython = User;

TEST_F(InstalledPython, TheExampleRunsAndMypyFindsTheStubs) {
  EXPECT_THAT(shell("export PYTHONPATH=$PREFIX/" PYTHON_DIR "; python=" PYTHON R"(
      $python $PREFIX/share/doc/fpgacm/examples/python/receive.py
      echo 'import fpgacm; reveal_type(fpgacm.Host().receive(1).read())' > typed.py
      $python -m mypy --strict typed.py)"),
              testing::AllOf(testing::HasSubstr("verified 16777216 bytes"),
                             testing::HasSubstr("fpgacm.Chunk")));
}

/// A virtual environment that sees the distribution's NumPy and mypy, and a repository of the
/// sources.
class Pip : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT("git");
    SKIP_UNLESS(std::filesystem::exists(BUILD_FOLDER "/wheel-tools/bin/pip"),
                "scripts/test has not installed pip and scikit-build-core from conda-forge");
    shell_in(folder_, PYTHON R"( -m venv --without-pip --system-site-packages venv
        mkdir origin tmp
        cp -r $SOURCE/{pyproject.toml,CMakeLists.txt,LICENSE,README.md,cmake,mad,sa,cm,fpga_ref,src} origin
        git -C origin init -q -b main
        git -C origin add .
        git -C origin -c user.name=test -c user.email=test@example.invalid commit -qm Sources)");
  }

  /// `install` does not optimise, and keeps its build folder, since compiling is what takes the
  /// time.
  std::string shell(const std::string& commands) {
    return shell_in(folder_, R"(
        . venv/bin/activate
        unset PYTHONPATH
        tools=$(echo $BUILD/wheel-tools/lib/python3.??/site-packages)
        pip() { PYTHONPATH=$tools TMPDIR=$HOME/tmp python -B -m pip "$@"; }
        install() {
          CMAKE_BUILD_PARALLEL_LEVEL=2 pip install --no-build-isolation --no-index -Cbuild-dir=$HOME/b \
            -Ccmake.build-type=None -Ccmake.define.FPGACM_PRECOMPILE=ON "$@"
        }
        )" + commands);
  }

  void check_what_is_installed() {
    EXPECT_THAT(shell(R"(
        python $SOURCE/examples/python/receive.py
        python -c 'import fpgacm, importlib.metadata as m
print("versions", fpgacm.__version__, m.version("fpgacm"), fpgacm.__file__)
print("files", *sorted(f.name for f in m.files("fpgacm") if f.suffix in (".a", ".hpp", ".py", ".pyi")), ".")')"),
                testing::AllOf(
                    testing::HasSubstr("verified 16777216 bytes"),
                    testing::HasSubstr("versions " RELEASE " " RELEASE " " + folder_.file("venv")),
                    testing::HasSubstr("files __init__.pyi fpgacm_cocotb.py .")));
  }

 private:
  TempFolder folder_;
};

// pip's own clone then serves as the checkout, so that nothing is compiled twice.
TEST_F(Pip, InstallsFromAGitUrlAndFromACheckout) {
  ASSERT_THAT(shell("install --no-clean git+file://$PWD/origin"),
              testing::HasSubstr("Successfully installed fpgacm-" RELEASE));
  check_what_is_installed();
  EXPECT_EQ(shell("pip uninstall --quiet --yes fpgacm >/dev/null 2>&1; find venv -name 'fpgacm*'"),
            "");
  shell("cd tmp/pip-req-build-*; install .");
  check_what_is_installed();
  EXPECT_THAT(shell(R"(echo 'import fpgacm; reveal_type(fpgacm.open_run("run").files)' > typed.py
                       python -m mypy --strict typed.py)"),
              testing::HasSubstr("fpgacm.RunFile"));
  EXPECT_EQ(shell("find b -name fpgacm -type f -o -name 'libfpgacm_c.*' -o -name '*_tests'"), "");
}

TEST_F(Pip, NamesThePackagesThatAreMissing) {
  EXPECT_THAT(
      shell("hide_rdma_core; ! install ./origin 2>&1 | unwrap"),
      testing::HasSubstr("apt install libibumad-dev libibverbs-dev librdmacm-dev libisal-dev"));
}
#endif

}  // namespace
}  // namespace fpgacm::test
