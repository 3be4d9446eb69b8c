#include "recording/files.hpp"

#include <gmock/gmock.h>

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/contents.hpp"
#include "support/must.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

namespace fs = std::filesystem;
using recording::Existing;
using recording::OutputFile;

TEST(OutputFile, ReplacesAnOlderFileOnlyWhenWhole) {
  const test::TempFolder folder;
  const auto path = folder.path() / "out.bin";
  std::ofstream{path} << "old";
  for (const bool whole : {false, true}) {
    {
      const auto file = must(recording::OutputFile::create(path));
      must(file->write(std::vector<std::uint8_t>(10)));
      if (whole) must(file->commit());
    }
    EXPECT_EQ(std::filesystem::file_size(path), whole ? 10U : 3U);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder.path()}, {}), 1);
  }
  EXPECT_EQ(recording::OutputFile::create(folder.path()).error().code, ErrorCode::kInvalidArgument);
}

class Replacing : public testing::Test {
 protected:
  static void save(const std::string& name, Existing existing = Existing::kReplace) {
    must(must(OutputFile::create(name, existing))->finish_with("new"));
  }
  [[nodiscard]] std::ptrdiff_t files() const {
    return std::distance(fs::directory_iterator{folder.path()}, {});
  }

  TempFolder folder;
  std::string path = folder.file("run");
  std::string link = folder.file("link");
};

TEST_F(Replacing, AFileWithDataIsRefusedAndAnEmptyOneTaken) {
  std::ofstream{path}.close();
  save(path, Existing::kRefuse);
  fs::create_symlink("run", link);
  for (const std::string& name : {path, link}) {
    EXPECT_THAT(OutputFile::create(name, Existing::kRefuse).error().cause,
                testing::HasSubstr("already holds 3 bytes"));
  }
  EXPECT_EQ(files(), 2);
}

TEST_F(Replacing, OfTwoRunsAtOnceTheSecondKeepsItsDataAside) {
  for (const Existing existing : {Existing::kRefuse, Existing::kReplace}) {
    const auto second = must(OutputFile::create(path, existing));
    save(path, existing);
    EXPECT_THAT(second->finish_with("later").error().cause, testing::HasSubstr("meanwhile"));
    EXPECT_EQ(contents_of(second->keep().value()), "later");
    EXPECT_EQ(contents_of(path), "new");
  }
}

TEST_F(Replacing, TheLongestNameWillDo) {
  save(folder.file(std::string(255, 'n')));
  EXPECT_EQ(contents_of(folder.file(std::string(255, 'n'))), "new");
}

TEST_F(Replacing, DataIsFoundAfterItsFolderHasMoved) {
  fs::create_directory(path);
  const auto file = must(OutputFile::create(path + "/data"));
  fs::rename(path, link);
  EXPECT_FALSE(file->finish_with("new"));
  EXPECT_EQ(contents_of(file->keep().value()), "new");
}

TEST_F(Replacing, ExtendedAttributesStay) {
  std::ofstream{path} << "older";
  SKIP_UNLESS(setxattr(path.c_str(), "user.run", "7", 1, 0) == 0,
              "the temporary folder has no extended attributes");
  save(path);
  char value = 0;
  EXPECT_EQ(getxattr(path.c_str(), "user.run", &value, 1), 1);
  EXPECT_EQ(value, '7');
}

TEST_F(Replacing, ALinkIsFollowedEvenIfItDangles) {
  fs::create_symlink("run", folder.file("between"));
  fs::create_symlink(folder.file("between"), link);
  for (int i = 0; i < 2; ++i) {
    save(link);
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_EQ(contents_of(path), "new");
  }
}

TEST_F(Replacing, ALoopOfLinksIsRefused) {
  fs::create_symlink("link", link);
  EXPECT_THAT(OutputFile::create(link).error().cause, testing::HasSubstr("symbolic links"));
}

TEST_F(Replacing, AllTheNamesOfAFileGetTheNewData) {
  std::ofstream{path} << "older and longer";
  fs::create_hard_link(path, link);
  save(path);
  EXPECT_EQ(contents_of(link), "new");
  EXPECT_TRUE(fs::equivalent(path, link));
  EXPECT_EQ(files(), 2);
}

TEST_F(Replacing, ModeAndOwnerStay) {
  std::ofstream{path} << "older";
  const uid_t owner = geteuid() == 0 ? 1234 : geteuid();
  ASSERT_EQ(chown(path.c_str(), owner, getegid()), 0);
  ASSERT_EQ(chmod(path.c_str(), 0626), 0);  // A usual umask would take bits from it.
  save(path);
  struct stat now {};
  ASSERT_EQ(stat(path.c_str(), &now), 0);
  EXPECT_EQ(now.st_mode & ALLPERMS, 0626U);
  EXPECT_EQ(now.st_uid, owner);
}

}  // namespace
}  // namespace fpgacm::test
