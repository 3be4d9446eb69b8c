// The Python module, as `cmake --install` leaves it.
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
#endif

}  // namespace
}  // namespace fpgacm::test
