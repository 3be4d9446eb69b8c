// Recordings that were cut, damaged, thinned out or edited.
#include "recording/index/lines.hpp"
#include "recording/recorder.hpp"

namespace fpgacm {
namespace {

namespace fs = std::filesystem;

std::string index_of(const RunFile& file) { return recording::index_name_for(file.path); }

/// Five files of one connection.
class Stored : public Recording {
 protected:
  Stored() {
    wanted.rotate_size = 2000;
    must(record("{peer}-{time}.bin"));
    files = open().files;
  }

  /// The whole stream is there or in a gap, and that is said.
  void expect_accounted_for() {
    const fpgacm::Run run = open();
    std::uint64_t bytes = 0;
    for (const RunPiece& piece : run.pieces) bytes += piece.size;
    for (const RunGap& gap : run.gaps) bytes += gap.length;
    EXPECT_EQ(bytes, 10'000U);
    EXPECT_FALSE(run.complete());
    expect_pattern(run);
  }

  std::vector<RunFile> files;
};

TEST_F(Stored, AnIndexThatIsCutAtAnyByteOpens) {
  const std::string whole = contents_of(index_of(files.at(2)));
  for (std::size_t size = whole.size() - 2; size != SIZE_MAX; --size) {
    fs::resize_file(index_of(files[2]), size);
    const fpgacm::Run one = must(open_run(files[2].path));
    ASSERT_THAT(one.problems, ElementsAre(HasSubstr("trust ends at byte"))) << size;
    EXPECT_EQ(one.files.at(0).size + one.files[0].untrusted, 2000U);
    if (size % 37 == 0) expect_accounted_for();
  }
}

TEST_F(Stored, DataThatIsCutOpens) {
  for (const std::uint64_t size : {1999, 1000, 1, 0}) {
    fs::resize_file(files.at(1).path, size);
    expect_accounted_for();
    EXPECT_THAT(open().gaps, ElementsAre(Field(&Gap::offset, 2000 + size)));
  }
}

TEST_F(Stored, NoChangeToAnIndexPassesUnseen) {
  const std::string whole = contents_of(index_of(files.at(4)));
  for (std::size_t at = 0; at + 1 < whole.size(); at += 3) {
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ (1 << random.next() % 8));
    write_file(index_of(files[4]), changed);
    EXPECT_FALSE(must(open_run(files[4].path)).complete()) << at;
  }
}

TEST_F(Stored, NoLineOfAnIndexIsRemovedUnseen) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  wanted.rotate_size.reset();
  wanted.receive.max_bytes = 40'000;
  wanted.receive.reconnect = wanted.receive.allow_gaps = true;
  reboot_after(100);
  must(record("broken"));
  const std::string whole = contents_of(folder.file("broken.index.jsonl"));
  ASSERT_THAT(open("broken").problems, IsEmpty());
  for (std::size_t at = 0; at < whole.size(); at = whole.find('\n', at) + 1) {
    write_file(folder.file("broken.index.jsonl"),
               whole.substr(0, at) + whole.substr(whole.find('\n', at) + 1));
    EXPECT_THAT(open("broken").problems, testing::Not(IsEmpty())) << whole.substr(at, 30);
  }
}

TEST_F(Stored, AnIndexThatAnEditorSavedIsTheSame) {
  std::string saved = "\xef\xbb\xbf";
  for (const char c : contents_of(index_of(files.at(0))))
    saved += c == '\n' ? "\r\n" : std::string{c};
  write_file(index_of(files[0]), saved + "\r\n");
  EXPECT_TRUE(open().complete());
}

TEST_F(Stored, DamagedDataIsFoundAndPlaced) {
  std::string data = contents_of(files.at(3).path);
  data[1234] = static_cast<char>(data[1234] ^ 1);
  write_file(files[3].path, data);
  EXPECT_THAT(find_damage(files[3]), ElementsAre(HasSubstr("are damaged")));
  EXPECT_THAT(find_damage(files[2]), IsEmpty());
  write_file(files[2].path, contents_of(files[2].path) + "more");
  EXPECT_THAT(open().problems, ElementsAre(HasSubstr("longer than was recorded")));
}

TEST_F(Stored, FilesThatAreGoneAreMissed) {
  for (const std::size_t gone : {0, 2}) {
    fs::remove(files.at(gone).path);
    expect_accounted_for();
    fs::remove(index_of(files[gone]));
    expect_accounted_for();
  }
  fs::remove(files.at(4).path);
  fs::remove(index_of(files[4]));
  fs::remove(index_of(files[1]));
  EXPECT_THAT(open().problems, ElementsAre(HasSubstr("3 files are missing before"),
                                           HasSubstr("the file after"), HasSubstr("has no index")));
}

TEST_F(Stored, ARecorderThatIsStartedAgainMakesABreak) {
  must(record("{peer}-{time}.bin"));
  write_file(folder.file("recorder.log"), "words");
  const fpgacm::Run run = open();
  EXPECT_THAT(run.problems, IsEmpty());
  ASSERT_THAT(run.gaps, ElementsAre(Field(&Gap::cause, Gap::Cause::kBreak)));
  EXPECT_EQ(run.gaps[0].place.file, 5U);
  EXPECT_THAT(run.connections, SizeIs(2));
  expect_pattern(run);
}

TEST_F(Stored, AFolderOfSeveralBoardsNeedsAChoice) {
  must(embedded.add_device(Guid{9}, {.pattern = true}));
  must(must(Recorder::create(pc, Guid{9}, wanted)).run());
  EXPECT_THAT(open_run(folder.path()).error().cause,
              HasSubstr(to_string(Guid{9}) + ", " + to_string(kBoard)));
  EXPECT_TRUE(must(open_run(folder.path(), to_string(kBoard))).complete());
  EXPECT_THAT(must(open_runs(folder.path())), SizeIs(2));
}

TEST_F(Stored, NoPartOfAFolderIsPassedOverInSilence) {
  const test::TempFolder top;
  fs::create_directory_symlink(folder.path(), top.file("board"));
  fs::create_directory_symlink(top.path(), top.file("loop"));
  EXPECT_THAT(must(open_run(top.path())).files, SizeIs(5));
  write_file(top.file("emptied.bin"), "");
  write_file(top.file("emptied.bin.index.jsonl"), "");
  EXPECT_THAT(must(open_run(top.path())).problems, ElementsAre(HasSubstr("emptied.bin")));
  fs::create_directory_symlink(top.file("unmounted"), top.file("other board"));
  EXPECT_THAT(open_run(top.path()).error().cause, HasSubstr("other board"));
}

TEST_F(Stored, ALaterVersionIsRefusedInWords) {
  write_file(index_of(files.at(0)),
             recording::LineSeal{}.seal(R"({"event":"file","format":"fpgacm-index","version":2)"));
  EXPECT_THAT(open_run(folder.path()).error().cause, HasSubstr("is of version 2"));
  EXPECT_THAT(open_run(folder.file("absent")).error().cause, HasSubstr("No such file"));
  EXPECT_THAT(open_run("/dev/zero").error().cause, HasSubstr("neither a regular file"));
}

// Users keep such files for years. Never make this one again: add another beside it.
TEST(StoredRun, OfIndexVersion1Opens) {
  const std::vector<fpgacm::Run> runs = must(open_runs(FPGACM_SAMPLES "/recording-1"));
  ASSERT_THAT(runs, SizeIs(2));
  const fpgacm::Run& bytes = runs[0];
  const fpgacm::Run& frames = runs[1];
  EXPECT_EQ(bytes.peer, "127.0.0.2");
  EXPECT_THAT(bytes.files, ElementsAre(Field(&RunFile::size, 3072), Field(&RunFile::size, 3072),
                                       Field(&RunFile::size, 1024)));
  ASSERT_THAT(bytes.connections, SizeIs(2));
  EXPECT_THAT(bytes.connections[1], FieldsAre(FieldsAre(1, 2245), testing::_, kBoard, Blob(168),
                                              false, 7, "adc0", Proof::kWhole));
  ASSERT_THAT(bytes.gaps, ElementsAre(Field(&Gap::offset, 5317)));
  EXPECT_EQ(bytes.gaps[0].cause, Gap::Cause::kBreak);
  EXPECT_EQ(utc_string(bytes.gaps[0].time), "2026-12-31T22:40:24.048507Z");
  expect_pattern(bytes);
  EXPECT_TRUE(frames.complete());
  EXPECT_THAT(numbers_of_frames(frames), SizeIs(16));
  for (const fpgacm::Run& run : runs) {
    EXPECT_THAT(run.problems, IsEmpty());
    for (const RunFile& file : run.files) EXPECT_THAT(find_damage(file), IsEmpty());
  }
}

}  // namespace
}  // namespace fpgacm
